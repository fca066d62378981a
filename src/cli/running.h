/* How commands find the user's running servers. Each server keeps a file in a private directory in memory,
 * and holds a lock on it, so that one left by a killed server is told apart and removed. */
#pragma once

#include "cli/keys.h"
#include "cluster/nats.h"

struct running_server {
    const char *endpoint, *region;
    const char *data_path; /* NULL under --memory */
    const char *address;   /* the HOST:PORT that picks it; under TLS the endpoint may have another name */
    const char *certificate_path; /* NULL without TLS */
    const char *ca_bundle;        /* the same, if any client can take that file for its authorities */
    struct access_key root_key;
    /* For `sluice backup`. NULL unless it is a node of a cluster. The files have absolute paths. */
    const char *cluster_name;
    struct nats_options nats;
    struct running_server *next;
};

/* For all of these, a NULL directory is /dev/shm/sluice-UID. */

const char *running_directory(struct arena *a, const char *directory);

/* Until `a` is freed. */
MUST_USE bool running_publish(struct arena *a, const char *directory, const struct running_server *server,
                              struct error *error);
/* None if the directory is missing, or is not this user's alone. */
struct running_server *running_list(struct arena *a, const char *directory);

/* Fills in a node's way to its cluster's streams. */
void running_set_cluster(struct arena *a, struct running_server *server, const char *name,
                         struct nats_options nats);
