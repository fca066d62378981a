/* A frame is one batch of records behind a header: the unit that survives a crash whole or not at all.
 * docs/storage.md has the layout. */
#pragma once

#include "base/bytes.h"
#include "journal/journal.h"

enum { FRAME_VERSION = 1, FRAME_HEADER_BYTES = 64 };

struct frame {
    uint32_t checksum; /* of the header, which holds that of the records */
    uint32_t version;
    uint32_t segment_bytes;
    uint64_t position;
    uint64_t synced; /* everything before this was durable when the frame was written */
    uint64_t trim;
    uint64_t random;
    uint32_t previous; /* the checksum of the frame before */
    uint32_t records_len, records_checksum;
    bool last; /* of its segment */
};

uint32_t journal_checksum(struct slice bytes);

/* Stores the fields as they are, which is cheap enough to do under a lock. */
void frame_store(char *header, const struct frame *frame);
struct frame frame_load(const char *header);
/* Computes both checksums over the records that follow `header`, and stores the frame. */
void frame_finish(char *header, struct frame *frame);
/* True if these are the unharmed bytes of a header, of any version and position. */
bool frame_header_intact(const char *header);
/* True if a frame was begun here for this position, even if its header has come to harm. */
bool frame_was_begun(const char *header, uint64_t position);

/* True if the records after `header` lie within `room` bytes of it, are unharmed and well formed. */
bool frame_records_intact(const char *header, const struct frame *frame, size_t room);
/* These put right one flipped bit, which a checksum can locate. False if that was not the harm. */
MUST_USE bool frame_mend_header(char *header);
MUST_USE bool frame_mend_records(char *header, const struct frame *frame, size_t room);

/* Whole blocks, so that writing the next frame never touches this one. */
static inline size_t frame_padded_len(size_t records_len) {
    return (FRAME_HEADER_BYTES + records_len + DISK_BLOCK - 1) & ~(size_t)(DISK_BLOCK - 1);
}

static inline struct journal_record record_at(uint64_t position, struct slice meta, uint32_t payload_len) {
    return (struct journal_record){meta, position, position + JOURNAL_RECORD_OVERHEAD + meta.len,
                                   payload_len};
}

/* A record up to its payload. Returns the place after it. */
static inline char *record_put_head(char *at, struct slice meta, size_t payload_len) {
    return put_bytes(put_uint(put_uint(at, meta.len, 4), payload_len, 4), meta);
}

static inline struct journal_record record_read_head(struct reader *r, uint64_t position) {
    size_t meta_len = read_uint(r, 4);
    uint32_t payload_len = (uint32_t)read_uint(r, 4);
    return record_at(position, read_bytes(r, meta_len), payload_len);
}

/* Takes records in order. False, with *error set, stops whatever is producing them. */
struct record_sink {
    bool (*take)(void *context, const struct journal_record *record, struct error *error);
    void *context;
};
