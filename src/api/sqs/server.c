/* The actions on the server as a whole. */
#include "api/sqs/handlers.h"

bool sqs_describe_cluster(struct request *r) {
    struct cluster_view *cluster = r->server->cluster;
    value_add_bool(r->arena, r->output, "Clustered", cluster != NULL);
    if (cluster) cluster->describe(cluster, r->arena, r->output);
    return true;
}

bool sqs_reset_server(struct request *r) {
    struct resetter *resetter = r->server->resetter;
    if (r->call->caller.kind != IDENTITY_ROOT)
        return refuse(r->error, &ERROR_ACCESS_DENIED, "Only root may reset the server.");
    if (!resetter)
        return refuse(r->error, &ERROR_INVALID_PARAMETER,
                      "Only a server that was started with --memory can be reset.");
    resetter->reset(resetter);
    return true;
}
