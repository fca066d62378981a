/* The front of the journal: what runs under the caller's lock to add and give up records. */
#include "journal/segments.h"
#include "journal/space.h"

/* Frames stop a block short of a segment's end, so there is always room for an empty one marked as its last.
 */
size_t journal_append_max(const struct journal *j) {
    return j->segment_bytes - DISK_BLOCK - FRAME_HEADER_BYTES;
}

static void close_frame(struct journal *j, bool last) {
    struct appender *a = &j->appender;
    struct frame frame = {.records_len = a->records_len, .trim = a->trim, .last = last};
    frame_store(a->bytes + offset_of(j, a->frame_at), &frame);
    a->frame_at += frame_padded_len(a->records_len);
    a->records_len = 0;
}

/* Whether the segment may be filled up to `used`. The last blocks there are stay for an append that bears a
 * new trim mark: without one, nothing could ever be freed. */
static bool may_use(const struct journal *j, uint64_t number, size_t used, enum journal_need need) {
    uint64_t last = j->last_allowed[need];
    if (number != last || need != JOURNAL_CARRY) return number <= last;
    return used + 2 * DISK_BLOCK <= journal_append_max(j) || j->appender.trim != segment_start(j, j->kept);
}

static bool open_next_segment(struct journal *j, size_t bytes, enum journal_need need) {
    journal_lock(j);
    bool allowed = may_use(j, j->open + 1, bytes, need);
    if (allowed) {
        close_frame(j, true);
        j->appender.bytes = segments_open(j, j->open + 1);
        j->appender.frame_at = segment_start(j, j->open);
        space_update(j);
    }
    journal_unlock(j);
    return allowed;
}

bool journal_begin(struct journal *j, size_t bytes, enum journal_need need) {
    ASSERT(bytes <= journal_append_max(j));
    struct appender *a = &j->appender;
    size_t used = offset_of(j, a->frame_at) + a->records_len + bytes;
    bool fits = used <= journal_append_max(j);
    bool allowed = fits ? may_use(j, j->open, used, need) : open_next_segment(j, bytes, need);
    if (allowed) a->room = bytes;
    /* To replace the spare, or to see whether room has come back. Whoever carries is maintaining already. */
    if (allowed ? !fits : need != JOURNAL_CARRY) journal_wake(j);
    return allowed;
}

struct journal_record journal_append(struct journal *j, struct slice meta, struct slice payload) {
    struct appender *a = &j->appender;
    size_t len = JOURNAL_RECORD_OVERHEAD + meta.len + payload.len;
    ASSERT(len <= a->room);
    uint64_t position = a->frame_at + FRAME_HEADER_BYTES + a->records_len;
    char *at = a->bytes + offset_of(j, position);
    put_bytes(record_put_head(at, meta, payload.len), payload);
    a->room -= len;
    a->records_len += (uint32_t)len;
    a->trim = segment_start(j, j->kept);
    atomic_store_explicit(&j->end, position + len, memory_order_release);
    return record_at(position, slice_at(at + JOURNAL_RECORD_OVERHEAD, meta.len), (uint32_t)payload.len);
}

uint64_t journal_end(const struct journal *j) { return atomic_load_explicit(&j->end, memory_order_acquire); }

void journal_seal(struct journal *j) {
    j->appender.room = 0;
    if (!j->disk) return;
    if (j->appender.records_len) close_frame(j, false);
    j->writer.sealed_to = j->appender.frame_at;
    j->writer.sealed_end = journal_end(j);
}

void journal_mark_synced(struct journal *j, enum journal_need need) {
    if (j->disk && journal_begin(j, 0, need)) close_frame(j, false);
}

struct journal_usage journal_usage(struct journal *j) {
    journal_lock(j);
    uint64_t last = j->disk ? j->secured : j->open;
    struct journal_usage usage = {
        .start = segment_start(j, j->kept),
        .open_segment = segment_start(j, j->open),
        .segment_bytes = j->segment_bytes,
        .disk_bytes = (last + 1 - j->first) * j->segment_bytes + j->summary_bytes,
        .short_of_space = space_is_short(j),
    };
    journal_unlock(j);
    return usage;
}

uint64_t journal_limit(const struct journal *j, enum journal_need need) {
    return segment_start(j, MIN(j->last_allowed[need], segment_of(j, UINT64_MAX) - 1) + 1) - DISK_BLOCK;
}

void journal_keep_headroom(struct journal *j, enum journal_need need, uint64_t bytes) {
    ASSERT(need <= JOURNAL_DRAIN);
    /* The reserves have half a segment to spare. */
    uint64_t segments = segment_of(j, bytes + j->segment_bytes / 2);
    if (segments == j->headroom[need]) return;
    journal_lock(j);
    j->headroom[need] = segments;
    space_update(j);
    journal_unlock(j);
}

void journal_trim(struct journal *j, uint64_t position) {
    journal_lock(j);
    j->kept = MAX(j->kept, MIN(segment_of(j, position), j->open));
    while (!j->disk && j->first < j->kept) segments_drop_first(j);
    space_update(j);
    journal_unlock(j);
}
