/* Finds a deduplication entry's number from its hash, in 10 to 12 bytes an entry. All zeroes is an empty
 * index. It is many small open-addressed tables, so that resizing one is never a long pause. */
#pragma once

#include "base/core.h"

enum { DEDUP_SHARDS = 256 };

struct dedup_index {
    struct dedup_shard {
        struct dedup_slot *slots;
        uint32_t count, capacity;
    } shards[DEDUP_SHARDS];
};

void dedup_index_free(struct dedup_index *index);
void dedup_index_prefetch(const struct dedup_index *index, uint64_t hash);
void dedup_index_add(struct dedup_index *index, uint64_t hash, uint32_t entry);
void dedup_index_remove(struct dedup_index *index, uint64_t hash, uint32_t entry); /* it must be there */

/* Gives, a call at a time, the entries that may have this hash. *probes starts at 0. */
bool dedup_index_next(const struct dedup_index *index, uint64_t hash, uint32_t *probes, uint32_t *entry);
