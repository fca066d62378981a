#include "journal/salvage.h"

#include "journal/transcript.h"

struct salvage {
    const struct journal_salvaging *asked;
    struct transcript t;
    uint64_t tail;      /* the last segment that should hold frames */
    uint64_t synced;    /* the highest position that a header says was synced */
    struct buffer runs; /* of struct run: what the current segment still holds, in order */
};

/* The records of one frame. */
struct run {
    uint32_t frame_offset, records_len;
};

/* Copies the header that belongs at `offset`, if there is one that is unharmed or can be mended. */
static bool header_at(const struct salvage *s, uint64_t number, size_t offset, struct frame *frame,
                      bool *mended) {
    const struct survey *source = &s->t.source;
    char header[FRAME_HEADER_BYTES];
    memcpy(header, source->bytes + offset, sizeof header);
    *mended = !frame_header_intact(header);
    if (*mended && !frame_mend_header(header)) return false;
    *frame = frame_load(header);
    return frame->position == number * source->segment_bytes + offset;
}

/* True if the segment has a good frame. One that may have been torn says only that the segment was begun. */
static bool learn_from_headers(struct salvage *s, uint64_t number) {
    const struct survey *source = &s->t.source;
    bool any = false;
    for (size_t offset = 0; offset < source->segment_bytes; offset += DISK_BLOCK) {
        char *header = source->bytes + offset;
        size_t room = source->segment_bytes - offset;
        struct frame frame;
        bool mended;
        if (!header_at(s, number, offset, &frame, &mended) || frame.trim > frame.position) continue;
        bool good = frame_records_intact(header, &frame, room) || frame_mend_records(header, &frame, room);
        if (good) s->t.trim = MAX(s->t.trim, frame.trim);
        s->tail = MAX(s->tail, number + (good && frame.last));
        s->synced = MAX(s->synced, frame.synced);
        any |= good;
    }
    return any;
}

static bool find_ends(struct salvage *s, struct error *error) {
    struct survey *source = &s->t.source;
    const struct number_list *segments = &source->files[FILE_SEGMENT],
                             *summaries = &source->files[FILE_SUMMARY];
    bool found = false;
    for (size_t i = segments->count; i-- > 0 && !found;) {
        transcript_read(&s->t, segments->numbers[i]);
        if (!survey_check_format(source, segments->numbers[i], source->bytes, error)) return false;
        found = learn_from_headers(s, segments->numbers[i]);
    }
    if (!found && segments->count) s->t.trim = MAX(segments->numbers[0] - 1, 1) * source->segment_bytes;
    if (summaries->count) s->tail = MAX(s->tail, summaries->numbers[summaries->count - 1] + 1);
    s->tail = MAX(s->tail, s->t.trim / source->segment_bytes);
    return true;
}

static void add_run(struct salvage *s, size_t frame_offset, uint32_t records_len) {
    struct run run = {(uint32_t)frame_offset, records_len};
    buffer_add(&s->runs, slice_at(&run, sizeof run));
}

static bool restore_head(void *context, const struct journal_record *record, UNUSED struct error *error) {
    struct salvage *s = context;
    size_t offset = record->position % s->t.source.segment_bytes;
    record_put_head(s->t.source.bytes + offset, record->meta, record->payload_len);
    struct run *run = s->runs.len ? (struct run *)(void *)(s->runs.ptr + s->runs.len) - 1 : NULL;
    uint32_t len = (uint32_t)(record->payload_at - record->position) + record->payload_len;
    size_t run_end = run ? run->frame_offset + FRAME_HEADER_BYTES + run->records_len : 0;
    if (run && offset == run_end) {
        run->records_len += len;
        return true;
    }
    if (offset % DISK_BLOCK != FRAME_HEADER_BYTES || offset - FRAME_HEADER_BYTES < run_end) return false;
    add_run(s, offset - FRAME_HEADER_BYTES, len);
    return true;
}

static bool restore_from_summary(struct salvage *s, uint64_t number) {
    struct summary summary;
    if (!survey_load_summary(&s->t.source, number, &summary)) return false;
    s->runs.len = 0;
    return summary_replay(&summary, &(struct record_sink){restore_head, s}, NULL);
}

/* True if there is a good frame at the offset, perhaps after mending. */
static bool take_frame(struct salvage *s, uint64_t number, size_t offset, struct frame *frame) {
    const struct survey *source = &s->t.source;
    char *header = source->bytes + offset;
    size_t room = source->segment_bytes - offset;
    bool mended;
    if (!header_at(s, number, offset, frame, &mended) || frame->version != FRAME_VERSION) return false;
    if (!frame->last) room -= DISK_BLOCK;
    if (!frame_records_intact(header, frame, room)) {
        if (!frame_mend_records(header, frame, room)) return false;
        mended = true;
    }
    if (mended) {
        struct error finding;
        file_error(&finding, source->disk, number, "a bit is flipped in the write at offset %zu", offset);
        s->asked->found(s->asked->context, DAMAGE_MENDED, finding.message);
    }
    if (frame->records_len) add_run(s, offset, frame->records_len);
    return true;
}

/* Collects the good frames, and describes the stretches between them that should have been frames too. */
static void collect_runs(struct salvage *s, uint64_t number, struct buffer *holes) {
    size_t size = s->t.source.segment_bytes, good_to = 0;
    struct frame frame = {0};
    bool full = false;
    for (size_t offset = 0; offset < size && !full;) {
        if (!take_frame(s, number, offset, &frame)) {
            bool was_synced = number < s->tail || number * size + good_to < s->synced;
            if (!was_synced) return; /* the log's end, or a torn write */
            offset += DISK_BLOCK;
            continue;
        }
        if (offset > good_to) buffer_printf(holes, "%s%zu to %zu", holes->len ? ", " : "", good_to, offset);
        good_to = offset += frame_padded_len(frame.records_len);
        full = frame.last;
    }
    if (!full) buffer_printf(holes, "%s%zu to the end", holes->len ? ", " : "", good_to);
}

static bool examine(struct salvage *s, uint64_t number, struct error *error) {
    struct survey *source = &s->t.source;
    int64_t size = transcript_read(&s->t, number);
    if (!survey_check_format(source, number, source->bytes, error)) return false;
    struct buffer holes = {0};
    s->runs.len = 0;
    collect_runs(s, number, &holes);

    struct error finding = {0};
    if (size < 0)
        survey_cannot_read(source, number, (int)size, &finding);
    else if (survey_check_size(source, number, &finding) && holes.len)
        file_error(&finding, source->disk, number, "damaged from offset %.*s",
                   SLICE_ARG(buffer_slice(&holes)));
    if (finding.kind) {
        enum damage_outcome outcome = restore_from_summary(s, number) ? DAMAGE_PAYLOADS : DAMAGE_RECORDS;
        s->asked->found(s->asked->context, outcome, finding.message);
    }
    buffer_free(&holes);
    return true;
}

/* Empty frames take the place of what is lost. */
static bool rewrite(struct salvage *s, uint64_t number, struct error *error) {
    struct transcript *t = &s->t;
    size_t size = t->source.segment_bytes, len = 0;
    t->position = number * size;
    for (size_t at = 0; at < s->runs.len; at += sizeof(struct run)) {
        struct run run;
        memcpy(&run, s->runs.ptr + at, sizeof run);
        while (t->position % size < run.frame_offset) transcript_add_frame(t, 0, false);
        len = run.frame_offset + frame_padded_len(run.records_len);
        transcript_add_frame(t, run.records_len, len == size);
    }
    if (len < size) transcript_add_frame(t, 0, true);
    return transcript_write(t, number, MIN(len + DISK_BLOCK, size), error);
}

bool journal_salvage(const struct journal_salvaging *salvaging, struct error *error) {
    struct salvage s = {salvaging,
                        transcript_begin(salvaging->from, salvaging->to, salvaging->segment_bytes)};
    bool ok = survey_list_files(&s.t.source, error) && find_ends(&s, error);
    for (uint64_t number = s.t.trim / s.t.source.segment_bytes; ok && number <= s.tail; number++)
        ok = examine(&s, number, error) && (!salvaging->to || rewrite(&s, number, error));
    ok = ok && (!salvaging->to || transcript_end(&s.t, error));
    buffer_free(&s.runs);
    transcript_free(&s.t);
    return ok;
}
