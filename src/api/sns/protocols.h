/* The kinds of subscriber. To add one, add a row to protocols.c. */
#pragma once

#include "api/action.h"

struct push;

struct subscription_protocol {
    const char *name;
    /* NULL for one that Amazon has and Sluice does not. Fails with refuse_parameter. */
    bool (*check_endpoint)(const struct subscription_protocol *, struct arena *, struct slice endpoint,
                           struct error *);
    /* NULL if the publish itself delivers, into a queue. Otherwise the notification waits in the
     * subscription's hidden queue, and this is called for each try, as pusher.h says. */
    void (*attempt)(struct push *);
    bool must_confirm, may_be_raw, takes_large_messages;
};

/* NULL if Amazon has none of that name. */
const struct subscription_protocol *protocol_named(struct slice name);

/* The queue's name in an SQS ARN; absent if it is not one. */
struct slice queue_name_in(struct slice arn);
