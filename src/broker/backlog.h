/* A queue's work, as whoever sizes its consumers sees it. The queue goes by its name, and may come and go. */
#pragma once

#include "broker/messages.h"

/* All zeroes if there is no such queue. */
struct backlog {
    uint64_t waiting, in_flight; /* poison aside; nothing waits in a paused queue */
    uint64_t poison;             /* messages that have failed three times, waiting or in flight */
    uint64_t lanes;              /* how many consumers could work at once: messages, or FIFO groups */
    int64_t wait_ms;             /* of the oldest that is waiting */
    uint64_t received, deleted;  /* so far */
    int visibility_s;
};

struct backlog broker_backlog(struct broker *b, struct slice queue);

struct backlog_watch {
    struct slice queue;                       /* borrowed */
    void (*on_ready)(struct backlog_watch *); /* on any thread, under the broker's lock */
    struct link link;
    bool is_set;
};

/* Calls on_ready once, as soon as the queue has a message to deliver, perhaps at once. Takes no message, and
 * costs nothing until then. Setting it again does no harm. broker_stop_waiting calls it too. */
void broker_watch_backlog(struct broker *b, struct backlog_watch *watch);
void broker_unwatch_backlog(struct broker *b, struct backlog_watch *watch);
