/* Sending, receiving and settling messages. The broker encrypts a message's content and never looks inside
 * it. A queue is named by its document; a stale one still means the same queue, under its current settings.
 */
#pragma once

#include "base/budget.h"
#include "base/encoding.h"
#include "base/identity.h"
#include "broker/queue_settings.h"

enum { BATCH_MAX = 10, CONTENT_BYTES_MAX = 2 * MIB, USE_QUEUE_SETTING = -1, VISIBILITY_S_MAX = 43200 };

enum broker_status {
    BROKER_OK,
    BROKER_NO_QUEUE,    /* deleted since its document was read */
    BROKER_DISK_FULL,   /* worth retrying */
    BROKER_UNREADABLE,  /* a stored message is damaged; the log names the file */
    BROKER_RECHECK,     /* a long poll's queue or its caller's rights changed: check the request anew */
    BROKER_OVER_BUDGET, /* a receive took nothing: await its budget, then try again */
    BROKER_ATTEMPT_SPOILED,
    BROKER_RECEIPT_MALFORMED,
    BROKER_RECEIPT_OF_OTHER_QUEUE,
    BROKER_RECEIPT_EXPIRED, /* FIFO only */
    BROKER_MESSAGE_GONE,    /* never from a delete, which succeeds */
    BROKER_PAST_VISIBILITY_CAP,
};

/* The MessageId that goes with a send's `sequence` or a delivery's `identity`. */
struct slice broker_message_id(const struct broker *b, struct arena *a, uint64_t identity);
/* The other way. False for an id that this broker did not make. */
bool broker_message_identity(const struct broker *b, struct slice id, uint64_t *identity);

/* What a dead letter or a redriven message brings along from another shard. Zeroes where it has none. */
struct past {
    uint64_t identity;
    int64_t age_ms, first_received_wall_ms, redriven_wall_ms;
    uint32_t receive_count;
    struct slice source;
};

struct send {
    const struct document *queue;
    struct slice content;          /* neighbours with the very same slice share one stored copy */
    struct slice group;            /* may be absent on a standard queue */
    struct slice deduplication_id; /* FIFO only */
    int delay_s;                   /* or USE_QUEUE_SETTING, which FIFO queues always do */
    uint64_t sequence;             /* result: grows with each message; for a duplicate, the original's */
    /* Tells apart messages that share their content: unless it is 0, readers find it in place of the
     * content's last VARIANT_WIDTH bytes. It stays with the message wherever that moves. */
    uint16_t variant;
    uint32_t size;           /* the message's bytes as metrics count them, if not the content's */
    const struct past *past; /* if set, this is a move: it is not delayed, nor counted as sent */
    bool duplicate;          /* result: nothing was enqueued */
};

/* A send with no queue is a gate, by which a FIFO topic deduplicates. It is given a `sequence` from
 * catalog_new_id and a `deduplication_id` of any length, which all gates share. If that id was seen inside
 * the window, the gate gets the first one's sequence, and the sends up to the next gate are duplicates too.
 */

enum { VARIANTS = 1 << 14, VARIANT_WIDTH = 2 };

/* Whether one broker_send can take them all. It always can a batch for one queue. */
bool broker_send_fits(const struct broker *b, const struct send *sends, size_t count);

/* Enqueues in order, all or none, across a crash too. `scratch` takes the encrypted copies. */
MUST_USE enum broker_status broker_send(struct broker *b, struct arena *scratch, struct send *sends,
                                        size_t count);

/* All of it lives in the receive's arena. */
struct delivery {
    struct slice content, receipt_handle;
    uint64_t sequence, identity;
    uint32_t receive_count;
    int64_t first_received_wall_ms;
    int64_t redriven_wall_ms;        /* when a move task made it a new message; 0 if none has */
    struct slice dead_letter_source; /* a queue's name, or absent */
};

struct receive {
    const struct document *queue;
    int max;                       /* 1 to BATCH_MAX */
    int visibility_s;              /* or USE_QUEUE_SETTING */
    int64_t wait_until_ms;         /* by broker_now_ms; 0 for a short poll */
    struct slice attempt_id;       /* FIFO only; may be absent */
    uint64_t catalog_version;      /* read before the caller's rights were checked */
    const struct identity *caller; /* whose rights they were; may be NULL */
    struct budget *budget;         /* pays for the deliveries while the arena lives; may be NULL */
    size_t bytes_max; /* unless 0, no message after the first takes their stored size past this */
    struct arena *arena;
    struct executor *executor;
    void (*done)(struct receive *); /* runs once on the executor's thread, perhaps inside broker_receive */

    /* The result. */
    enum broker_status status;
    struct delivery *deliveries;
    size_t count;
    uint64_t position; /* what the reply must await */

    struct poll *in_progress; /* the broker's */
};

/* On the executor's thread. */
void broker_receive(struct broker *b, struct receive *receive);
/* On the same thread, before or after `done`, while the arena lives: the caller has left. A parked poll ends
 * with no messages. True if a long poll's messages were put back as they were, so that they must not be sent.
 * `done` still runs, once. */
MUST_USE bool broker_abandon_receive(struct broker *b, struct receive *receive);
/* After a commit that may have taken rights away: ends with BROKER_RECHECK the parked polls of the users and
 * sessions that it concerns, or of all if that is NULL. It is asked under the broker's lock. */
typedef bool caller_test(const struct identity *caller, const void *context);
void broker_recheck_polls(struct broker *b, caller_test *concerns, const void *context);

/* One entry of a delete or of a change of visibility. */
struct settlement {
    struct slice receipt_handle;
    int visibility_s;          /* for broker_change_visibility */
    enum broker_status status; /* result */
};

/* Up to BATCH_MAX entries, in order. Unless these return BROKER_OK, no entry was tried. */
MUST_USE enum broker_status broker_delete(struct broker *b, const struct document *queue,
                                          struct settlement *entries, size_t count);
MUST_USE enum broker_status broker_change_visibility(struct broker *b, const struct document *queue,
                                                     struct settlement *entries, size_t count);

/* Since the server started. */
struct queue_traffic {
    uint64_t sent, sent_bytes, duplicates, received, empty_receives, deleted, expired, dead_lettered;
};

struct queue_stats {
    uint64_t available, in_flight, delayed;
    int64_t oldest_age_ms; /* 0 when empty */
    struct queue_traffic traffic;
    int64_t since_receive_ms; /* 0 while a long poll waits; -1 if none has asked since the start */
};

/* Exact, and cheap at any depth. */
MUST_USE enum broker_status broker_queue_stats(struct broker *b, const struct document *queue,
                                               struct queue_stats *stats);
