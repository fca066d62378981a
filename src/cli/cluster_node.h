/* The part of a server's life that only a cluster's node has: it offers its hosts to the shards' seats, and
 * leaves again. */
#pragma once

#include "cli/host.h"
#include "cluster/front.h"

/* To begin with, set `membership` and leave the rest zeroes. */
struct cluster_node {
    const struct membership *membership;
    struct front front; /* its `node` is NULL until the start */

    struct cluster_view view;
    atomic_flag is_failing;
    atomic_bool has_failed;
    struct error failure;
};

/* These go in order. `hosts` has one for each shard, and they and `a` outlast the node. A failure after the
 * start raises SIGTERM, and is reported by awaiting the owners or by leaving. */

void cluster_node_start(struct cluster_node *n, struct arena *a, struct premises *premises,
                        struct host *const *hosts);
/* So that "ready" is true. Meanwhile requests get a retryable error, and the log says what is missing. */
MUST_USE bool cluster_node_await_owners(struct cluster_node *n, struct error *error);
/* If this node owns the home shard. */
void cluster_node_reload_config(struct cluster_node *n, struct host *home);
/* Gives up its shards, answers what is outstanding, and closes `http`. */
MUST_USE bool cluster_node_leave(struct cluster_node *n, struct http_server *http, struct error *error);
