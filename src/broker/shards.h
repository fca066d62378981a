/* A broker as one of a cluster's shards. It holds the messages of its own queues only, but the documents of
 * all. What it has for another shard waits in an outbox, written in the same append as its cause. A courier
 * takes it there in order, as often as it must, and the receiver's watermark drops the repeats. */
#pragma once

#include "broker/messages.h"

enum { HOME_SHARD = 0 }; /* the one whose catalog is edited */

/* A bit for each shard. */
typedef uint64_t shard_set;
#define ALL_SHARDS UINT64_MAX

static inline shard_set shard_bit(uint32_t shard) { return (shard_set)1 << shard; }

/* The name's CRC-32, modulo the count. Part of the stored format. */
uint32_t shard_of_queue(struct slice name, uint32_t shard_count);

/* Changes of the catalog have a lane of their own, so that a purge gets past messages that find no room. */
enum lane { LANE_MESSAGES, LANE_CATALOG, LANES };

/* A message for a queue or, in LANE_CATALOG, the shared changes of one commit. */
struct parcel {
    uint64_t sequence; /* the sender's; ascends within a lane */
    struct slice content;
    uint64_t queue_id;
    struct past past;
    /* For the receiver of a message to fill in, from its content. The id is only for one that was not moved.
     */
    struct slice group, deduplication_id;
    uint32_t size;
};

/* The sender's side. */

/* `on_parcel` runs under the broker's lock whenever an outbox gets one. NULL ends the watch. */
void outbox_watch(struct broker *b, void (*on_parcel)(void *context, uint32_t shard, enum lane lane),
                  void *context);
/* The sequence of the latest that it has held since the broker opened, or 0. Takes no lock. */
uint64_t outbox_latest(const struct broker *b, uint32_t shard, enum lane lane);

struct consignment {
    struct parcel *parcels;
    size_t count;
    uint64_t position; /* to await before they leave */

    size_t sound_count; /* of those before the first that is damaged */
    /* Of that one's queue. Each purge changes it, and it is 0 once the queue is deleted. */
    uint64_t damaged_ones_store;
};

/* Blocks. Some of those after `sequence`, in order and in the arena. Fails if any is damaged, which
 * leaves its content absent. The error names the first. */
MUST_USE bool outbox_read(struct broker *b, struct arena *a, uint32_t shard, enum lane lane,
                          uint64_t sequence, struct consignment *out, struct error *error);
/* Removes a slice of those up to `sequence`. False if some remain. */
MUST_USE bool outbox_release(struct broker *b, uint32_t shard, enum lane lane, uint64_t sequence);

/* The receiver's side. */

/* Takes those that it has not had, and drops any whose queue has since been deleted or purged. Fails with
 * ERROR_UNAVAILABLE if the disk is full or a queue's document is still on its way: then offer all again. */
MUST_USE bool inbox_accept(struct broker *b, struct arena *scratch, uint32_t from_shard, enum lane lane,
                           const struct parcel *parcels, size_t count, struct error *error);
