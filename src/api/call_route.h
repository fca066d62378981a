/* Where in a cluster a call belongs, from its action's row and its input as it came. */
#pragma once

#include "base/call.h"
#include "broker/shards.h"

struct call_route {
    uint32_t shard;
    shard_set shared_with; /* its result may show documents that these need and have yet to get */
    bool edits;
    bool may_wait; /* for as long as its caller does */
};

struct call_route call_route(const struct call *call, uint32_t shard_count);
/* For struct sharding: the kinds, beside queues, that a shard needs in order to authorise a call. */
bool is_shared_kind(const char *kind);
