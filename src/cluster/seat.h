/* A node's place at one shard. It follows the stream if it is told to, takes the shard over when its owner is
 * gone, and knows at any moment where the shard's requests should go. docs/cluster.md has the rules. */
#pragma once

#include <stdatomic.h>

#include "cluster/standby.h"
#include "journal/disk.h"
#include "journal/replica.h"

/* What serves the shard on a node while that is the owner. */
struct seat_host {
    struct disk *disk; /* the journal's directory */

    /* Called on the seat's thread, in this order, and again at each takeover. After a failure, only `close`
     * follows. */
    bool (*replay)(struct seat_host *, struct replica *, int64_t stopped_ms_max, struct error *error);
    bool (*start)(struct seat_host *, struct error *error);
    /* These two come in either order. */
    void (*end_children)(struct seat_host *); /* during a handover, their requests are still served */
    void (*end_waits)(struct seat_host *);    /* no more requests will come */
    void (*checkpoint)(struct seat_host *);   /* only before a handover */
    void (*close)(struct seat_host *);        /* every request has its reply, and the replica refuses all */
    /* The seat has stopped for good. */
    void (*failed)(struct seat_host *, const struct error *error);

    /* Set by `start`. To be read only while the seat admits a request. */
    struct api *api;
    struct gateway *gateway;
    struct couriers *couriers;
};

struct seat;

/* Both are borrowed. */
struct seat *seat_new(const struct shard *shard, struct seat_host *host);
void seat_start(struct seat *seat);
/* Has it hand the shard over if it has it, and follow no more. Routes stay current until seat_free. */
void seat_leave(struct seat *seat);
/* Blocks until it has done that. */
void seat_await_leaving(struct seat *seat);
void seat_free(struct seat *seat);

/* The rest is for any thread, and does not block. */

struct seat_orders {
    bool follow;
    bool is_settled; /* the owner that the seat knows is alive and well, so there is no hurry to ask again */
    bool survey;     /* keep the stream's quorum known, even as a standby */
};

void seat_give_orders(struct seat *seat, struct seat_orders orders);
/* Hands the shard to the node with that `run`, and follows again. */
void seat_yield(struct seat *seat, uint64_t successor);

struct seat_state {
    bool owns, serves, is_yielding, is_caught_up;
    uint64_t end; /* of its journal or its copy; NO_COPY if it keeps none */
};

struct seat_state seat_state(struct seat *seat);
/* If the host can take a request now, keeps it from closing until one is taken from the result. Else NULL. */
_Atomic size_t *seat_admit(struct seat *seat);
struct route seat_route(struct seat *seat);
/* Adds the shard's number, owner and quorum to an object. */
void seat_describe(struct seat *seat, struct arena *a, struct value *out);
