/* Builds a journal's files from the frames that another machine wrote, so that journal_open can take over
 * from them. Only full segments are synced: what a crash takes from the last one is fetched again. One
 * thread. */
#pragma once

#include "journal/disk.h"

struct journal_copy;

/* Goes on from whatever the directory holds. `segment_bytes` is as in journal_options. NULL on failure. */
struct journal_copy *copy_open(struct disk *disk, uint32_t segment_bytes, struct error *error);
/* Writes nothing. */
void copy_close(struct journal_copy *copy);

/* Where the next frame goes; 0 while there is none, when any frame that starts a segment will do. */
uint64_t copy_end(const struct journal_copy *copy);
/* The number of the last segment that has a frame. Its frames may be added again, and are then compared. */
uint64_t copy_last_segment(const struct journal_copy *copy);

enum copy_result {
    COPY_OK,        /* added, or there already */
    COPY_GAP,       /* frames before it are missing */
    COPY_DIFFERENT, /* it belongs to another history than the copy does */
    COPY_DAMAGED,
    COPY_FAILED, /* the disk did, and *error says how. Close the copy */
};

enum copy_result copy_add(struct journal_copy *copy, struct slice frame, struct error *error);
/* Writes what was added, and removes what it trims. */
MUST_USE bool copy_flush(struct journal_copy *copy, struct error *error);
/* Removes every file. */
MUST_USE bool copy_wipe(struct journal_copy *copy, struct error *error);

/* Passes on, in order, the frames from `position` or the trim mark, whichever is later. */
MUST_USE bool copy_each_frame(struct journal_copy *copy, uint64_t position,
                              bool (*take)(void *context, struct slice frame, struct error *error),
                              void *context, struct error *error);

/* Where a frame lies, in positions and in segment numbers. */
struct frame_place {
    uint64_t position, next; /* `next` is the position of the frame after it */
    uint64_t segment, trim_segment;
};

/* For a frame that a journal wrote, or that copy_add found OK. */
struct frame_place frame_place_of(struct slice frame);
