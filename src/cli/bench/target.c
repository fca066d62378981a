#include "cli/bench/target.h"

#include <netdb.h>

#include "cli/client/server_access.h"
#include "cli/files.h"

static bool resolve(const char *host, const char *port, struct target *target, struct error *error) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int rc = getaddrinfo(host, port, &hints, &found);
    if (rc != 0) return complain(error, "Cannot find %s: %s.", target->authority, gai_strerror(rc));
    /* "localhost" has both families, and servers listen on IPv4 unless told otherwise. */
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next) chosen = chosen->ai_next;
    memcpy(&target->address, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

static bool locate(struct arena *a, struct target *target, struct error *error) {
    struct slice host = slice_of(target->endpoint);
    target->redis = slice_take_prefix(&host, S("redis://"));
    bool known = target->redis || slice_take_prefix(&host, target->tls ? S("https://") : S("http://"));
    if (slice_ends_with(host, S("/"))) host.len--;
    target->authority = arena_copy(a, host).ptr;

    int64_t port = target->redis ? 6379 : target->tls ? 443 : 80;
    struct slice digits = slice_after_last(host, ':');
    if (digits.len < host.len && slice_to_int(digits, &port)) host.len -= digits.len + 1;
    bool bracketed = slice_ends_with(host, S("]")) && slice_take_prefix(&host, S("["));
    const char *name = target->host = arena_copy(a, slice_head(host, host.len - bracketed)).ptr;
    if (!known || !*name || strpbrk(name, bracketed ? "/@?# " : "/@?# :") || port < 1 || port > UINT16_MAX)
        return complain(error, "The endpoint must be http[s]://HOST:PORT or redis://HOST:PORT, with no path, "
                               "user or password.");
    return resolve(name, arena_printf(a, "%d", (int)port).ptr, target, error);
}

static void free_tls(void *tls) { tls_free(tls); }

bool target_find(struct arena *a, const char *endpoint, struct target *target, struct error *error) {
    struct server_access access;
    if (!server_access_find(a, (struct server_choice){endpoint}, &access, error)) return false;
    *target = (struct target){.endpoint = access.endpoint,
                              .key = access.key,
                              .region = access.region,
                              .session_token = access.session_token};
    if (slice_starts_with(slice_of(access.endpoint), S("https://"))) {
        target->tls = tls_for_client(access.ca_bundle, error);
        if (!target->tls) return false;
        arena_defer(a, free_tls, target->tls);
    }
    return locate(a, target, error);
}
