/* What the broker writes in the journal: outcomes, not requests, so that replay needs no clock and no
 * randomness. docs/storage.md gives the layout and the fields of each kind. */
#pragma once

#include "base/slice.h"

/* Stored numbers: add at the end. */
enum record_kind {
    RECORD_CLOCK = 1,     /* the time of the records that follow, the counter, and whose they are */
    RECORD_MESSAGE,       /* a message and all its state: a send, or a copy carried forward */
    RECORD_VISIBILITY,    /* a receive or a change of visibility */
    RECORD_REMOVE,        /* a delete or an expiry */
    RECORD_MOVE,          /* a message leaves one store and enters another; its payload stays where it is */
    RECORD_DELAY,         /* a FIFO queue's delay changed */
    RECORD_DOCUMENT,      /* a catalog document, or its deletion */
    RECORD_EPOCH,         /* the salt of the key for payloads from a stamp on */
    RECORD_ATTEMPT,       /* what a ReceiveRequestAttemptId returned */
    RECORD_DEDUPLICATION, /* deduplication entries carried forward */
    RECORD_WATERMARK,     /* the last parcel taken from one lane of another shard */
    RECORD_KINDS,
};

/* Name and stored width in bytes, in stored order: add at the end. A field that is 0 takes no space. */
#define RECORD_FIELDS(X)         \
    X(store, 8)                  \
    X(sequence, 8)               \
    X(time_ms, 6)                \
    X(stamp, 8)                  \
    X(fifo, 1)                   \
    X(group, 8)                  \
    X(visible_at_ms, 6)          \
    X(received_ms, 6)            \
    X(receive_count, 4)          \
    X(first_received_wall_ms, 6) \
    X(key, 8)                    \
    X(key_rest, 4)               \
    X(payload_at, 8)             \
    X(payload_len, 4)            \
    X(identity, 8)               \
    X(redriven_wall_ms, 6)       \
    X(from_store, 8)             \
    X(from_sequence, 8)          \
    X(delay_ms, 4)               \
    X(steady_ms, 8)              \
    X(boot_id, 8)                \
    X(wall_ms, 6)                \
    X(window_ms, 6)              \
    X(scheduled, 1)              \
    X(internal, 1)               \
    X(shard, 1)                  \
    X(last_shard, 1)

struct record {
    enum record_kind kind;
#define DECLARE(name, width) uint64_t name;
    RECORD_FIELDS(DECLARE)
#undef DECLARE
    struct slice text; /* the rest of the record */
};

/* The encoding of a record's kind and fields takes less than this. */
enum { RECORD_FIELDS_BYTES_MAX = 160 };

/* `out` has room for RECORD_FIELDS_BYTES_MAX and the text. Returns the length. */
size_t record_encode(const struct record *record, char *out);
/* The text borrows from `bytes`. False for an unknown kind or field, or a cut record. */
MUST_USE bool record_decode(struct slice bytes, struct record *record);
