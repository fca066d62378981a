#include "journal/recover.h"

#include "base/log.h"
#include "journal/segments.h"
#include "journal/survey.h"

void journal_resume_at(struct journal *j, uint64_t kept, uint64_t position) {
    uint64_t number = segment_of(j, position), trim = segment_start(j, kept);
    j->released = j->kept = kept;
    j->writing = j->secured = j->cached_from = number;
    char *bytes = segments_open(j, number);
    j->appender = (struct appender){.bytes = bytes, .frame_at = position, .trim = trim};
    j->writer = (struct writer){.sealed_to = position,
                                .sealed_end = position,
                                .written_to = position,
                                .trim = trim,
                                .file = -1,
                                .bytes = bytes};
    j->end = j->durable = position;
}

static bool open_tail(struct journal *j, struct error *error) {
    int file = j->writer.file = j->disk->open(j->disk, file_name(FILE_SEGMENT, j->open).text, DISK_DIRECT);
    return file >= 0 || file_refuse(error, j->disk, j->open, "cannot open: %s", strerror(-file));
}

static bool start_empty(struct journal *j, struct error *error) {
    journal_resume_at(j, 1, segment_start(j, 1));
    if (j->disk->read_only) return true;
    int rc = file_create_segment(j->disk, 1, j->segment_bytes);
    if (rc < 0) return file_refuse(error, j->disk, 1, "cannot create: %s", strerror(-rc));
    j->disk->remove(j->disk, NOT_BEGUN_MARK);
    return open_tail(j, error);
}

static bool is_whole(struct journal *j, uint64_t number) {
    return file_size(j->disk, file_name(FILE_SEGMENT, number)) >= j->segment_bytes;
}

static bool replay(struct journal *j, struct survey *s, struct error *error) {
    struct record_sink sink = {j->options.replay, j->options.context};
    /* Trimmed segments are kept for recycling: on a full disk they may be the only room there is. */
    j->first = s->kept;
    while (j->first > 1 && is_whole(j, j->first - 1)) j->first--;

    for (uint64_t number = s->kept; number < s->tail; number++) {
        struct summary_state summary;
        if (!survey_replay_full(s, number, &sink, &summary, error)) return false;
        *segment_get(j, number) = (struct segment){.summary_bytes = summary.bytes,
                                                   .summarised = summary.bytes || !summary.worthwhile};
        j->summary_bytes += summary.bytes;
    }
    if (!survey_replay_tail(s, &sink, error)) return false;

    journal_resume_at(j, s->kept, segment_start(j, s->tail) + s->tail_offset);
    memcpy(j->appender.bytes, s->bytes, s->tail_offset);
    j->writer.chain = s->chain;
    while (is_whole(j, j->secured + 1)) j->secured++;
    return true;
}

/* Wipes the headers of unfinished frames, so that no later torn write can complete one. */
static int cut_torn_frames(struct journal *j, struct survey *s) {
    bool torn = false;
    for (size_t offset = s->tail_offset; offset < j->segment_bytes; offset += DISK_BLOCK) {
        char *block = s->bytes + offset;
        if (!frame_was_begun(block, segment_start(j, s->tail) + offset)) continue;
        torn = true;
        memset(block, 0, DISK_BLOCK);
        int rc = j->disk->write(j->disk, j->writer.file, block, DISK_BLOCK, offset);
        if (rc < 0) return rc;
    }
    if (torn) {
        log_warning("%s/%s: cut off an unfinished write at offset %zu", j->disk->path,
                    file_name(FILE_SEGMENT, s->tail).text, s->tail_offset);
    }
    return 0;
}

/* After a kill, the latest write and the latest rename may be visible but not yet durable. */
static bool make_durable(struct journal *j, struct survey *s, struct error *error) {
    struct disk *disk = j->disk;
    bool latest_is_before_tail = s->tail_offset == 0 && s->tail > s->kept;
    int rc = latest_is_before_tail ? file_sync(disk, file_name(FILE_SEGMENT, s->tail - 1)) : 0;
    if (rc == 0) rc = cut_torn_frames(j, s);
    if (rc == 0) rc = disk->sync(disk, j->writer.file);
    if (rc == 0) rc = disk->sync_directory(disk);
    return rc == 0 || file_refuse(error, disk, s->tail, "cannot sync: %s", strerror(-rc));
}

static bool is_in_use(struct journal *j, enum file_kind kind, uint64_t number) {
    if (number < j->first || number > j->secured) return false;
    return kind == FILE_SEGMENT || segment_get(j, number)->summary_bytes;
}

/* A leftover that cannot be removed does no harm, and the next start tries again. */
static void remove_leftovers(struct journal *j, const struct survey *s) {
    j->disk->remove(j->disk, UNFINISHED_SEGMENT);
    j->disk->remove(j->disk, NOT_BEGUN_MARK);
    for (enum file_kind kind = 0; kind < FILE_KINDS; kind++) {
        for (size_t i = 0; i < s->files[kind].count; i++) {
            uint64_t number = s->files[kind].numbers[i];
            if (!is_in_use(j, kind, number)) file_remove(j->disk, file_name(kind, number));
        }
    }
}

static bool resume(struct journal *j, struct survey *s, struct error *error) {
    if (!replay(j, s, error)) return false;
    if (j->disk->read_only) return true;
    if (!open_tail(j, error) || !make_durable(j, s, error)) return false;
    remove_leftovers(j, s);
    return true;
}

bool journal_recover(struct journal *j, struct error *error) {
    struct survey s = {
        .disk = j->disk, .segment_bytes = j->segment_bytes, .bytes = pages_map(j->segment_bytes)};
    bool recovered = survey_find_ends(&s, error) && (s.tail ? resume(j, &s, error) : start_empty(j, error));
    pages_unmap(s.bytes, j->segment_bytes);
    survey_free(&s);
    return recovered;
}
