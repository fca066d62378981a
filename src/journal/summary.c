#include "journal/summary.h"

#define SUMMARY_MAGIC S("SLJS")
enum { CHECKED_FROM = 8, HEADER_BYTES = 28 };

static bool add_entry(void *context, const struct journal_record *record, UNUSED struct error *error) {
    struct buffer *out = context;
    /* The low half of the position is enough: a segment never straddles a multiple of 2^32. */
    char *at = put_uint(buffer_room(out, summary_entry_len(record)), record->position, 4);
    record_put_head(at, record->meta, record->payload_len);
    out->len += summary_entry_len(record);
    return true;
}

static struct journal_record read_entry(struct reader *r, uint64_t start) {
    return record_read_head(r, (start & ~(uint64_t)UINT32_MAX) | read_uint(r, 4));
}

bool summary_build(struct scan *scan, struct buffer *out) {
    buffer_room(out, HEADER_BYTES);
    out->len = HEADER_BYTES;
    if (!scan_all(scan, &(struct record_sink){add_entry, out}, NULL) || !scan->full) return false;

    char *at = put_uint(out->ptr + CHECKED_FROM, FRAME_VERSION, 4);
    at = put_uint(at, scan->start, 8);
    at = put_uint(at, scan->chain.before, 4);
    put_uint(at, scan->chain.after, 4);
    uint32_t checksum = journal_checksum(slice_skip(buffer_slice(out), CHECKED_FROM));
    put_uint(put_bytes(out->ptr, SUMMARY_MAGIC), checksum, 4);
    return true;
}

static bool entries_well_formed(const struct summary *summary, uint32_t segment_bytes) {
    struct reader r = {summary->entries};
    uint64_t end = summary->start;
    while (r.rest.len) {
        struct journal_record record = read_entry(&r, summary->start);
        if (r.overrun || record.position < end) return false;
        end = record.payload_at + record.payload_len;
    }
    return end <= summary->start + segment_bytes;
}

bool summary_parse(struct slice bytes, uint64_t start, uint32_t segment_bytes, struct summary *out) {
    if (bytes.len < HEADER_BYTES || !slice_take_prefix(&bytes, SUMMARY_MAGIC)) return false;
    struct reader r = {bytes};
    uint32_t checksum = (uint32_t)read_uint(&r, 4);
    if (checksum != journal_checksum(r.rest) || read_uint(&r, 4) != FRAME_VERSION) return false;
    out->start = read_uint(&r, 8);
    out->chain.before = (uint32_t)read_uint(&r, 4);
    out->chain.after = (uint32_t)read_uint(&r, 4);
    out->entries = r.rest;
    return out->start == start && entries_well_formed(out, segment_bytes);
}

bool summary_replay(const struct summary *summary, const struct record_sink *sink, struct error *error) {
    for (struct reader r = {summary->entries}; r.rest.len;) {
        struct journal_record record = read_entry(&r, summary->start);
        if (!sink->take(sink->context, &record, error)) return false;
    }
    return true;
}
