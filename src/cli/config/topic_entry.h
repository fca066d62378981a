/* One entry of `topics:`, turned from what people write into what the API takes. */
#pragma once

#include "cli/config/section.h"

struct subscription_entry {
    const struct value *source, *redrive_source;
    struct slice protocol, endpoint;
    struct slice queue, dead_letter_queue; /* the names of those whose consent it needs; each may be absent */
    struct value *attributes;
};

struct topic_entry {
    const struct value *source; /* its key is the topic's name */
    struct slice arn;
    struct value *attributes, *tags;
    const struct value *tags_source;
    struct subscription_entry *subscriptions;
    size_t subscription_count;
};

/* Checks the entry's form. Its values are the API's to judge. */
MUST_USE bool topic_entry_read(struct config_pass *pass, const struct value *source,
                               struct topic_entry *entry);
