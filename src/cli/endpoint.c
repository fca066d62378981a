#include "cli/endpoint.h"

#include <netdb.h>

#define SCHEME "http://"

static const char *endpoint_at(struct arena *a, struct slice host, struct slice port) {
    if (host.len == 0 || slice_is(host, "0.0.0.0")) host = S("127.0.0.1");
    if (slice_is(host, "[::]")) host = S("[::1]");
    return arena_printf(a, SCHEME "%.*s:%.*s", SLICE_ARG(host), SLICE_ARG(port)).ptr;
}

const char *endpoint_of_address(struct arena *a, const struct sockaddr *address) {
    char host[NI_MAXHOST], port[NI_MAXSERV];
    bool v6 = address->sa_family == AF_INET6;
    ASSERT(getnameinfo(address, v6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in), host,
                       sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) == 0);
    return endpoint_at(a, v6 ? arena_printf(a, "[%s]", host) : slice_of(host), slice_of(port));
}

const char *endpoint_of_listen(struct arena *a, const char *listen) {
    const char *colon = strrchr(listen, ':');
    int64_t port;
    if (!colon || strchr(listen, '/') || !slice_to_int(slice_of(colon + 1), &port) || port < 0 ||
        port > UINT16_MAX)
        return NULL;
    struct slice host = slice_at(listen, (size_t)(colon - listen));
    return endpoint_at(a, slice_is(host, "localhost") ? S("127.0.0.1") : host, slice_of(colon + 1));
}

const char *endpoint_authority(const char *endpoint) { return endpoint + strlen(SCHEME); }

const char *endpoint_under_tls(struct arena *a, const char *endpoint, const struct tls *tls,
                               const char *public_url) {
    const char *authority = endpoint_authority(endpoint), *port = strrchr(authority, ':'), *name = NULL;
    size_t bracket = *authority == '[';
    const char *host =
        arena_copy(a, slice_at(authority + bracket, (size_t)(port - authority) - 2 * bracket)).ptr;
    bool loopback = strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::1") == 0;
    if (!tls_is_valid_for(tls, host)) {
        if (loopback && tls_is_valid_for(tls, "localhost"))
            name = "localhost";
        else if (public_url)
            return public_url;
        else
            name = tls_first_name(a, tls);
    }
    return arena_printf(a, "https://%s%s", name ? name : authority, name ? port : "").ptr;
}
