/* Every service's actions behind the call interface. */
#pragma once

#include "base/call.h"
#include "base/loop.h"
#include "broker/broker.h"
#include "wire/service_wire.h"

/* For DescribeCluster: adds what the node knows to an object. Safe on any thread. */
struct cluster_view {
    void (*describe)(struct cluster_view *, struct arena *a, struct value *out);
};

/* For ResetServer: asks for the server to be taken back to its config file. Safe on any thread. */
struct resetter {
    void (*reset)(struct resetter *);
};

struct api_options {
    struct broker *broker;
    const char *account, *region;          /* borrowed */
    bool strict;                           /* imitate Amazon's 60-second lock-outs */
    bool no_auth;                          /* evaluate no policy, role or consent */
    bool audit;                            /* log denials and changes */
    const char *root_key_id, *root_secret; /* borrowed */
    struct cluster_view *cluster;          /* borrowed; NULL on a single node */
    struct sharding sharding;              /* the broker's */
    struct resetter *resetter;             /* borrowed; NULL unless nothing is kept on disk */
    const struct code_policy *code;        /* borrowed; see workers/confinement.h */
};

struct api;

struct api *api_new(const struct api_options *options);
void api_free(struct api *api);

/* What the services need to act by themselves: to deliver, run functions and evaluate alarms. All borrowed.
 */
struct surroundings {
    struct loop *loop;                    /* theirs alone; what may block is offloaded */
    struct dispatcher *dispatcher;        /* for their calls */
    const char *data_path;                /* the data directory; NULL when nothing is kept on disk */
    const char *endpoint;                 /* by which this machine's processes reach the server */
    const char *public_endpoint;          /* by which others do, as far as the server knows */
    const struct archive_stores *history; /* where a cluster keeps it; NULL on a single node */
};

/* Both from a thread that may block, while the broker's chores run and no caller's call is under way. An API
 * that is never started, as when a config file is rehearsed, only edits the catalog. After a failed start,
 * stop it. */
MUST_USE bool api_start(struct api *api, const struct surroundings *surroundings, struct error *error);
void api_stop(struct api *api);
/* Optional, before api_stop, while calls are still served: ends what runs in child processes. After
 * broker_stop_waiting, workers are taken to be cut off, and get no grace period. */
void api_drain(struct api *api);

struct dispatcher *api_dispatcher(struct api *api);
/* For monitor/metrics.h and monitor/log_writer.h. */
struct monitor *api_monitor(const struct api *api);
struct identity api_root(const struct api *api);
/* For the server's own calls, which no policy may stop. Never for acting on a user's behalf. */
struct identity api_self(const struct api *api);

/* The services there are; NULL past the last. The first also takes Query requests that name no service. */
const struct service_wire *api_service_wire(size_t index);
