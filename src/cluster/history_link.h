/* Carries a mirror's questions and answers between the nodes, sealed, as plain NATS messages. JetStream
 * stores none of it, and it has connections of its own, so that no append waits behind it. */
#pragma once

#include "cluster/node.h"

/* All borrowed. */
struct history_link_options {
    struct node *node; /* it keeps a copy for as long as that follows the home shard */
    const struct nats_options *nats;
    const char *data_path;
};

/* Returns the node's mirror, for monitor_start. It runs until `a` is freed. */
struct mirror *history_link_start(struct arena *a, const struct history_link_options *options);
