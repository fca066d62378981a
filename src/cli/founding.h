/* For membership.c: making a cluster's streams, with this node's data if it has any. */
#pragma once

#include "cli/charter.h"
#include "cli/membership.h"

/* A node's attempt to found a cluster or join one. */
struct attempt {
    struct arena *arena;
    const struct joining *given;
    struct membership *membership; /* its directory is NULL while there is none */
    struct shard *home;
    struct node_keys keys;
    bool servers_checked;
    struct error *error;
};

/* Whether this node's data directory and its room on disk suit a cluster of that many shards. */
MUST_USE bool check_shard_count(struct attempt *t, uint32_t count);
/* Another node may get there first, so read the charter afterwards. */
MUST_USE bool found_cluster(struct attempt *t);
