/* Deals what some number of shards hold out to another number, offline and on one thread. The old brokers are
 * only read. Every queue keeps its messages with their sequences, histories and ages, its deduplication
 * window and its move tasks, and gets what was still on its way to it. The home shard's catalog says what
 * exists. */
#pragma once

#include "broker/audit.h"
#include "broker/shards.h"

/* All are borrowed. The brokers, old and new, share one clock and have no runner. */
struct reshard_options {
    struct broker *const *old_shards; /* just opened */
    uint32_t old_count, new_count;
    /* Fills in the fields of a message's parcel that come from its content. */
    void (*read_content)(struct arena *, struct parcel *);
    /* Unless NULL, what cannot be read is reported there and left out. Otherwise it is a failure. */
    struct audit *salvage;
};

struct reshard;

struct reshard *reshard_new(const struct reshard_options *options);
void reshard_free(struct reshard *r);

/* For a salvage, before any shard is filled: finds a queue for one set of SQS messages that the home shard
 * does not know. That is its own, if another shard remembers it. Gives the name, or an absent slice when
 * there are no more. */
struct slice reshard_adopt_orphans(struct reshard *r);

/* Gives an empty broker its shard's part, durably. Afterwards it is fit only to be closed. */
MUST_USE bool reshard_fill(struct reshard *r, struct broker *new_shard, struct error *error);
