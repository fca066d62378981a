#include "auth/browser.h"

static bool has(const struct sigv4_request *request, const char *name) {
    return sigv4_header(request, slice_of(name)).ptr;
}

bool is_from_browser(const struct sigv4_request *request) {
    /* Every POST has the first, and every request to localhost or over TLS has the second. */
    if (has(request, "origin") || has(request, "sec-fetch-site")) return true;
    /* Node's fetch sends this one alone, with Accept-Language. A page can set no Sec- header. */
    if (has(request, "sec-fetch-mode")) return false;

    /* That leaves a GET to another plain-http name, such as one rebound to this machine. A page may change
     * Accept-Language but not remove it, and can replace User-Agent only in some browsers: either one will
     * do. A POST needs both, as from a browser too old to send Origin, since some programs send one of them.
     */
    bool has_language = has(request, "accept-language");
    bool is_mozilla = slice_starts_with(sigv4_header(request, S("user-agent")), S("Mozilla/"));
    return slice_is(request->method, "POST") ? has_language && is_mozilla : has_language || is_mozilla;
}
