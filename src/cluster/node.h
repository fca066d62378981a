/* One node of a cluster: a seat at each shard, and a thread that tells them what to follow and hand over. */
#pragma once

#include "cluster/seat.h"

struct node;

/* There are shards->count of each. They are borrowed. */
struct node *node_new(const struct shard *shards, struct seat_host *const *hosts);
void node_start(struct node *node);
/* Hands over the shards that it has. Blocks. Routes stay current until node_free. */
void node_stop(struct node *node);
void node_free(struct node *node);

/* The rest is for any thread, and does not block. */

/* For what all shards have in common. */
const struct shard *node_home(const struct node *node);
struct seat *node_seat(const struct node *node, uint32_t shard);
struct seat_host *node_host(const struct node *node, uint32_t shard);
/* A request for any shard would now be served, here or elsewhere. */
bool node_is_ready(const struct node *node);
/* Adds the shards and the nodes to an object. For the home shard's owner. */
void node_describe(struct node *node, struct arena *a, struct value *out);
