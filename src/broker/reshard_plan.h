/* What reshard_plan.c decides and reshard_fill.c carries out. */
#pragma once

#include "broker/internal.h"
#include "broker/reshard.h"

/* Where a queue or a blob goes. */
struct placement {
    struct table_link by_store, by_queue;
    uint32_t old_shard, new_shard;
};

struct adoption {
    struct change queue;
    struct adoption *next;
};

struct reshard {
    struct reshard_options given;
    struct arena arena;
    struct table by_store, by_queue;
    struct adoption *adoptions;
    /* For each old shard, a bit for each new one that gets a queue of it, and one that gets a FIFO queue. */
    uint64_t heirs[SHARDS_MAX], fifo_heirs[SHARDS_MAX];
};

/* NULL for what the home shard's catalog does not have. */
const struct placement *placement_of_store(const struct reshard *r, uint64_t store_id);
const struct placement *placement_of_queue(const struct reshard *r, uint64_t queue_id);
