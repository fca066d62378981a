/* Delivers to the subscribers that are not queues. Each subscription has a hidden queue and a consumer of its
 * own, so its pending deliveries survive a restart, and a slow endpoint delays no other. */
#pragma once

#include "api/sns/state.h"

/* Both may block. Starting sets sns->pusher. */
void pusher_start(struct sns *sns);
void pusher_stop(struct pusher *pusher);
/* From any thread, after a commit that made or deleted the hidden queue of the subscription of that name. */
void pusher_refresh(struct pusher *pusher, struct slice subscription_name);

/* For a protocol's `attempt`, which runs on the services' loop. */

/* One try at one delivery. All of it lives until push_done. */
struct push {
    struct sns *sns;
    struct arena *arena;
    const struct subscription *subscription;
    struct notification notification; /* with no signature if the subscriber takes the bare message */
    struct delivery_policy policy;    /* the effective one; `attempt` may give it other retries */

    /* The protocol's. If set, `cancel` runs when the server stops, and hastens push_done. */
    void *state;
    void (*cancel)(struct push *);
};

enum push_result {
    PUSH_DELIVERED,
    PUSH_FAILED,  /* retried as the policy says, then dead-lettered */
    PUSH_REFUSED, /* dead-lettered at once */
    PUSH_CANCELLED,
};

/* Ends the try, inside `attempt` or later, within 20 seconds. A failure's reason is whole sentences. */
void push_done(struct push *push, enum push_result result, struct slice reason);

/* Made on first use. */
struct http_client *pusher_http_client(struct pusher *pusher);

/* push_http.c */
void push_over_http(struct push *push);
/* push_lambda.c */
void push_to_function(struct push *push);
