/* Writes sealed frames to their files. */
#include "journal/segments.h"
#include "journal/spares.h"

enum {
    /* Pre-writing doubles the bytes written and halves the time of a sync, so it pays only while frames are
     * small. That is judged once in each segment, when the frames number this fraction of its blocks. */
    SAMPLE_FRACTION = 16,
    SMALL_FRAME_BYTES = 4 * DISK_BLOCK,
};

static void count_frame(struct journal *j, uint64_t position) {
    uint32_t sample = MAX(j->segment_bytes / DISK_BLOCK / SAMPLE_FRACTION, 2);
    if (++j->writer.frames == sample && offset_of(j, position) < (size_t)sample * SMALL_FRAME_BYTES) {
        spares_want_prewritten(j, segment_of(j, position) + 1);
    }
    if (j->writer.frames >= sample) spares_pace_prewriting(j, offset_of(j, position) + DISK_BLOCK);
}

/* Completes what the seal left undone to keep the caller's lock short. */
static struct frame finish_frame(struct journal *j, uint64_t position) {
    struct writer *w = &j->writer;
    char *header = w->bytes + offset_of(j, position);
    struct frame frame = frame_load(header);
    frame.version = FRAME_VERSION;
    frame.segment_bytes = j->segment_bytes;
    frame.position = position;
    frame.synced = w->written_to;
    frame.random = j->options.random;
    frame.previous = w->chain;
    frame_finish(header, &frame);
    w->chain = frame.checksum;

    size_t used = FRAME_HEADER_BYTES + frame.records_len;
    memset(header + used, 0, frame_padded_len(frame.records_len) - used);
    count_frame(j, position);
    return frame;
}

static bool move_to_segment(struct journal *j, uint64_t number, struct error *error) {
    struct writer *w = &j->writer;
    j->disk->close(j->disk, w->file);
    w->file = j->disk->open(j->disk, file_name(FILE_SEGMENT, number).text, DISK_DIRECT);
    if (w->file < 0) return file_refuse(error, j->disk, number, "cannot open: %s", strerror(-w->file));
    w->written_to = segment_start(j, number);
    w->frames = 0;

    journal_lock(j);
    j->writing = number;
    w->bytes = segment_get(j, number)->image->bytes;
    segments_evict(j);
    journal_unlock(j);
    journal_wake(j);
    return true;
}

static void release_trimmed(struct journal *j, uint64_t trim) {
    j->writer.trim = trim;
    journal_lock(j);
    j->released = segment_of(j, trim);
    journal_unlock(j);
    journal_wake(j);
}

/* One write and one sync, for the sealed frames that lie in the current segment. Beside a replica the file
 * is only a copy, and is synced when it is full. */
static bool write_frames(struct journal *j, struct error *error) {
    struct writer *w = &j->writer;
    struct disk *disk = j->disk;
    struct replica *replica = j->options.replica;
    uint64_t number = segment_of(j, w->written_to), end = w->written_to;
    struct frame frame;
    do {
        frame = finish_frame(j, end);
        struct slice bytes = slice_at(w->bytes + offset_of(j, end), FRAME_HEADER_BYTES + frame.records_len);
        if (replica && !replica->commit(replica, bytes, error)) return false;
        end += frame_padded_len(frame.records_len);
    } while (!frame.last && end < w->sealed_to);

    int rc = frame.last ? spares_claim(j, number + 1) : 0;
    if (rc < 0) return file_refuse(error, disk, number + 1, "cannot create: %s", strerror(-rc));
    size_t offset = offset_of(j, w->written_to);
    rc = disk->write(disk, w->file, w->bytes + offset, end - w->written_to, offset);
    if (rc < 0) return file_refuse(error, disk, number, "cannot write: %s", strerror(-rc));
    /* No retry: the kernel may have dropped what it failed to write, and then report success. */
    rc = replica && !frame.last ? 0 : disk->sync(disk, w->file);
    if (rc < 0) return file_refuse(error, disk, number, "cannot sync: %s", strerror(-rc));

    w->written_to = end;
    if (frame.trim != w->trim) release_trimmed(j, frame.trim);
    return !frame.last || move_to_segment(j, number + 1, error);
}

bool journal_sync(struct journal *j, struct error *error) {
    if (!j->disk) return true;
    while (j->writer.written_to < j->writer.sealed_to) {
        if (!write_frames(j, error)) return false;
    }
    atomic_store_explicit(&j->durable, j->writer.sealed_end, memory_order_release);
    return true;
}

uint64_t journal_durable(const struct journal *j) {
    return atomic_load_explicit(j->disk ? &j->durable : &j->end, memory_order_acquire);
}
