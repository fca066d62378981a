#include "journal/copy.h"

#include <errno.h>

#include "journal/segments.h"
#include "journal/summary.h"

struct journal_copy {
    struct disk *disk;
    uint32_t segment_bytes;
    char *bytes;      /* of the last segment */
    struct scan scan; /* over those; its `start` is 0 while the copy is empty */
    size_t written;
    int file;
    uint64_t lowest, highest; /* no file has a number outside these */
};

struct frame_place frame_place_of(struct slice bytes) {
    struct frame frame = frame_load(bytes.ptr);
    uint64_t segment = frame.position / frame.segment_bytes;
    uint64_t next = frame.last ? (segment + 1) * frame.segment_bytes
                               : frame.position + frame_padded_len(frame.records_len);
    return (struct frame_place){frame.position, next, segment, frame.trim / frame.segment_bytes};
}

uint64_t copy_last_segment(const struct journal_copy *c) { return c->scan.start / c->segment_bytes; }

uint64_t copy_end(const struct journal_copy *c) {
    return c->scan.start + (c->scan.full ? c->segment_bytes : c->scan.offset);
}

static struct scan scan_of(const struct journal_copy *c, const char *bytes, uint64_t number) {
    return (struct scan){slice_at(bytes, c->segment_bytes), number * c->segment_bytes};
}

static bool fail(struct journal_copy *c, uint64_t number, const char *doing, int rc, struct error *error) {
    return file_refuse(error, c->disk, number, "cannot %s: %s", doing, strerror(-rc));
}

static void note_number(struct journal_copy *c, uint64_t number) {
    c->lowest = MIN(c->lowest, number);
    c->highest = MAX(c->highest, number);
}

static void note_file(void *copy, const char *name) {
    enum file_kind kind;
    uint64_t number;
    if (file_name_parse(name, &kind, &number)) note_number(copy, number);
}

/* Leaves the copy empty unless this segment has a good frame. */
static bool try_as_last(struct journal_copy *c, uint64_t number, struct error *error) {
    struct file_name name = file_name(FILE_SEGMENT, number);
    int rc = file_load(c->disk, name, c->bytes, FRAME_HEADER_BYTES);
    if (rc == 0 && frame_load(c->bytes).position != number * c->segment_bytes) return true;
    if (rc == 0) rc = file_load(c->disk, name, c->bytes, c->segment_bytes);
    if (rc < 0) return rc == -ENOENT || rc == -ENODATA || fail(c, number, "read", rc, error);

    struct scan scan = scan_of(c, c->bytes, number);
    if (!scan_all(&scan, NULL, error)) return false;
    if (scan.offset) c->scan = scan;
    c->written = scan.offset;
    return true;
}

struct journal_copy *copy_open(struct disk *disk, uint32_t segment_bytes, struct error *error) {
    struct journal_copy *c = NEW(struct journal_copy);
    *c = (struct journal_copy){disk, segment_bytes ? segment_bytes : JOURNAL_SEGMENT_BYTES, .file = -1,
                               .lowest = UINT64_MAX};
    c->bytes = pages_map(c->segment_bytes);
    int rc = disk->list(disk, note_file, c);
    bool ok = rc == 0 || refuse(error, &ERROR_INTERNAL, "%s: cannot list: %s", disk->path, strerror(-rc));
    for (uint64_t number = c->highest; ok && !c->scan.start && number >= c->lowest; number--)
        ok = try_as_last(c, number, error);
    if (ok) return c;
    copy_close(c);
    return NULL;
}

static void close_file(struct journal_copy *c) {
    if (c->file >= 0) c->disk->close(c->disk, c->file);
    c->file = -1;
}

void copy_close(struct journal_copy *c) {
    close_file(c);
    pages_unmap(c->bytes, c->segment_bytes);
    free(c);
}

static bool ensure_segment(struct journal_copy *c, uint64_t number, struct error *error) {
    note_number(c, number);
    if (file_size(c->disk, file_name(FILE_SEGMENT, number)) >= c->segment_bytes) return true;
    int rc = file_create_segment(c->disk, number, c->segment_bytes);
    if (rc == 0) c->disk->remove(c->disk, NOT_BEGUN_MARK);
    return rc == 0 || fail(c, number, "create", rc, error);
}

static bool remove_below(struct journal_copy *c, uint64_t kept, struct error *error) {
    for (; c->lowest < kept; c->lowest++) {
        int rc = file_remove(c->disk, file_name(FILE_SUMMARY, c->lowest));
        if (rc == 0) rc = file_remove(c->disk, file_name(FILE_SEGMENT, c->lowest));
        if (rc < 0) return fail(c, c->lowest, "remove", rc, error);
    }
    return true;
}

bool copy_flush(struct journal_copy *c, struct error *error) {
    uint64_t number = copy_last_segment(c);
    if (c->written == c->scan.offset) return true;
    if (c->file < 0) {
        if (!ensure_segment(c, number, error)) return false;
        c->file = c->disk->open(c->disk, file_name(FILE_SEGMENT, number).text, DISK_DIRECT);
        if (c->file < 0) return fail(c, number, "open", c->file, error);
    }
    if (c->scan.full && !ensure_segment(c, number + 1, error)) return false;
    int rc = c->disk->write(c->disk, c->file, c->bytes + c->written, c->scan.offset - c->written, c->written);
    if (rc < 0) return fail(c, number, "write", rc, error);
    c->written = c->scan.offset;
    return remove_below(c, c->scan.trim / c->segment_bytes, error);
}

/* It only shortens a takeover, so a failure is of no account. */
static void summarise(struct journal_copy *c, uint64_t number) {
    struct scan scan = scan_of(c, c->bytes, number);
    struct buffer summary = {0};
    bool worthwhile = summary_build(&scan, &summary) && summary.len <= summary_len_max(c->segment_bytes);
    int file = worthwhile ? c->disk->open(c->disk, file_name(FILE_SUMMARY, number).text, DISK_CREATE) : -1;
    if (file >= 0) {
        c->disk->write(c->disk, file, summary.ptr, summary.len, 0);
        c->disk->close(c->disk, file);
    }
    buffer_free(&summary);
}

static bool finish_segment(struct journal_copy *c, struct error *error) {
    uint64_t number = copy_last_segment(c);
    if (!copy_flush(c, error)) return false;
    close_file(c);
    int rc = file_sync(c->disk, file_name(FILE_SEGMENT, number));
    if (rc < 0) return fail(c, number, "sync", rc, error);
    if (c->scan.trim < c->scan.start) summarise(c, number);
    return true;
}

static bool is_sound(const struct journal_copy *c, struct slice bytes, struct frame *frame) {
    if (bytes.len < FRAME_HEADER_BYTES || !frame_header_intact(bytes.ptr)) return false;
    *frame = frame_load(bytes.ptr);
    return frame->segment_bytes == c->segment_bytes && frame->position >= c->segment_bytes &&
           bytes.len == FRAME_HEADER_BYTES + (size_t)frame->records_len &&
           frame->position % c->segment_bytes + frame_padded_len(frame->records_len) <= c->segment_bytes;
}

enum copy_result copy_add(struct journal_copy *c, struct slice bytes, struct error *error) {
    struct frame frame;
    if (!is_sound(c, bytes, &frame)) return COPY_DAMAGED;
    uint64_t end = copy_end(c), number = frame.position / c->segment_bytes;
    size_t offset = frame.position % c->segment_bytes;
    if (frame.position < c->scan.start) return COPY_OK;
    if (frame.position < end)
        return memcmp(c->bytes + offset, bytes.ptr, FRAME_HEADER_BYTES) == 0 ? COPY_OK : COPY_DIFFERENT;
    if (end ? frame.position > end : offset != 0) return COPY_GAP;
    if (end && frame.previous != c->scan.chain.after) return COPY_DIFFERENT;
    if (c->scan.full && !finish_segment(c, error)) return COPY_FAILED;

    struct scan scan = offset ? c->scan : scan_of(c, c->bytes, number);
    struct slice records;
    memset(put_bytes(c->bytes + offset, bytes), 0, frame_padded_len(frame.records_len) - bytes.len);
    if (!scan_next(&scan, &records)) {
        /* The segment before is no longer in memory, but it is whole on disk. */
        bool restored = offset || !end || try_as_last(c, number - 1, error);
        return restored ? COPY_DAMAGED : COPY_FAILED;
    }
    c->scan = scan;
    if (!offset) c->written = 0;
    return COPY_OK;
}

bool copy_wipe(struct journal_copy *c, struct error *error) {
    close_file(c);
    c->scan = (struct scan){0};
    c->written = 0;
    int mark = c->disk->open(c->disk, NOT_BEGUN_MARK, DISK_CREATE);
    if (mark >= 0) c->disk->close(c->disk, mark);
    if (!remove_below(c, c->highest + 1, error)) return false;
    c->lowest = UINT64_MAX;
    c->highest = 0;
    int rc = c->disk->sync_directory(c->disk);
    return rc == 0 || refuse(error, &ERROR_INTERNAL, "%s: cannot sync: %s", c->disk->path, strerror(-rc));
}

bool copy_each_frame(struct journal_copy *c, uint64_t position,
                     bool (*take)(void *context, struct slice frame, struct error *error), void *context,
                     struct error *error) {
    char *bytes = pages_map(c->segment_bytes);
    bool ok = true;
    position = MAX(position, c->scan.trim);
    for (uint64_t number = position / c->segment_bytes; ok && number <= copy_last_segment(c); number++) {
        struct scan scan = scan_of(c, bytes, number);
        struct slice records;
        int rc = file_load(c->disk, file_name(FILE_SEGMENT, number), bytes, c->segment_bytes);
        ok = rc == 0 || fail(c, number, "read", rc, error);
        for (size_t at = 0; ok && scan_next(&scan, &records); at = scan.offset)
            if (scan.start + at >= position)
                ok = take(context, slice_at(bytes + at, FRAME_HEADER_BYTES + records.len), error);
        if (ok && !scan.full && scan.start + scan.offset != copy_end(c))
            ok = file_refuse(error, c->disk, number, "damaged at offset %zu", scan.offset);
    }
    pages_unmap(bytes, c->segment_bytes);
    return ok;
}
