/* A broker with its API and gateway. A single server has one, and a cluster's node one for each shard. They
 * come and go with the shard, and under --memory with each reset. */
#pragma once

#include "api/gateway.h"
#include "cli/config/config.h"
#include "cli/server.h"
#include "cluster/router.h"

/* What the hosts of a server have in common. It outlasts them. */
struct premises {
    struct server_settings settings;
    struct server_facts facts;
    struct manifest manifest;
    struct loop **loops; /* those that serve requests, and after them the services' */
    size_t loop_count;   /* of the former */
    struct surroundings surroundings;
    const struct code_policy *code;
    struct resetter *resetter; /* under --memory */
    atomic_bool has_started;

    /* Only in a cluster. */
    struct router *router;
    struct cluster_view *cluster_view;
    void (*node_failed)(struct premises *, const struct error *error);
};

/* To begin with, set the first three. */
struct host {
    struct premises *premises;
    struct sharding sharding;
    struct seat_host seat; /* its `disk` is NULL under --memory */

    struct arena config_arena;
    const struct config *config; /* until it is applied */
    struct clock clock;
    struct surroundings surroundings;
    struct broker *broker;
    struct broker_threads *threads;
    atomic_bool serving; /* the loops run from before there is a broker */
};

/* Fills in the functions of host->seat, by which a cluster's node makes the calls below. */
void host_offer_to_seat(struct host *host);

/* These go in order, from a thread that may block. After a failure, skip to host_close. */

/* Optional: so that a faulty file is found before anything else is touched. */
MUST_USE bool host_read_config(struct host *host, struct error *error);
/* Replays the journal. The last two are as in struct broker_options. */
MUST_USE bool host_open(struct host *host, struct replica *replica, int64_t stopped_ms_max,
                        struct error *error);
MUST_USE bool host_start(struct host *host, struct error *error);
/* Logs the outcome. */
void host_reload_config(struct host *host);
/* While the loops run on, and no request is being handled. */
void host_stop(struct host *host);
void host_close(struct host *host);

/* For a loop that has nothing left to do. `may_gather` is whether a sync may wait for more replies to share
 * it. False if it does. */
bool host_flush(struct host *host, bool may_gather);
