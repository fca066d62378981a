/* Preloaded into a node, so that it has a boot of its own and a wall clock that is CLOCK_SKEW_S seconds out.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long skew_s(void) {
    const char *text = getenv("CLOCK_SKEW_S");
    return text ? strtol(text, NULL, 10) : 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */

int clock_gettime(clockid_t id, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, id, now);
    if (id == CLOCK_REALTIME) now->tv_sec += skew_s();
    return result;
}

/* The kernel's own wall clock ends the wait. A steady clock never reads as much as the year 2001. */
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *until) {
    int (*next)(pthread_cond_t *, pthread_mutex_t *, const struct timespec *) =
        dlsym(RTLD_NEXT, "pthread_cond_timedwait");
    struct timespec real = {until->tv_sec - (until->tv_sec > 1000000000 ? skew_s() : 0), until->tv_nsec};
    return next(condition, mutex, &real);
}

FILE *fopen(const char *path, const char *mode) {
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return next(strcmp(path, "/proc/sys/kernel/random/boot_id") ? path : "/proc/sys/kernel/random/uuid",
                mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
