/* What all of a cluster's nodes must agree on. It is the metadata of the home shard's stream, whose creation
 * settles it in one step. */
#pragma once

#include "cli/cluster_settings.h"
#include "cli/data_directory.h"
#include "cluster/lease.h"

/* As one node was given them. */
struct node_keys {
    struct master_key master;
    struct access_key root_key; /* if there is one */
    bool no_auth;
};

void charter_put_keys(struct arena *a, struct value *charter, const struct manifest *manifest,
                      const struct node_keys *keys);
/* Where each shard's journal ends as the cluster is founded. */
void charter_put_seed_ends(struct arena *a, struct value *charter, const uint64_t *ends, uint32_t count);

/* False for a stream that is not Sluice's. */
bool charter_is_present(const struct value *charter);
struct slice charter_manifest(const struct value *charter); /* encoded */
bool charter_has_data_key(struct arena *a, const struct value *charter, const struct manifest *manifest);
/* The root key, and whether it is asked for. */
bool charter_has_access(struct arena *a, const struct value *charter, const struct manifest *manifest,
                        const struct node_keys *keys);
/* Fills in the other shards from the home one, which has all that they share, and returns their number. They
 * keep any connections they have. */
uint32_t charter_spread_shards(const struct value *charter, struct shard *shards);

/* What can be learnt of a cluster without joining it or having its keys. */
struct cluster_streams {
    struct shard *shards; /* with only their streams, `count` and `seed_end` */
    struct slice manifest;
};

/* The result and its connections last until `a` is freed. */
MUST_USE bool cluster_look_up(struct arena *a, const struct cluster_settings *settings,
                              struct cluster_streams *out, struct error *error);
