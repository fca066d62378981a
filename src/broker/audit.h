/* For a broker that was just opened, and has no runner and no other user: finds what can no longer be read.
 */
#pragma once

#include "broker/catalog.h"

struct audit {
    /* Removes each unreadable message. Otherwise nothing is written. */
    bool remove;
    /* `place` is the file and the offset. */
    void (*unreadable)(struct audit *, const struct document *queue, struct slice message_id,
                       const char *place);

    /* The result. */
    uint64_t queues, readable_messages, unreadable_messages;
};

/* Reads and authenticates the payload of every message. False only if the journal cannot be written. */
MUST_USE bool broker_audit(struct broker *b, struct audit *audit, struct error *error);

/* Gives a new queue to one set of SQS messages whose queue is unknown: deleted, purged, or lost with a
 * damaged record. Leaves *name absent when there are no more. */
MUST_USE bool broker_adopt_orphans(struct broker *b, struct arena *a, struct slice *name,
                                   struct error *error);
