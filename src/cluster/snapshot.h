/* Copies the journals of all a cluster's shards from their streams. It writes nothing to NATS, no node need
 * run or know, and it needs none of the cluster's keys. */
#pragma once

#include "cluster/lease.h"
#include "journal/disk.h"

struct snapshot {
    const struct shard *shards; /* only their streams and `seed_end` are used */
    struct disk *const *disks;  /* empty ones */
    uint32_t count;
    /* The total is an estimate. */
    void (*progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
    void *context;
};

/* Blocks. The copies are durable, fit together (see broker/cut.h), and hold all that was acknowledged before
 * the call. It waits a while for NATS to get over a fault. */
MUST_USE bool snapshot_take(const struct snapshot *snapshot, struct error *error);
