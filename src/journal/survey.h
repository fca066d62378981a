/* Finds where a directory's log starts and ends, and replays it. Only reads: recover.c acts on what is found.
 */
#pragma once

#include "journal/files.h"
#include "journal/summary.h"

struct number_list {
    uint64_t *numbers; /* ascending */
    size_t count;
};

struct survey {
    /* Set by the caller, with the rest zeroes. */
    struct disk *disk;
    uint32_t segment_bytes;
    char *bytes; /* room for one segment */

    struct number_list files[FILE_KINDS];
    uint64_t kept;      /* the segment at the trim mark */
    uint64_t tail;      /* the segment that the next frame belongs in; 0 in an empty directory */
    size_t tail_offset; /* and where */
    uint32_t chain;     /* the checksum of the latest frame replayed */
    struct buffer summary;
};

/* What replaying a segment showed about its summary. */
struct summary_state {
    uint32_t bytes; /* 0 if there is no good one */
    bool worthwhile;
};

void survey_free(struct survey *survey);
/* Lists the files, and tells a torn tail from damage. */
MUST_USE bool survey_find_ends(struct survey *survey, struct error *error);
/* For each segment from `kept` to before `tail`, in order. */
MUST_USE bool survey_replay_full(struct survey *survey, uint64_t number, const struct record_sink *sink,
                                 struct summary_state *summary, struct error *error);
/* After those. Leaves the tail segment in survey->bytes. */
MUST_USE bool survey_replay_tail(struct survey *survey, const struct record_sink *sink, struct error *error);

/* The parts of that work which a copy and a salvage also need. */

MUST_USE bool survey_list_files(struct survey *survey, struct error *error);
MUST_USE bool survey_check_size(const struct survey *survey, uint64_t number, struct error *error);
/* Refuses only a header that is intact, and of another format. */
MUST_USE bool survey_check_format(const struct survey *survey, uint64_t number, const char *header,
                                  struct error *error);
/* False if the segment has no good one. The result borrows survey->summary. */
MUST_USE bool survey_load_summary(struct survey *survey, uint64_t number, struct summary *summary);
/* These set the error and return false. */
bool survey_cannot_read(const struct survey *survey, uint64_t number, int rc, struct error *error);
bool survey_damaged(const struct survey *survey, uint64_t number, size_t offset, struct error *error);
bool survey_out_of_chain(const struct survey *survey, uint64_t number, struct error *error);
