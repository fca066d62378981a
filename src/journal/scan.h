/* Finds the frames and records in one segment's bytes. Does no I/O, and trusts nothing that it reads. */
#pragma once

#include "journal/frame.h"

/* The checksums that tie a run of frames to its neighbours. */
struct chain_ends {
    uint32_t before, after;
};

struct scan {
    /* Set by the caller, with the rest zeroes. */
    struct slice bytes; /* the whole segment */
    uint64_t start;     /* its first position */

    size_t offset; /* just past the good frames */
    struct chain_ends chain;
    uint64_t trim; /* as the latest good frame has it */
    bool full;     /* that frame is the segment's last */
};

/* Moves past the next frame, if it is whole, belongs here and follows the one before. */
bool scan_next(struct scan *scan, struct slice *records);
/* Moves past all good frames, giving their records to the sink if there is one. False if the sink stops it.
 */
MUST_USE bool scan_all(struct scan *scan, const struct record_sink *sink, struct error *error);
/* True if a header at or past the scan's offset says that the frame at `position` had been synced. */
bool scan_finds_witness(const struct scan *scan, uint64_t position);
