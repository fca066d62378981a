/* For a handler on the home shard that needs something of the others. */
#pragma once

#include "api/action.h"

/* Each shard's part. Lives in the request's arena. */
struct gathered {
    struct call call; /* its `input` is the caller's to set; afterwards it has the shard's result */
    struct gathering *all;
};

/* One for each shard, by its number, with no input. */
struct gathered *gather_prepare(struct request *r);
/* Ends an ACTION_DEFERRED handler. Calls an internal action of the request's service on each shard that has
 * an input, all at once, and then runs `next`, which must end the request. Never inside this call. */
void gather(struct request *r, struct gathered *shards, const char *action,
            void (*next)(struct request *, const struct gathered *shards));
