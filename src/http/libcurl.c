#include "http/libcurl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "base/log.h"

static struct libcurl functions;

static void *or_exit(void *found) {
    if (found) return found;
    log_error("stopping: libcurl 7.87 or later is needed: %s", dlerror());
    _exit(EXIT_FAILURE);
}

static void load(void) {
    void *library = or_exit(dlopen("libcurl.so.4", RTLD_NOW));
#define FIND(name) functions.name = or_exit(dlsym(library, "curl_" #name));
    LIBCURL_FUNCTIONS(FIND)
}

const struct libcurl *libcurl(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &functions;
}
