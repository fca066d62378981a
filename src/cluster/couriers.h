/* They empty one shard's outboxes (broker/shards.h), each lane in order and with one delivery under way. */
#pragma once

#include "base/call.h"
#include "base/loop.h"
#include "broker/shards.h"

struct couriers;

/* These three are for a thread that may block. The dispatcher is the shard's own. */

struct couriers *couriers_start(struct broker *b, struct sharding sharding, struct loop *loop,
                                struct dispatcher *dispatcher);
/* Waits a few seconds at most for every shard to have the catalog as it is now. Returns one that has not, or
 * 0. */
uint32_t couriers_settle(struct couriers *couriers);
/* While the broker's chores still run. */
void couriers_stop(struct couriers *couriers);

struct sharing_wait {
    struct task task;
    struct executor *executor;
    shard_set shards;
    uint32_t unreached_shard; /* the result: 0, or one that failed to take its changes */
    uint64_t sequence;
    struct link link;
};

/* On any thread. False if wait->shards have the catalog as it is now. Else posts wait->task once they have,
 * or once a delivery fails. */
MUST_USE bool couriers_await_sharing(struct couriers *couriers, struct sharing_wait *wait);
