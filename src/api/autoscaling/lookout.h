/* A group's view of the queue that it follows, which may be on another shard. For the services' loop. */
#pragma once

#include "api/action.h"
#include "broker/backlog.h"

/* To begin with, set the first three and leave the rest zeroes. */
struct lookout {
    struct api *api;
    const struct surroundings *surroundings;
    void (*on_news)(struct lookout *); /* on any thread, perhaps under the broker's lock */

    struct backlog_watch watch;

    /* For a queue elsewhere. */
    uint32_t shard;
    struct backlog latest;
    bool is_known;
    bool is_calling, is_waiting, is_dropped;
    struct arena arena;
    struct call call;
};

/* Ends the wait for a message, and turns to a queue, or to none. The name is borrowed. */
void lookout_turn_to(struct lookout *l, struct slice queue);
/* False while its shard has not answered. Another shard's answer is as old as the last lookout_prepare. */
MUST_USE bool lookout_read(struct lookout *l, struct backlog *backlog);
/* For a reading that will follow shortly. There is news if the last one failed and this one will not. */
void lookout_prepare(struct lookout *l);
/* There is news as soon as the queue has a message to deliver, or its shard cannot say. */
void lookout_await_message(struct lookout *l);
/* Once turned to no queue, it may be freed unless it is busy. There is news when it no longer is. */
static inline bool lookout_is_busy(const struct lookout *l) { return l->is_calling; }

/* On the queue's shard. */
bool scaling_get_backlog(struct request *r);
