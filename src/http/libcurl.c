#include "http/libcurl.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

static struct libcurl functions;
static atomic_bool loaded;

static bool load(struct error *error) {
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    bool found = library;
#define FIND(name) found = found && (functions.name = dlsym(library, "curl_" #name));
    LIBCURL_FUNCTIONS(FIND)
    if (!found) return refuse(error, &ERROR_UNAVAILABLE, "Cannot load libcurl 7.87 or later: %s.", dlerror());
    CURLcode result = functions.global_init(CURL_GLOBAL_DEFAULT);
    return result == CURLE_OK ||
           refuse(error, &ERROR_UNAVAILABLE, "Cannot start libcurl: %s.", functions.easy_strerror(result));
}

bool libcurl_load(struct error *error) {
    static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
    if (loaded) return true;
    pthread_mutex_lock(&loading);
    bool ok = loaded || load(error);
    loaded = ok;
    pthread_mutex_unlock(&loading);
    return ok;
}

const struct libcurl *libcurl(void) {
    ASSERT(loaded);
    return &functions;
}
