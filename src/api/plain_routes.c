#include "api/plain_routes.h"

/* Connections are accepted only once recovery is over, so any answer means ready. */
static void get_health(struct http_exchange *x) {
    http_add_reply_header(x, S("Content-Type"), S("text/plain"));
    buffer_add(&x->reply, S("ok\n"));
    http_respond(x, 200);
}

/* For GET and HEAD. Each sees to its own authentication, if it needs any. */
static const struct {
    const char *path;
    void (*respond)(struct http_exchange *);
} ROUTES[] = {
    {"/health", get_health},
};

bool plain_route_respond(struct http_exchange *x) {
    if (!slice_is(x->method, "GET") && !slice_is(x->method, "HEAD")) return false;
    for (size_t i = 0; i < COUNT_OF(ROUTES); i++) {
        if (!slice_is(x->path, ROUTES[i].path)) continue;
        ROUTES[i].respond(x);
        return true;
    }
    return false;
}
