/* A topic's confirmed subscriptions with the queues they lead to, looked up when they change rather than for
 * each publish. */
#pragma once

#include "api/sns/documents.h"

struct route {
    const struct subscription *subscription;
    struct slice queue_name;
    /* Each is NULL if there is none of that name. A pushed subscription's queue is its hidden one. */
    const struct document *queue, *dead_letter_queue;
};

struct routes {
    const struct route *all;
    size_t count;
};

/* As they are now, valid until `holder` is freed. On any thread. */
const struct routes *routes_of(struct broker *b, struct arena *holder, const struct document *topic);
