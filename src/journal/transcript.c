#include "journal/transcript.h"

#include <errno.h>

#include "journal/segments.h"

struct transcript transcript_begin(struct disk *from, struct disk *to, uint32_t segment_bytes) {
    if (!segment_bytes) segment_bytes = JOURNAL_SEGMENT_BYTES;
    return (struct transcript){{from, segment_bytes, pages_map(segment_bytes)}, to, .trim = segment_bytes};
}

void transcript_free(struct transcript *t) {
    pages_unmap(t->source.bytes, t->source.segment_bytes);
    survey_free(&t->source);
}

int64_t transcript_read(struct transcript *t, uint64_t number) {
    struct survey *s = &t->source;
    memset(s->bytes, 0, s->segment_bytes);
    int file = s->disk->open(s->disk, file_name(FILE_SEGMENT, number).text, DISK_READ_DIRECT);
    if (file < 0) return file;
    int64_t size = s->disk->size(s->disk, file);
    size_t len = MIN((size_t)MAX(size, 0), s->segment_bytes) & ~(size_t)(DISK_BLOCK - 1);
    int64_t got = size < 0 ? size : s->disk->read(s->disk, file, s->bytes, len, 0, true);
    /* A bad sector fails the whole read, but the other blocks are still there. */
    for (size_t at = 0; got == -EIO && at < len; at += DISK_BLOCK)
        s->disk->read(s->disk, file, s->bytes + at, DISK_BLOCK, at, true);
    s->disk->close(s->disk, file);
    return got < 0 ? got : size;
}

struct scan transcript_scan(const struct transcript *t, uint64_t number) {
    return (struct scan){slice_at(t->source.bytes, t->source.segment_bytes),
                         number * t->source.segment_bytes};
}

void transcript_add_frame(struct transcript *t, uint32_t records_len, bool last) {
    uint32_t segment_bytes = t->source.segment_bytes;
    char *header = t->source.bytes + t->position % segment_bytes;
    struct frame frame = {.version = FRAME_VERSION,
                          .segment_bytes = segment_bytes,
                          .position = t->position,
                          .synced = t->position,
                          .trim = t->trim,
                          .previous = t->chain,
                          .records_len = records_len,
                          .last = last};
    frame_finish(header, &frame);
    size_t used = FRAME_HEADER_BYTES + records_len, padded = frame_padded_len(records_len);
    memset(header + used, 0, padded - used);
    t->chain = frame.checksum;
    t->position = last ? (t->position / segment_bytes + 1) * segment_bytes : t->position + padded;
}

static int fill_segment(struct disk *disk, uint64_t number, const char *bytes, size_t len) {
    int file = disk->open(disk, file_name(FILE_SEGMENT, number).text, DISK_DIRECT);
    if (file < 0) return file;
    int rc = disk->write(disk, file, bytes, len, 0);
    if (rc == 0) rc = disk->sync(disk, file);
    disk->close(disk, file);
    return rc;
}

bool transcript_write(struct transcript *t, uint64_t number, size_t len, struct error *error) {
    if (!t->to) return true;
    int rc = file_create_segment(t->to, number, t->source.segment_bytes);
    if (rc == 0 && len) rc = fill_segment(t->to, number, t->source.bytes, len);
    return rc == 0 || file_refuse(error, t->to, number, "cannot write: %s", strerror(-rc));
}

bool transcript_end(struct transcript *t, struct error *error) {
    uint64_t number = t->position / t->source.segment_bytes;
    size_t len = t->position % t->source.segment_bytes + DISK_BLOCK;
    bool last = len == t->source.segment_bytes;
    transcript_add_frame(t, 0, last);
    return transcript_write(t, number, len, error) && (!last || transcript_write(t, number + 1, 0, error));
}
