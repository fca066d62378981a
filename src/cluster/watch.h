/* What a node knows of the others: who owns the shard, and how far each standby and NATS replica has got. The
 * functions that block are each for one thread, and the rest for any. */
#pragma once

#include "cluster/node.h"

struct watch;

struct watch *watch_new(const struct shard *shard);
void watch_free(struct watch *w);

/* These block. */

/* Asks the stream's leader for the latest lease. */
void watch_owner(struct watch *w);
/* A standby tells where its copy ends, and every node takes in what they have told. */
void watch_report(struct watch *w, uint64_t end);
void watch_take_reports(struct watch *w);
/* Asks after the replicas, and moves the requests to their leader. Returns the stream's bytes, or UINT64_MAX.
 */
uint64_t watch_quorum(struct watch *w);

/* The lease keeps being renewed under this node's URL, by another process. */
bool watch_sees_twin(struct watch *w);
/* Never ROUTE_HERE. */
struct route watch_route(struct watch *w);
/* Adds Nodes, and Quorum once that is known. `end` is the owner's. */
void watch_describe(struct watch *w, struct arena *a, uint64_t end, struct value *out);
