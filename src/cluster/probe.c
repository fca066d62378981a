#include "cluster/probe.h"
#include "http/libcurl.h"

#include <errno.h>

bool refuses_connections(const char *url, int timeout_ms) {
    CURL *curl = libcurl()->easy_init();
    long cause = 0;
    ASSERT(curl);
    libcurl()->easy_setopt(curl, CURLOPT_URL, url);
    libcurl()->easy_setopt(curl, CURLOPT_PROXY, "");
    libcurl()->easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    libcurl()->easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    libcurl()->easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    if (libcurl()->easy_perform(curl) == CURLE_COULDNT_CONNECT)
        libcurl()->easy_getinfo(curl, CURLINFO_OS_ERRNO, &cause);
    libcurl()->easy_cleanup(curl);
    return cause == ECONNREFUSED;
}
