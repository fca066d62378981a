#include "base/unicode.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/log.h"

static locale_t loaded;

static void load(void) {
    loaded = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (loaded) return;
    log_error("stopping: cannot load the locale C.UTF-8: %s.", strerror(errno));
    _exit(EXIT_FAILURE);
}

locale_t unicode_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded;
}
