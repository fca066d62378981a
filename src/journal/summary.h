/* A summary is a full segment's records without their payloads, so that a restart reads no old bodies.
 * It is never synced, since a bad one is noticed and the segment is read instead. */
#pragma once

#include "base/buffer.h"
#include "journal/scan.h"

struct summary {
    struct chain_ends chain;
    uint64_t start;
    struct slice entries;
};

/* Runs a fresh scan to its end and fills the empty buffer. False if the segment is not whole and full. */
MUST_USE bool summary_build(struct scan *scan, struct buffer *out);
/* False unless the bytes are an unharmed summary of the segment at `start`. The result borrows them. */
MUST_USE bool summary_parse(struct slice bytes, uint64_t start, uint32_t segment_bytes, struct summary *out);
MUST_USE bool summary_replay(const struct summary *summary, const struct record_sink *sink,
                             struct error *error);

/* What a record adds to a summary. */
static inline size_t summary_entry_len(const struct journal_record *record) {
    return 4 + JOURNAL_RECORD_OVERHEAD + record->meta.len;
}

/* A larger one would cost more to write and keep than it saves a restart. */
static inline size_t summary_len_max(uint32_t segment_bytes) { return segment_bytes / 2; }
