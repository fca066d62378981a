#include "journal/survey.h"

#include <errno.h>
#include <inttypes.h>

static void note_file(void *context, const char *name) {
    struct survey *s = context;
    enum file_kind kind;
    uint64_t number;
    if (!file_name_parse(name, &kind, &number)) return;
    struct number_list *list = &s->files[kind];
    if (powerof2(list->count))
        list->numbers = reallocate(list->numbers, (2 * list->count + 1) * sizeof number);
    list->numbers[list->count++] = number;
}

bool survey_list_files(struct survey *s, struct error *error) {
    for (size_t kind = 0; kind < FILE_KINDS; kind++) s->files[kind].count = 0;
    int rc = s->disk->list(s->disk, note_file, s);
    if (rc < 0) return refuse(error, &ERROR_INTERNAL, "%s: cannot list: %s", s->disk->path, strerror(-rc));
    for (struct number_list *list = s->files; list < s->files + FILE_KINDS; list++) {
        if (list->count) qsort(list->numbers, list->count, sizeof *list->numbers, compare_uint64);
    }
    return true;
}

void survey_free(struct survey *s) {
    for (size_t kind = 0; kind < FILE_KINDS; kind++) free(s->files[kind].numbers);
    buffer_free(&s->summary);
}

bool survey_cannot_read(const struct survey *s, uint64_t number, int rc, struct error *error) {
    if (rc == -ENOENT) return file_refuse(error, s->disk, number, "the segment is missing");
    return file_refuse(error, s->disk, number, "cannot read: %s", strerror(-rc));
}

bool survey_damaged(const struct survey *s, uint64_t number, size_t offset, struct error *error) {
    return file_refuse(error, s->disk, number, "damaged at offset %zu, in data that had been synced", offset);
}

bool survey_check_size(const struct survey *s, uint64_t number, struct error *error) {
    int64_t size = file_size(s->disk, file_name(FILE_SEGMENT, number));
    if (size < 0) return survey_cannot_read(s, number, (int)size, error);
    if (size >= s->segment_bytes) return true;
    return file_refuse(error, s->disk, number, "the segment is cut short: %" PRId64 " of %" PRIu32 " bytes",
                       size, s->segment_bytes);
}

bool survey_check_format(const struct survey *s, uint64_t number, const char *header, struct error *error) {
    if (!frame_header_intact(header)) return true;
    struct frame frame = frame_load(header);
    if (frame.version > FRAME_VERSION) {
        return file_refuse(error, s->disk, number,
                           "written in format %" PRIu32 " by a newer Sluice; this one reads format %d",
                           frame.version, FRAME_VERSION);
    }
    if (frame.segment_bytes == s->segment_bytes) return true;
    return file_refuse(error, s->disk, number, "written with segments of %" PRIu32 " bytes, not %" PRIu32,
                       frame.segment_bytes, s->segment_bytes);
}

static struct scan fresh_scan(const struct survey *s, uint64_t number) {
    return (struct scan){slice_at(s->bytes, s->segment_bytes), number * s->segment_bytes};
}

static bool read_segment(struct survey *s, uint64_t number, struct error *error) {
    if (!survey_check_size(s, number, error)) return false;
    int rc = file_load(s->disk, file_name(FILE_SEGMENT, number), s->bytes, s->segment_bytes);
    return rc == 0 || survey_cannot_read(s, number, rc, error);
}

/* Reads a segment and moves the scan past its good frames. */
static bool scan_segment(struct survey *s, uint64_t number, const struct record_sink *sink, struct scan *scan,
                         struct error *error) {
    *scan = fresh_scan(s, number);
    return read_segment(s, number, error) && scan_all(scan, sink, error) &&
           (scan->full || survey_check_format(s, number, s->bytes + scan->offset, error));
}

/* Whether the file's first block was written for this number, and not in an earlier life or never. */
static bool check_begun(struct survey *s, uint64_t number, bool *begun, struct error *error) {
    char header[FRAME_HEADER_BYTES] = {0};
    int rc = file_load(s->disk, file_name(FILE_SEGMENT, number), header, sizeof header);
    if (rc < 0 && rc != -ENODATA) return survey_cannot_read(s, number, rc, error);
    *begun = frame_header_intact(header) && frame_load(header).position == number * s->segment_bytes;
    return survey_check_format(s, number, header, error);
}

/* A segment is begun only once the one before is durable, so the highest that is begun holds the tail or
 * precedes it, and a bad frame in any earlier one is damage. */
static bool find_tail(struct survey *s, struct error *error) {
    const struct number_list *segments = &s->files[FILE_SEGMENT];
    uint64_t highest_begun = 0;
    for (size_t i = segments->count; i-- > 0;) {
        uint64_t number = segments->numbers[i];
        bool begun = false;
        struct scan scan;
        if (!check_begun(s, number, &begun, error)) return false;
        if (!begun) continue;
        if (!scan_segment(s, number, NULL, &scan, error)) return false;
        highest_begun = MAX(highest_begun, number);
        if (scan.offset == 0) continue;
        s->kept = scan.trim / s->segment_bytes;
        s->tail = MAX(number + scan.full, highest_begun);
        s->tail_offset = s->tail == number ? scan.offset : 0;
        return true;
    }
    /* With no good frame at all, only a log that never had one is whole. */
    uint64_t lowest = segments->numbers[0];
    s->kept = 1;
    s->tail = MAX(highest_begun, 1);
    return lowest == 1 ||
           file_refuse(error, s->disk, lowest, "damaged at its start, or the segment before it is missing");
}

static bool check_no_witness_in(struct survey *s, uint64_t number, struct error *error) {
    struct scan scan = fresh_scan(s, number);
    return !scan_finds_witness(&scan, s->tail * s->segment_bytes + s->tail_offset) ||
           survey_damaged(s, s->tail, s->tail_offset, error);
}

/* Damage may have taken the end of one segment and the start of the next. */
static bool check_after_tail(struct survey *s, struct error *error) {
    int rc = file_load(s->disk, file_name(FILE_SEGMENT, s->tail + 1), s->bytes, s->segment_bytes);
    if (rc == -ENOENT || rc == -ENODATA) return true;
    return rc == 0 ? check_no_witness_in(s, s->tail + 1, error)
                   : survey_cannot_read(s, s->tail + 1, rc, error);
}

bool survey_find_ends(struct survey *s, struct error *error) {
    if (!survey_list_files(s, error)) return false;
    if (s->files[FILE_SEGMENT].count) {
        return find_tail(s, error) && survey_check_size(s, s->tail, error) && check_after_tail(s, error);
    }
    const struct number_list *summaries = &s->files[FILE_SUMMARY];
    return summaries->count == 0 || survey_cannot_read(s, summaries->numbers[0], -ENOENT, error);
}

static bool follows(const struct survey *s, uint64_t number, struct chain_ends chain) {
    return number == s->kept || chain.before == s->chain;
}

bool survey_out_of_chain(const struct survey *s, uint64_t number, struct error *error) {
    return file_refuse(error, s->disk, number,
                       "does not continue the segment before it: they come from different copies");
}

static bool check_follows(struct survey *s, uint64_t number, struct chain_ends chain, struct error *error) {
    if (!follows(s, number, chain)) return survey_out_of_chain(s, number, error);
    s->chain = chain.after;
    return true;
}

bool survey_load_summary(struct survey *s, uint64_t number, struct summary *summary) {
    struct file_name name = file_name(FILE_SUMMARY, number);
    int64_t size = file_size(s->disk, name);
    if (size <= 0 || (size_t)size > summary_len_max(s->segment_bytes)) return false;
    s->summary.len = 0;
    if (file_load(s->disk, name, buffer_room(&s->summary, (size_t)size), (size_t)size) < 0) return false;
    s->summary.len = (size_t)size;
    return summary_parse(buffer_slice(&s->summary), number * s->segment_bytes, s->segment_bytes, summary);
}

struct measuring_sink {
    const struct record_sink *next;
    size_t summary_len;
};

static bool measure_and_pass_on(void *context, const struct journal_record *record, struct error *error) {
    struct measuring_sink *sink = context;
    sink->summary_len += summary_entry_len(record);
    return sink->next->take(sink->next->context, record, error);
}

bool survey_replay_full(struct survey *s, uint64_t number, const struct record_sink *sink,
                        struct summary_state *state, struct error *error) {
    struct summary summary;
    if (survey_load_summary(s, number, &summary) && follows(s, number, summary.chain)) {
        *state = (struct summary_state){(uint32_t)s->summary.len, true};
        s->chain = summary.chain.after;
        return survey_check_size(s, number, error) && summary_replay(&summary, sink, error);
    }
    struct measuring_sink measuring = {sink};
    struct scan scan;
    if (!scan_segment(s, number, &(struct record_sink){measure_and_pass_on, &measuring}, &scan, error))
        return false;
    *state = (struct summary_state){0, measuring.summary_len < summary_len_max(s->segment_bytes)};
    return scan.full ? check_follows(s, number, scan.chain, error)
                     : survey_damaged(s, number, scan.offset, error);
}

bool survey_replay_tail(struct survey *s, const struct record_sink *sink, struct error *error) {
    struct scan scan;
    if (!scan_segment(s, s->tail, sink, &scan, error)) return false;
    if (scan.offset != s->tail_offset) return survey_damaged(s, s->tail, scan.offset, error);
    return check_no_witness_in(s, s->tail, error) &&
           (scan.offset == 0 || check_follows(s, s->tail, scan.chain, error));
}
