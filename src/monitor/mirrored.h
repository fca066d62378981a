/* One file of history, as a mirror has it, and what two nodes say to each other about it.
 *
 * A follower asks for the changes since its mark. If the owner's trail does not lead from there, the owner
 * sends its whole file instead. But an owner may have lost its disk or been away, so if the follower has
 * recorded clearly more, the whole file goes the other way. */
#pragma once

#include "base/clock.h"
#include "monitor/download.h"
#include "monitor/trail.h"

enum note_kind {
    NOTE_NOTHING,
    NOTE_WANT_CHANGES, /* since `lineage`, less `offset` bytes if the trail is still `source` */
    NOTE_CHANGES,      /* of the trail `source`, from `offset` */
    NOTE_WANT_PIECE,   /* of the snapshot `source`, or of a new one if that is 0, from `offset` */
    NOTE_PIECE,        /* the same, of a snapshot whose file is `file_size` long */
};

struct note {
    enum note_kind kind;
    bool more;   /* than these changes, or this piece */
    bool astray; /* as the asker's struct mirrored has it */
    uint64_t asker, source;
    int64_t offset, file_size;
    struct lineage lineage;
    struct slice bytes;
};

enum { FOLLOWERS_MAX = 16 };

/* To begin with, set the first two and leave the rest zeroes. For one thread at a time. */
struct mirrored {
    struct database *db;
    const struct clock *clock;

    struct download download;
    int64_t downloaded_ms, resting_until_ms;
    bool complained;
    bool replaced; /* set by each download that ends well */
    int64_t snapshot_read_ms;

    uint64_t trail_id;        /* an owner's own, or the one that a follower last heard of */
    struct buffer unfinished; /* the start of a transaction that a follower has yet to get the rest of */
    bool astray;              /* the changes did not fit, so it needs the whole file */

    /* An owner's. */
    struct database_observer observer;
    struct trail trail;
    int64_t written_ms;
    bool began_empty;
    struct follower_seen {
        uint64_t id, sent_count;
        int64_t heard_ms;
    } followers[FOLLOWERS_MAX];
};

/* From now on its changes are recorded. */
void mirrored_own(struct mirrored *f);
/* Closes the database, and leaves `f` as it was to begin with. */
void mirrored_close(struct mirrored *f);

/* How a follower begins. */
struct note mirrored_open_talk(struct mirrored *f);
/* What to say to that, on either side. The result's bytes are in `room`. */
struct note mirrored_reply(struct mirrored *f, const struct note *heard, size_t piece_bytes,
                           struct buffer *room);

/* Every follower that is about has been sent the first `count` transactions of the trail. */
bool mirrored_has_sent(const struct mirrored *f, uint64_t count);
