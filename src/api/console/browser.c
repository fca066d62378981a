#include "api/console/browser.h"

#include "base/encoding.h"

#define TICKET_HEADER S("x-sluice-console")

enum { COOKIE_BYTES = 32, QUOTED_MAX = 100 };

/* Whoever controls a DNS name can point it at this machine, and so give a page of theirs our origin. */
static bool cannot_be_rebound(struct slice authority) {
    struct slice name = slice_before(authority, ':');
    struct in6_addr address;
    return slice_starts_with(authority, S("[")) || ip_parse(name, &address) || slice_is(name, "localhost") ||
           slice_ends_with(name, S(".localhost"));
}

bool check_origin(const struct gateway_options *options, const struct http_exchange *x, struct error *error) {
    struct slice origin = http_header(x, S("origin")), host = http_header(x, S("host")), authority = origin;
    bool is_public = options->public_url && slice_equal_nocase(origin, slice_of(options->public_url));
    /* A proxy that ends TLS may not say so, but nothing turns https into http. */
    bool is_own = (slice_take_prefix(&authority, S("https://")) ||
                   (!x->https && slice_take_prefix(&authority, S("http://")))) &&
                  slice_equal_nocase(authority, host);
    if ((!is_public && !is_own) || !http_header(x, TICKET_HEADER).ptr)
        return refuse(
            error, &ERROR_ACCESS_DENIED,
            "Only the console's own page may use this route. Behind a proxy that changes the Host header, "
            "set --public-url.");
    return !options->no_auth || is_public || cannot_be_rebound(host) ||
           refuse(error, &ERROR_ACCESS_DENIED,
                  "Under --no-auth the console works only at localhost, an IP address or --public-url, not "
                  "at %.*s.",
                  SLICE_ARG(slice_head(host, QUOTED_MAX)));
}

/* With the port in it, servers on one host keep their sessions apart. */
static struct slice cookie_name(const struct http_exchange *x) {
    int64_t port = 0;
    if (!slice_to_int(slice_after_last(http_header(x, S("origin")), ':'), &port)) return S("sluice=");
    return arena_printf(x->arena, "sluice-%" PRId64 "=", port);
}

static void set_cookie(struct http_exchange *x, struct slice value, int life_s) {
    bool under_tls = x->https || slice_starts_with(http_header(x, S("origin")), S("https:"));
    http_add_reply_header(
        x, S("Set-Cookie"),
        arena_printf(x->arena, "%.*s%.*s; Path=/console/; Max-Age=%d; HttpOnly; SameSite=Strict%s",
                     SLICE_ARG(cookie_name(x)), SLICE_ARG(value), life_s, under_tls ? "; Secure" : ""));
}

static bool read_cookie(const struct http_exchange *x, uint8_t secret[COOKIE_BYTES]) {
    struct slice rest = http_header(x, S("cookie")), name = cookie_name(x), cookie;
    while (slice_next(&rest, ';', &cookie)) {
        cookie = slice_trim(cookie);
        if (slice_take_prefix(&cookie, name)) return hex_decode(cookie, secret, COOKIE_BYTES);
    }
    return false;
}

bool session_find(struct api *api, const struct http_exchange *x, struct ticket *ticket,
                  struct error *error) {
    uint8_t secret[COOKIE_BYTES];
    return (read_cookie(x, secret) &&
            ticket_open((struct ticket_office){api, x->arena, x->executor}, http_header(x, TICKET_HEADER),
                        slice_at(secret, COOKIE_BYTES), SESSION_LIFE_MS, ticket)) ||
           refuse(error, &ERROR_SIGNED_OUT, "You are not signed in.");
}

struct slice session_begin(struct api *api, struct http_exchange *x, const struct identity *identity) {
    uint8_t secret[COOKIE_BYTES];
    random_bytes(secret, COOKIE_BYTES);
    set_cookie(x, hex_encode(x->arena, slice_at(secret, COOKIE_BYTES)), SESSION_LIFE_MS / 1000);
    return ticket_issue((struct ticket_office){api, x->arena, x->executor}, identity,
                        slice_at(secret, COOKIE_BYTES));
}

void session_forget(struct http_exchange *x) { set_cookie(x, S(""), 0); }
