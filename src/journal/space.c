#include "journal/space.h"

enum {
    CARRY_SEGMENTS = 2, /* one segment's records grown by a third, with their padding */
    LOG_SEGMENTS_PER_DRAIN_SEGMENT = 32,
    DRAIN_SEGMENTS_MAX = 32,
    PLENTY_SEGMENTS = 4, /* with no more free than this, appends count only on files that exist */
};

#define NO_LIMIT (UINT64_MAX / 4)

static uint64_t minus(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

uint64_t space_reserve(const struct journal *j, enum journal_need need) {
    if (need == JOURNAL_CARRY) return 0;
    if (need == JOURNAL_DROP) return CARRY_SEGMENTS - 1;
    if (need == JOURNAL_DRAIN) return CARRY_SEGMENTS + j->headroom[need];
    uint64_t drain = 1 + (j->open - j->kept) / LOG_SEGMENTS_PER_DRAIN_SEGMENT;
    return CARRY_SEGMENTS + j->headroom[need] + MIN(drain, DRAIN_SEGMENTS_MAX);
}

uint64_t space_budget_last(const struct journal *j, uint64_t extra_bytes) {
    if (j->options.max_bytes == 0) return NO_LIMIT;
    return j->first - 1 + minus(j->options.max_bytes, j->summary_bytes + extra_bytes) / j->segment_bytes;
}

uint64_t space_free_segments(const struct journal *j) {
    /* The file system needs a little of its own, even to rename. */
    return j->disk ? minus(j->free_bytes, j->segment_bytes / 8) / j->segment_bytes : NO_LIMIT;
}

static uint64_t trusted_free_segments(const struct journal *j) {
    return j->create_failed ? 0 : space_free_segments(j);
}

bool space_is_short(const struct journal *j) {
    uint64_t reachable = MIN(j->secured + trusted_free_segments(j), space_budget_last(j, 0));
    uint64_t on_their_way_back = j->kept - j->first;
    return reachable + on_their_way_back <= j->open + space_reserve(j, JOURNAL_GROW);
}

void space_update(struct journal *j) {
    /* Appends may run ahead of their files, but only into half of what is free: others use the disk too. */
    uint64_t ahead = minus(trusted_free_segments(j), PLENTY_SEGMENTS) / 2;
    uint64_t last = MIN(j->secured + ahead, space_budget_last(j, 0));
    j->last_allowed[JOURNAL_GROW] = minus(last, space_reserve(j, JOURNAL_GROW));
    /* A log that is over a lowered max_bytes can still drain through the spares it has. */
    last = MAX(last, j->secured);
    for (enum journal_need need = JOURNAL_DRAIN; need <= JOURNAL_CARRY; need++)
        j->last_allowed[need] = minus(last, space_reserve(j, need));
}
