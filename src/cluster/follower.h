/* Reads a shard's stream into the local copy of its journal, and checks that nothing is missing from it. One
 * thread; everything may block. */
#pragma once

#include "cluster/lease.h"
#include "journal/copy.h"

/* For one who copies a stream and will never own it. Leases are then passed over, so no key is needed. */
struct follower_observer {
    bool (*wants)(struct follower_observer *, uint64_t sequence); /* false ends the step before that entry */
    void (*took_frame)(struct follower_observer *, struct slice frame);
};

/* The fields are for reading. Times are steady ones. */
struct follower {
    const struct shard *shard;
    struct disk *disk;
    struct follower_observer *observer; /* may be NULL */
    uint32_t segment_bytes;             /* as in journal_options */
    struct journal_copy *copy;          /* NULL until a step has found where to go on from */

    uint64_t sequence;  /* of the last entry taken */
    uint64_t end;       /* of the frames up to there. The copy may go further */
    struct lease lease; /* the latest taken; all zeroes if none was */
    int64_t heard_ms;   /* when an entry was last taken */
    int64_t written_ms; /* no earlier than when the last frame was written; 0 if there is none */

    uint64_t whole_to; /* the copy needs no entry before this one */
    int64_t nats_to_steady_ms;
    bool caught_up;
    struct buffer frame; /* whose pieces have come so far */
};

enum follow_result {
    FOLLOW_CAUGHT_UP, /* with the replica that answered; the files are written */
    FOLLOW_BEHIND,
    FOLLOW_TROUBLE, /* that may pass */
    FOLLOW_FATAL,   /* the copy is not of this stream, and has been left as it was */
};

/* Start from {shard, disk}. *error is set for the last two results. */
enum follow_result follower_step(struct follower *f, struct error *error);
/* Lets go of the files. A later step starts again from what they then hold. */
void follower_close(struct follower *f);
