/* What a node knows of a shard's stream: who owns it, and how its NATS replicas are. Safe on any thread,
 * unless a function says otherwise. */
#pragma once

#include "cluster/lease.h"

enum route_kind {
    ROUTE_HERE, /* though the host may not be ready */
    ROUTE_ELSEWHERE,
    ROUTE_NO_OWNER,
    ROUTE_NO_QUORUM,
};

struct route {
    enum route_kind kind;
    /* Of the latest owner that is known. */
    uint64_t epoch;
    char url[NODE_URL_MAX + 1];
    int64_t since_wall_ms;
    bool given_up; /* it has been silent for so long that it will answer nothing */
    bool offered;  /* it has released the shard to this node */
};

struct watch;

struct watch *watch_new(const struct shard *shard);
void watch_free(struct watch *w);

/* These block. */

/* Asks the stream's leader for the latest lease. One thread at a time. */
void watch_owner(struct watch *w);
/* Asks after the replicas. Returns the stream's bytes, or UINT64_MAX. */
uint64_t watch_quorum(struct watch *w);
/* Moves the requests to the leader that watch_quorum found. For the thread that reads the stream. */
void watch_prefer_leader(struct watch *w);

/* The lease keeps being renewed under this node's URL, by another process. */
bool watch_sees_twin(struct watch *w);
/* Never ROUTE_HERE. */
struct route watch_route(struct watch *w);
/* Adds Quorum, once that is known. */
void watch_describe(struct watch *w, struct arena *a, struct value *out);
