/* Preloaded into the server, adds up the nanoseconds for which it holds its spinning mutexes, in the first
 * eight bytes of the file that LOCK_TIME_FILE names. The broker's lock is the busiest of those, so the sum
 * bounds its share. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef int mutex_function(pthread_mutex_t *);

static _Atomic int64_t *held_ns;
static _Thread_local int64_t taken_at_ns;
static _Thread_local int depth;

__attribute__((constructor)) static void map_counter(void) {
    const char *path = getenv("LOCK_TIME_FILE");
    int file = path ? open(path, O_RDWR | O_CREAT, 0600) : -1;
    if (file < 0 || ftruncate(file, sizeof *held_ns) != 0) abort();
    held_ns = mmap(NULL, sizeof *held_ns, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
}

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    static _Thread_local mutex_function *real;
    if (!real) real = (mutex_function *)dlsym(RTLD_NEXT, "pthread_mutex_lock");
    int result = real(mutex);
    if (mutex->__data.__kind == PTHREAD_MUTEX_ADAPTIVE_NP && depth++ == 0) taken_at_ns = now_ns();
    return result;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    static _Thread_local mutex_function *real;
    if (!real) real = (mutex_function *)dlsym(RTLD_NEXT, "pthread_mutex_unlock");
    if (mutex->__data.__kind == PTHREAD_MUTEX_ADAPTIVE_NP && --depth == 0) *held_ns += now_ns() - taken_at_ns;
    return real(mutex);
}
