#include "journal/frame.h"

#include <isa-l/crc.h>

#define FRAME_MAGIC S("SLJF")
enum { CHECKED_FROM = 8, FLAG_LAST = 1 };

uint32_t journal_checksum(struct slice bytes) {
    return ~crc32_iscsi((unsigned char *)bytes.ptr, (int)bytes.len, ~0U);
}

static uint32_t header_checksum(const char *header) {
    return journal_checksum(slice_at(header + CHECKED_FROM, FRAME_HEADER_BYTES - CHECKED_FROM));
}

static bool has_magic(const char *header) { return memcmp(header, FRAME_MAGIC.ptr, FRAME_MAGIC.len) == 0; }

void frame_store(char *header, const struct frame *frame) {
    char *at = put_bytes(header, FRAME_MAGIC);
    at = put_uint(at, frame->checksum, 4);
    at = put_uint(at, frame->version, 4);
    at = put_uint(at, frame->segment_bytes, 4);
    at = put_uint(at, frame->position, 8);
    at = put_uint(at, frame->synced, 8);
    at = put_uint(at, frame->trim, 8);
    at = put_uint(at, frame->random, 8);
    at = put_uint(at, frame->previous, 4);
    at = put_uint(at, frame->records_len, 4);
    at = put_uint(at, frame->records_checksum, 4);
    put_uint(at, frame->last ? FLAG_LAST : 0, 4);
}

struct frame frame_load(const char *header) {
    struct reader r = {slice_skip(slice_at(header, FRAME_HEADER_BYTES), FRAME_MAGIC.len)};
    struct frame frame;
    frame.checksum = (uint32_t)read_uint(&r, 4);
    frame.version = (uint32_t)read_uint(&r, 4);
    frame.segment_bytes = (uint32_t)read_uint(&r, 4);
    frame.position = read_uint(&r, 8);
    frame.synced = read_uint(&r, 8);
    frame.trim = read_uint(&r, 8);
    frame.random = read_uint(&r, 8);
    frame.previous = (uint32_t)read_uint(&r, 4);
    frame.records_len = (uint32_t)read_uint(&r, 4);
    frame.records_checksum = (uint32_t)read_uint(&r, 4);
    frame.last = read_uint(&r, 4) & FLAG_LAST;
    return frame;
}

void frame_finish(char *header, struct frame *frame) {
    frame->records_checksum = journal_checksum(slice_at(header + FRAME_HEADER_BYTES, frame->records_len));
    frame_store(header, frame);
    frame->checksum = header_checksum(header);
    put_uint(header + FRAME_MAGIC.len, frame->checksum, 4);
}

bool frame_header_intact(const char *header) {
    return has_magic(header) && load_uint(header + FRAME_MAGIC.len, 4) == header_checksum(header);
}

bool frame_was_begun(const char *header, uint64_t position) {
    return (has_magic(header) && !frame_header_intact(header)) || frame_load(header).position == position;
}

bool frame_records_intact(const char *header, const struct frame *frame, size_t room) {
    if (frame_padded_len(frame->records_len) > room) return false;
    struct reader r = {slice_at(header + FRAME_HEADER_BYTES, frame->records_len)};
    if (journal_checksum(r.rest) != frame->records_checksum) return false;
    while (r.rest.len && !r.overrun) read_bytes(&r, record_read_head(&r, 0).payload_len);
    return !r.overrun;
}

/* A CRC is linear: a flipped bit changes it by an amount that depends only on how many bits follow. */
static bool unflip(char *bytes, size_t len, uint32_t expected) {
    const uint32_t polynomial = 0x82f63b78;
    uint32_t difference = journal_checksum(slice_at(bytes, len)) ^ expected, change = polynomial;
    for (size_t bit = 8 * len; bit-- > 0; change = change >> 1 ^ (change & 1 ? polynomial : 0)) {
        if (change != difference) continue;
        ((uint8_t *)bytes)[bit / 8] ^= 1U << bit % 8;
        return true;
    }
    return false;
}

bool frame_mend_header(char *header) {
    char *stored_at = put_bytes(header, FRAME_MAGIC);
    uint32_t stored = (uint32_t)load_uint(stored_at, 4), actual = header_checksum(header);
    if (__builtin_popcount(stored ^ actual) > 1)
        return unflip(header + CHECKED_FROM, FRAME_HEADER_BYTES - CHECKED_FROM, stored);
    put_uint(stored_at, actual, 4);
    return true;
}

bool frame_mend_records(char *header, const struct frame *frame, size_t room) {
    return frame_padded_len(frame->records_len) <= room &&
           unflip(header + FRAME_HEADER_BYTES, frame->records_len, frame->records_checksum) &&
           frame_records_intact(header, frame, room);
}
