#include "api/sqs/handlers.h"

bool sqs_describe_cluster(struct request *r) {
    struct cluster_view *cluster = r->server->cluster;
    value_add_bool(r->arena, r->output, "Clustered", cluster != NULL);
    if (cluster) cluster->describe(cluster, r->arena, r->output);
    return true;
}
