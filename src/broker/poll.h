/* A receive in progress. receive.c takes its messages under the lock; delivery.c then reads and decrypts
 * them. */
#pragma once

#include "broker/payloads.h"

struct poll {
    struct broker *broker;
    struct receive *receive;
    struct task task;
    uint64_t attempt_key;
    bool put_back; /* the executor's */

    /* Under the lock while it is parked. */
    struct live_queue *parked_on;
    struct link link;
    uint64_t serial;
    size_t taken_count, taken_bytes;
    /* With the deliveries behind it. Made for the first message, so that a parked poll stays small, and not
     * in the arena, which is another thread's. */
    struct taken *taken;
};

/* Whether what it took is paid from its budget. */
static inline bool is_charged(const struct poll *poll) {
    return poll->receive->budget && poll->taken_bytes > BUDGET_PETTY_BYTES;
}

/* On the poll's executor. Fills in the deliveries, releases the holds and calls `done`, now or after a cold
 * read. */
void deliver(struct poll *poll);
