/* Segments are copied from the oldest on. One that is recycled first had been trimmed, so what was live in it
 * lies in a later one: the copy is whole once it has no gap from its latest frame's trim mark on. */
#include "journal/backup.h"

#include <errno.h>

#include "journal/transcript.h"

struct copy {
    struct transcript t;
    uint64_t needed;     /* the highest segment that had been begun at the start */
    uint64_t whole_from; /* the first since the latest gap */
    struct error gap;    /* what to say if that gap was not trimmed after all */
};

enum outcome { SEGMENT_FULL, SEGMENT_TAIL, SEGMENT_GAP };

static bool is_begun(struct survey *s, uint64_t number) {
    struct disk *disk = s->disk;
    _Alignas(DISK_BLOCK) char block[DISK_BLOCK];
    int file = disk->open(disk, file_name(FILE_SEGMENT, number).text, DISK_READ_DIRECT);
    if (file < 0) return false;
    bool read = disk->read(disk, file, block, sizeof block, 0, true) == DISK_BLOCK;
    disk->close(disk, file);
    return read && frame_header_intact(block) && frame_load(block).position == number * s->segment_bytes;
}

/* A listing can miss a file that is renamed meanwhile, and the server can move on past those in it. */
static bool find_needed(struct copy *c, struct error *error) {
    struct survey *s = &c->t.source;
    if (!survey_list_files(s, error)) return false;
    const struct number_list *segments = &s->files[FILE_SEGMENT];
    if (!segments->count) return refuse(error, &ERROR_INTERNAL, "%s: holds no segment", s->disk->path);
    size_t i = segments->count - 1;
    while (i > 0 && !is_begun(s, segments->numbers[i])) i--;
    c->needed = MAX(c->needed, segments->numbers[i]);
    return true;
}

/* A bad frame may be one that is being written. It is damage only if a later write was seen before it was
 * read. */
static enum outcome read_segment(struct copy *c, uint64_t number, struct scan *scan) {
    struct survey *s = &c->t.source;
    for (size_t overtaken_at = SIZE_MAX;; overtaken_at = scan->offset) {
        int64_t size = transcript_read(&c->t, number);
        *scan = transcript_scan(&c->t, number);
        UNUSED bool scanned = scan_all(scan, NULL, NULL);
        if (scan->full && size >= s->segment_bytes) return SEGMENT_FULL;

        bool overtaken = number < c->needed || scan_finds_witness(scan, scan->start + scan->offset) ||
                         is_begun(s, number + 1);
        if (size < 0) survey_cannot_read(s, number, (int)size, &c->gap);
        if (size < 0 || !survey_check_size(s, number, &c->gap) ||
            !survey_check_format(s, number, s->bytes + scan->offset, &c->gap))
            return SEGMENT_GAP;
        if (!overtaken) return SEGMENT_TAIL;
        survey_damaged(s, number, scan->offset, &c->gap);
        if (scan->offset == overtaken_at) return SEGMENT_GAP;
    }
}

static bool is_whole(const struct copy *c) { return c->t.trim / c->t.source.segment_bytes >= c->whole_from; }

static bool fail_for_gap(const struct copy *c, struct error *error) {
    *error = c->gap;
    return false;
}

/* Moves *number to the next segment that exists. */
static bool skip_gap(struct copy *c, uint64_t *number, struct error *error) {
    if (!find_needed(c, error)) return false;
    if (c->needed <= *number) return fail_for_gap(c, error);
    const uint64_t *next = c->t.source.files[FILE_SEGMENT].numbers;
    const uint64_t *last = next + c->t.source.files[FILE_SEGMENT].count - 1;
    while (next < last && *next <= *number) next++;
    *number = c->whole_from = MAX(*next, *number + 1);
    return true;
}

static bool copy_segments(struct copy *c, const struct journal_backup *backup, struct error *error) {
    struct transcript *t = &c->t;
    uint64_t size = t->source.segment_bytes, number = t->source.files[FILE_SEGMENT].numbers[0], done = 0;
    c->whole_from = number;
    survey_cannot_read(&t->source, number - 1, -ENOENT, &c->gap);
    for (;;) {
        struct scan scan;
        struct error earlier_gap = c->gap;
        enum outcome outcome = read_segment(c, number, &scan);
        if (outcome == SEGMENT_GAP) {
            if (!skip_gap(c, &number, error)) return false;
            continue;
        }
        c->gap = earlier_gap;
        if (scan.offset) {
            if (number > c->whole_from && scan.chain.before != t->chain)
                return survey_out_of_chain(&t->source, number, error);
            t->trim = scan.trim;
            t->chain = scan.chain.after;
        }
        t->position = scan.start + (scan.full ? size : scan.offset);
        if (outcome == SEGMENT_FULL && !transcript_write(t, number, scan.offset, error)) return false;
        done += size;
        if (backup->progress)
            backup->progress(backup->context, done, done + (MAX(c->needed, number) - number) * size);
        if (outcome == SEGMENT_TAIL) return is_whole(c) || fail_for_gap(c, error);
        /* One further, since a full segment must have a successor. */
        if (number++ > c->needed && is_whole(c)) return true;
    }
}

static bool remove_trimmed(struct transcript *t, struct error *error) {
    struct survey written = {t->to};
    bool listed = survey_list_files(&written, error);
    const struct number_list *segments = &written.files[FILE_SEGMENT];
    for (size_t i = 0; i < segments->count && segments->numbers[i] < t->trim / t->source.segment_bytes; i++)
        file_remove(t->to, file_name(FILE_SEGMENT, segments->numbers[i]));
    survey_free(&written);
    return listed;
}

bool journal_back_up(const struct journal_backup *backup, struct error *error) {
    struct copy c = {transcript_begin(backup->from, backup->to, backup->segment_bytes)};
    bool copied = find_needed(&c, error) && copy_segments(&c, backup, error) && transcript_end(&c.t, error) &&
                  remove_trimmed(&c.t, error);
    transcript_free(&c.t);
    return copied;
}
