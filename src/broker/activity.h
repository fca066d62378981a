/* Which SQS queues have changed, for the one watcher that keeps metrics. Quiet queues cost it nothing. */
#pragma once

#include "broker/messages.h"

enum { ACTIVITY_NAME_SIZE = 81 };

struct queue_activity {
    char name[ACTIVITY_NAME_SIZE];
    bool deleted;
    uint64_t available, in_flight, delayed, groups_in_flight;
    /* -1 if there is none. As on Amazon, a standard queue's messages that failed three times are left out. */
    int64_t oldest_age_ms;
    struct queue_traffic traffic; /* since its activity was last taken */
    uint32_t smallest, largest;   /* of those sent */
};

/* `on_active` runs under the broker's lock, when a queue becomes active and no other is, and at
 * broker_stop_waiting. To begin with every queue is active. NULL ends the watch. */
void broker_watch_queues(struct broker *b, void (*on_active)(void *), void *context);
size_t broker_active_queues(struct broker *b);
/* Of the queue that has been active longest, which then no longer is. False if none is. */
MUST_USE bool broker_take_activity(struct broker *b, struct queue_activity *activity);
