/* The brokers of a cluster's shards, each in a world of its own, with the test as their couriers.
 * A message's content is words: its group and its deduplication id, each "-" for none, and then any. */
#pragma once

#include "broker/audit.h"
#include "broker/shards.h"
#include "support/world.h"

#define FLEET_SHARED_KIND "user" /* every shard gets these documents, as it does queues' */

enum { FLEET_SHARDS_MAX = 5 };

/* Every frame that a shard has written, as its stream would have them. */
struct frame_log {
    struct replica replica;
    struct arena arena;
    struct slice *frames;
    size_t count;
};

struct fleet {
    struct world *shards[FLEET_SHARDS_MAX];
    struct frame_log logs[FLEET_SHARDS_MAX];
    uint32_t count;
    uint64_t starts[FLEET_SHARDS_MAX];
    uint64_t delivered[FLEET_SHARDS_MAX][FLEET_SHARDS_MAX][LANES]; /* as each sender has heard */
};

/* Running, with clocks that disagree. One that keeps its frames must not lose power. */
struct fleet *fleet_new(uint64_t seed, uint32_t count, bool keeps_frames);
void fleet_free(struct fleet *f);

struct world *fleet_world_of(const struct fleet *f, const char *queue);
void fleet_crash(struct fleet *f, uint32_t shard, bool cuts_power); /* and restarts it */
void fleet_advance(struct fleet *f, int64_t ms);

/* A consignment on its way. It may arrive late, more than once, or never. */
struct trip {
    uint32_t from, to;
    enum lane lane;
    uint64_t senders_start;
    struct arena arena;
    struct consignment consignment;
};

/* Loads it with at most `max` parcels that the sender does not know to be delivered. */
void fleet_load(struct fleet *f, struct trip *trip, size_t max);
/* Unless it is answered, the receiver does not sync. False if it was refused. */
bool fleet_deliver(struct fleet *f, const struct trip *trip, bool is_answered);
void fleet_release(struct fleet *f, uint32_t from, uint32_t to, enum lane lane);
/* Delivers and releases all that waits in this lane of every shard. */
void fleet_flush(struct fleet *f, enum lane lane);

/* A new fleet with what this one's disks hold, which frees this one. `salvage` is as in reshard_options, and
 * has orphans adopted too. */
struct fleet *fleet_reshard(struct fleet *f, uint32_t count, struct audit *salvage);
/* Stops a shard, and replaces its disk by a copy made of its first frames. */
void fleet_rewind(struct fleet *f, uint32_t shard, size_t frame_count);
