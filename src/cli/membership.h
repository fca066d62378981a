/* Founding a cluster or joining one. The keys and settings that all nodes share are kept with the home
 * shard's stream, whose creation settles them in one step. */
#pragma once

#include "cli/cluster_settings.h"
#include "cli/data_directory.h"
#include "cluster/lease.h"

struct joining {
    const struct cluster_settings *cluster;
    struct data_directory_options directory;
    struct access_key root_key; /* if one was given */
    bool no_auth;
    int64_t max_disk_bytes;
};

struct membership {
    struct shard *shards; /* as many as each one's `count` says */
    const struct data_directory *directory;
    int64_t max_disk_bytes; /* the given one, or less, so that JetStream never fills; 0 for no limit */
    int64_t history_bytes;  /* what JetStream has for metrics and logs, beside that */
};

/* Checks NATS, founds the cluster if nobody has, and opens the data directory as a copy of it. Waits a minute
 * for NATS. The result, its connections and its lock last until `a` is freed. NULL on failure. */
const struct membership *cluster_join(struct arena *a, const struct joining *joining, struct error *error);

/* What can be learnt of a cluster without joining it or having its keys. */
struct cluster_streams {
    struct shard *shards; /* with only their streams, `count` and `seed_end` */
    struct slice manifest;
};

/* The result and its connections last until `a` is freed. */
MUST_USE bool cluster_look_up(struct arena *a, const struct cluster_settings *settings,
                              struct cluster_streams *out, struct error *error);
