/* The file that marks a data directory as a cluster node's copy. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

const char *cluster_marker_path(struct arena *a, const char *data_path);

/* Fails if the directory is a node's copy, which a single server would take apart from its cluster. */
MUST_USE bool check_not_in_cluster(struct arena *a, const char *data_path, struct error *error);
/* The same, and also if it holds several shards. */
MUST_USE bool check_suits_single_server(struct arena *a, const char *data_path, struct error *error);
