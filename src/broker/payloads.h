/* Getting at messages' content: noted under the lock, then read and decrypted outside it. */
#pragma once

#include "broker/internal.h"

/* What the lock's holder notes about a message for the thread that will deliver it. */
struct taken {
    struct journal_hold hold;
    uint64_t sequence, stamp, group;
    uint32_t payload_len;
    int64_t received_ms;
    struct history before; /* for putting it back */
    char *bytes;           /* where it is read, if it is not cached, and decrypted */
    size_t read_len;       /* what is still to be read from here on, which may cover the next messages too */
    int read_error;
};

/* These two are for the lock's holder. The caller releases the hold. */
struct taken hold_message(struct broker *b, const struct message *m);
struct delivery describe_delivery(const struct message *m); /* without content or handle */

/* Gives each its room, and has neighbours in the journal share a read. */
void plan_reads(const struct broker *b, struct arena *a, struct taken *taken, size_t count);
/* False if some must wait for the device. */
bool read_payloads(const struct broker *b, struct taken *taken, size_t count, bool may_block);
/* The content, decrypted in its room; absent if it could not be read or is damaged. */
struct slice open_taken(const struct broker *b, const struct taken *taken);
/* Blocks. All of the above for one message, whose content it appends to `out`. Releases the hold. */
MUST_USE bool read_taken(const struct broker *b, struct taken *taken, struct buffer *out);
