#include "api/plain_routes.h"

/* Connections are accepted only once recovery is over, so any answer means ready. */
static void get_health(struct http_exchange *x) {
    http_add_reply_header(x, S("Content-Type"), S("text/plain"));
    buffer_add(&x->reply, S("ok\n"));
    http_respond(x, 200);
}

bool is_plain_route(const struct http_exchange *x) {
    return slice_is(x->path, "/health") && (slice_is(x->method, "GET") || slice_is(x->method, "HEAD"));
}

bool plain_route_respond(struct http_exchange *x) {
    if (!is_plain_route(x)) return false;
    get_health(x);
    return true;
}
