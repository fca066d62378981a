#include "cli/cluster_marker.h"

#include "cli/data_directory.h"
#include "cli/files.h"

const char *cluster_marker_path(struct arena *a, const char *data_path) {
    return path_join(a, data_path, "cluster");
}

bool check_not_in_cluster(struct arena *a, const char *data_path, struct error *error) {
    const char *marker = cluster_marker_path(a, data_path);
    return path_is_missing(marker) || complain(error,
                                               "%s is a cluster node's copy, and may lack the cluster's "
                                               "latest writes. Start it with --cluster, "
                                               "or remove %s to take it out of the cluster for good.",
                                               data_path, marker);
}

bool check_suits_single_server(struct arena *a, const char *data_path, struct error *error) {
    unsigned shards = data_directory_shards(a, data_path);
    return check_not_in_cluster(a, data_path, error) &&
           (shards <= 1 || !data_directory_exists(a, data_path) ||
            complain(error,
                     "%s holds %u shards, which only a cluster can serve. For a single server, run "
                     "'sluice restore %s --data NEW_DIR'.",
                     data_path, shards, data_path));
}
