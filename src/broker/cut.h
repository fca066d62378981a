/* Whether copies of a cluster's journals fit together. They do not if one shard has had a parcel that the
 * other's copy has yet to post, which would double a message, or has released one that the other's copy has
 * yet to take, which would lose it. The records show both, and need no key for that.
 *
 * The journals as they are at any one moment fit. So to add to each copy only while it is behind never takes
 * it past a moment that all the copies are older than. */
#pragma once

#include "broker/shards.h"

/* What one shard's records have shown so far. Starts as all zeroes. */
struct cut_marks {
    uint64_t sequence;
    uint64_t taken[SHARDS_MAX][LANES], released[SHARDS_MAX][LANES]; /* by the other shard */
};

void cut_note_record(struct cut_marks *marks, struct slice meta);
/* A frame that is known to be sound. */
void cut_note_frame(struct cut_marks *marks, struct slice frame);

/* `all` has one for each shard. */
bool cut_is_behind(const struct cut_marks *all, uint32_t shard_count, uint32_t shard);
