/* Joining a cluster, after founding it if nobody has. */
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
