/* A seat while another node has the shard: it follows the stream if it is needed, and decides when to take
 * over. */
#pragma once

#include <stdatomic.h>

#include "cluster/follower.h"
#include "cluster/owner.h"
#include "cluster/watch.h"

#define NO_COPY UINT64_MAX

/* To begin with, set the first four. The atomic fields are for any thread, and all else is for one. */
struct standby {
    const struct shard *shard;
    struct owner *owner;
    struct watch *watch;
    struct follower follower;
    int64_t complained_ms;

    _Atomic bool told_to_follow, leaving;
    _Atomic bool caught_up;
    _Atomic uint64_t copied_end; /* NO_COPY if it keeps none */
};

/* Blocks until the owner has claimed the shard, where the follower then stands. False when it is leaving, or
 * with *error set if it cannot go on. */
MUST_USE bool standby_await_claim(struct standby *s, struct error *error);
/* The journal that the cluster was founded with is not all in the stream yet. */
bool standby_is_seeding(const struct standby *s);
/* While the follower is closed. */
bool standby_wipe_copy(struct standby *s, struct error *error);
