#include "broker/dedup_index.h"

#include "base/pages.h"

struct dedup_slot {
    uint32_t tag; /* 0 when free */
    uint32_t entry;
};

enum { SLOTS_PER_PAGE = 4 * KIB / sizeof(struct dedup_slot) };

static uint32_t tag_of(uint64_t hash) { return (uint32_t)(hash >> 32) | 1; }

static uint32_t home_of(const struct dedup_shard *shard, uint32_t tag) {
    return (uint32_t)((uint64_t)tag * shard->capacity >> 32);
}

static uint32_t wrap(const struct dedup_shard *shard, uint32_t at) {
    return at < shard->capacity ? at : at - shard->capacity;
}

static void put(struct dedup_shard *shard, struct dedup_slot slot) {
    uint32_t at = home_of(shard, slot.tag);
    while (shard->slots[at].tag) at = wrap(shard, at + 1);
    shard->slots[at] = slot;
}

static void free_slots(struct dedup_shard *shard) {
    pages_unmap(shard->slots, shard->capacity * sizeof *shard->slots);
}

/* To about two thirds full. The shards grow in step, so malloc would find no use for what they give back. */
static void refit(struct dedup_shard *shard) {
    struct dedup_shard old = *shard;
    shard->capacity = (shard->count / 2 * 3 / SLOTS_PER_PAGE + 1) * SLOTS_PER_PAGE;
    shard->slots = pages_map(shard->capacity * sizeof *shard->slots);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i].tag) put(shard, old.slots[i]);
    free_slots(&old);
}

void dedup_index_free(struct dedup_index *index) {
    for (size_t i = 0; i < DEDUP_SHARDS; i++) free_slots(&index->shards[i]);
}

void dedup_index_prefetch(const struct dedup_index *index, uint64_t hash) {
    const struct dedup_shard *shard = &index->shards[hash % DEDUP_SHARDS];
    if (shard->slots) __builtin_prefetch(&shard->slots[home_of(shard, tag_of(hash))]);
}

void dedup_index_add(struct dedup_index *index, uint64_t hash, uint32_t entry) {
    struct dedup_shard *shard = &index->shards[hash % DEDUP_SHARDS];
    if (++shard->count > shard->capacity / 5 * 4) refit(shard);
    put(shard, (struct dedup_slot){tag_of(hash), entry});
}

void dedup_index_remove(struct dedup_index *index, uint64_t hash, uint32_t entry) {
    struct dedup_shard *shard = &index->shards[hash % DEDUP_SHARDS];
    uint32_t hole = home_of(shard, tag_of(hash));
    for (; shard->slots[hole].entry != entry || shard->slots[hole].tag != tag_of(hash);
         hole = wrap(shard, hole + 1))
        ASSERT(shard->slots[hole].tag);

    /* Each later slot of the run moves into the hole unless that would put it before its home. */
    for (uint32_t at = wrap(shard, hole + 1); shard->slots[at].tag; at = wrap(shard, at + 1)) {
        uint32_t from_home = wrap(shard, at + shard->capacity - home_of(shard, shard->slots[at].tag));
        if (from_home < wrap(shard, at + shard->capacity - hole)) continue;
        shard->slots[hole] = shard->slots[at];
        hole = at;
    }
    shard->slots[hole].tag = 0;
    if (--shard->count < shard->capacity / 3 && shard->capacity > SLOTS_PER_PAGE) refit(shard);
}

bool dedup_index_next(const struct dedup_index *index, uint64_t hash, uint32_t *probes, uint32_t *entry) {
    const struct dedup_shard *shard = &index->shards[hash % DEDUP_SHARDS];
    uint32_t tag = tag_of(hash), home = home_of(shard, tag);
    while (shard->slots) {
        struct dedup_slot slot = shard->slots[wrap(shard, home + (*probes)++)];
        if (!slot.tag) break;
        *entry = slot.entry;
        if (slot.tag == tag) return true;
    }
    return false;
}
