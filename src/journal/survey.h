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
