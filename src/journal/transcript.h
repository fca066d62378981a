/* Reads one directory's segments and writes another's: what a backup and a salvage share. */
#pragma once

#include "journal/scan.h"
#include "journal/survey.h"

struct transcript {
    struct survey source; /* for its disk, its files and its room for a segment */
    struct disk *to;      /* NULL to write nothing */
    /* Where the next frame would go, and what it would say. */
    uint64_t position, trim;
    uint32_t chain;
};

/* A `segment_bytes` of 0 is the usual size. */
struct transcript transcript_begin(struct disk *from, struct disk *to, uint32_t segment_bytes);
void transcript_free(struct transcript *t);

/* Reads a segment into source.bytes, with zeroes for what is not there. Returns its length, or -errno.
 * Avoids the page cache, where a read that races with a server's direct write could leave stale bytes. */
int64_t transcript_read(struct transcript *t, uint64_t number);
/* A scan of source.bytes as that segment. */
struct scan transcript_scan(const struct transcript *t, uint64_t number);

/* Makes a frame of the records that lie in source.bytes at the transcript's position, and moves past it. */
void transcript_add_frame(struct transcript *t, uint32_t records_len, bool last);
/* Writes the first `len` of source.bytes as a whole segment, durably. */
MUST_USE bool transcript_write(struct transcript *t, uint64_t number, size_t len, struct error *error);
/* Writes the segment at the position, which source.bytes holds up to there, as the log's last. An empty frame
 * ends it, so that damage to the one before cannot pass for a torn write. */
MUST_USE bool transcript_end(struct transcript *t, struct error *error);
