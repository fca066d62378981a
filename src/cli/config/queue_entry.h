/* One entry of `queues:`, turned from what people write into what the API takes. */
#pragma once

#include "cli/config/section.h"

struct queue_entry {
    const struct value *source; /* its key is the queue's name */
    struct value *attributes;   /* text, under the API's spelling; FifoQueue is there for a FIFO queue */
    struct value *tags;
    const struct value *redrive_source, *tags_source;
};

/* Checks the entry's form. Its values are the API's to judge. */
MUST_USE bool queue_entry_read(struct config_pass *pass, const struct value *source,
                               struct queue_entry *entry);
