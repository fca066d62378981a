/* For a broker that was just opened, and has no runner and no other user: finds what can no longer be read.
 */
#pragma once

#include "broker/catalog.h"

struct audit {
    /* Removes each unreadable message and blob. Otherwise nothing is written. */
    bool remove;
    /* `what` names a message and its queue, or describes a blob. `place` is the file and the offset. */
    void (*unreadable)(struct audit *, struct slice what, const char *place);

    /* The result. */
    uint64_t queues, readable_messages, unreadable_messages, unreadable_blobs;
};

/* Reads and authenticates every message and every blob. False only if the journal cannot be written. */
MUST_USE bool broker_audit(struct broker *b, struct audit *audit, struct error *error);

/* Gives a new queue to one set of SQS messages whose queue is unknown: deleted, purged, or lost with a
 * damaged record. Leaves *name absent when there are no more. */
MUST_USE bool broker_adopt_orphans(struct broker *b, struct arena *a, struct slice *name,
                                   struct error *error);
