/* libcurl, loaded on first use. It brings thirty other libraries, which would double the time that the server
 * takes to start and add half to its idle memory, and most servers never make a request. */
#pragma once

#include <curl/curl.h>

#include "base/error.h"

// clang-format off
#define LIBCURL_FUNCTIONS(X) \
    X(easy_cleanup) X(easy_getinfo) X(easy_init) X(easy_nextheader) X(easy_pause) X(easy_perform) \
    X(easy_setopt) X(easy_strerror) X(global_init) X(multi_add_handle) \
    X(multi_assign) X(multi_cleanup) X(multi_info_read) X(multi_init) X(multi_remove_handle) \
    X(multi_setopt) X(multi_socket_action) X(multi_timeout) X(slist_append) X(slist_free_all) \
    X(url) X(url_cleanup) X(url_set)
// clang-format on

struct libcurl {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    LIBCURL_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Both are safe on any thread. Loading fails while the process is out of descriptors, and may be tried again.
 */
MUST_USE bool libcurl_load(struct error *error);
/* Once it is loaded. */
const struct libcurl *libcurl(void);
