#include "cluster/probe.h"

#include <curl/curl.h>
#include <errno.h>

bool refuses_connections(const char *url, int timeout_ms) {
    CURL *curl = curl_easy_init();
    long cause = 0;
    ASSERT(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    if (curl_easy_perform(curl) == CURLE_COULDNT_CONNECT) curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &cause);
    curl_easy_cleanup(curl);
    return cause == ECONNREFUSED;
}
