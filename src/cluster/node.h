/* One node's part in a cluster. It follows the stream, takes the shard over when its owner is gone, and knows
 * at any moment where a request should go. docs/cluster.md has the rules. */
#pragma once

#include <stdatomic.h>

#include "cluster/lease.h"
#include "journal/disk.h"
#include "journal/replica.h"

/* The server that runs on a node while it is the owner. Called on the node's thread, in this order, and again
 * at each takeover. After a failure, only `close` follows. */
struct node_host {
    bool (*replay)(struct node_host *, struct replica *, int64_t stopped_ms_max, struct error *error);
    bool (*start)(struct node_host *, struct error *error);
    /* These two come in either order. */
    void (*end_children)(struct node_host *); /* during a handover, their requests are still served */
    void (*end_waits)(struct node_host *);    /* no more requests will come */
    void (*checkpoint)(struct node_host *);   /* only before a handover */
    void (*close)(struct node_host *);        /* every request has its reply, and the replica refuses all */
    /* The node has stopped for good. */
    void (*failed)(struct node_host *, const struct error *error);
};

struct node;

/* All three are borrowed. `disk` is the journal's directory. */
struct node *node_new(const struct shard *shard, struct disk *disk, struct node_host *host);
void node_start(struct node *node);
/* Hands the shard over if it has it. Blocks. Routes stay current until node_free. */
void node_stop(struct node *node);
void node_free(struct node *node);

/* The rest is for any thread, and does not block. */

/* If the host can take a request now, keeps it from closing until one is taken from the result. Else NULL. */
_Atomic size_t *node_admit(struct node *node);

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
    bool given_up; /* it has been silent for so long that it will answer nothing */
};

/* A request would now be served, here or elsewhere. */
bool node_is_ready(struct node *node);
struct route node_route(struct node *node);
/* Adds the owner, the nodes' lag and the stream's quorum to an object. For the owner. */
void node_describe(struct node *node, struct arena *a, struct value *out);
