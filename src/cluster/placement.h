/* Which node should follow and own which shard. Every node works this out for itself from what it has heard
 * of the others. They need not agree: a plan only says who should try, and the fence says who can. */
#pragma once

#include "broker/shards.h"
#include "cluster/lease.h"

enum { STANDBYS = 2, NO_SHARD = SHARDS_MAX };

/* A node, as it last reported itself. */
struct member {
    char url[NODE_URL_MAX + 1];
    uint64_t run;
    shard_set owned;
    uint32_t asks_for; /* a shard that it has caught up with and wants, or NO_SHARD */
    bool is_leaving;
    uint64_t ends[SHARDS_MAX]; /* as struct seat_state has them */
    int64_t heard_ms;
};

struct plan {
    shard_set follow;
    uint32_t wish; /* the shard to ask for once it has caught up with it, or NO_SHARD */
    /* The shard to hand over, or NO_SHARD, and the run of the node that is to have it. */
    uint32_t yield;
    uint64_t successor;
};

/* For members[0], among the others that are alive. */
struct plan placement_plan(const struct member *members, size_t count, uint32_t shard_count);
