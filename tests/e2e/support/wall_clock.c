/* Preloaded into a server: shifts its wall clock by the seconds in the file that WALL_CLOCK_SHIFT names. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    const char *path = clock == CLOCK_REALTIME ? getenv("WALL_CLOCK_SHIFT") : NULL;
    int file = path ? (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) return result;
    char text[32] = {0};
    if (syscall(SYS_read, file, text, sizeof text - 1) > 0) now->tv_sec += strtol(text, NULL, 10);
    syscall(SYS_close, file);
    return result;
}
