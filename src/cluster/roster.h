/* The nodes, as they report themselves to each other over NATS. Reports may be lost, and promise nothing. */
#pragma once

#include "cluster/placement.h"

enum { NODES_MAX = 256 };

struct roster;

/* Borrows the home shard, for its connection and its key. */
struct roster *roster_new(const struct shard *home);
void roster_free(struct roster *r);

/* For one thread; may block. Tells the others of this node if it has changed or a beat has passed, and takes
 * in what they have told. */
void roster_exchange(struct roster *r, const struct member *self);

/* On any thread. This node, then those that have been heard from within that time, in the arena. */
struct member *roster_list(struct roster *r, struct arena *a, int64_t within_ms, size_t *count);
