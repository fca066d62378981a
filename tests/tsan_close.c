/* Linked into ThreadSanitizer's builds. libuv closes descriptors by syscall(), which the sanitizer does not
 * see, so it would take the next file with that number for the same one, shared between two threads. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...) {
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < sizeof a / sizeof *a; i++) a[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_close) return close((int)a[0]);
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
