/* HTTP requests at a cluster's node. One for a queue goes through the gateway of any shard that the node
 * serves, and any other through the home shard's. If the node has no such shard, it forwards the request as
 * it is, signature and all. */
#pragma once

#include "cluster/router.h"

/* All borrowed. */
struct front {
    struct node *node;
    struct doors *doors;
    struct router *router;
    _Atomic bool is_open; /* until then /health fails */
};

/* An http_server's `body_limit`, `handle` and `reject`, with the front as their context. */
size_t front_body_limit(void *front, struct http_exchange *x);
void front_handle(void *front, struct http_exchange *x);
void front_reject(void *front, struct http_exchange *x, int status, const char *reason);
