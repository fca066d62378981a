/* The door of a cluster's node. It hands each request to this node's gateway if the node is the owner, and
 * else forwards it as it is, signature and all, to the one that is. While there is none, requests wait
 * briefly. */
#pragma once

#include "api/gateway.h"
#include "cluster/node.h"

/* All borrowed. */
struct front_options {
    struct node *node;
    const struct shard *shard;
    struct gateway *const *gateway; /* read only while the node admits a request */
    struct loop **loops;
    size_t loop_count;
};

struct front;

/* These three are for a thread that is not one of the loops. */

struct front *front_new(const struct front_options *options);
/* What is still waiting or forwarded in a moment from now gets an error. */
void front_drain(struct front *front);
/* Once every request has its reply. */
void front_free(struct front *front);

/* An http_server's `body_limit`, `handle` and `reject`, with the front as their context. */
size_t front_body_limit(void *front, struct http_exchange *x);
void front_handle(void *front, struct http_exchange *x);
void front_reject(void *front, struct http_exchange *x, int status, const char *reason);
