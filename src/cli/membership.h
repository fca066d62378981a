/* What a server needs to be a node of a cluster: its flags, and the keys and settings that all nodes share.
 * Those are kept with the stream, whose creation settles them in one step. */
#pragma once

#include "cli/data_directory.h"
#include "cluster/lease.h"

/* The strings are borrowed, and NULL where nothing was given. */
struct cluster_settings {
    struct nats_options nats; /* `urls` is NULL on a single node */
    struct nats_login system_login;
    const char *advertise, *name;
    int64_t shards; /* 0 takes the cluster's */
    int64_t lease_s;
    bool new_keys;
};

/* The flags, beside --cluster, that any command needs to reach a cluster's streams. `at` is the offset of its
 * cluster_settings. */
// clang-format off
#define NATS_OPTIONS(at) \
    {"cluster-name", OPTION_TEXT, CLUSTER_AT(at, name), "NAME", "SLUICE_CLUSTER_NAME", \
     "Tells apart clusters that share NATS servers. Default: sluice"}, \
    {"nats-credentials", OPTION_TEXT, CLUSTER_AT(at, nats.login.credentials_file), "FILE", \
     "SLUICE_NATS_CREDENTIALS", "Log in to NATS with this .creds file."}, \
    {"nats-ca", OPTION_TEXT, CLUSTER_AT(at, nats.ca_file), "FILE", "SLUICE_NATS_CA", \
     "Reach NATS over TLS, trusting these authorities."}, \
    {"nats-cert", OPTION_TEXT, CLUSTER_AT(at, nats.certificate_file), "FILE", "SLUICE_NATS_CERT", \
     "Show NATS this client certificate."}, \
    {"nats-key", OPTION_TEXT, CLUSTER_AT(at, nats.key_file), "FILE", "SLUICE_NATS_KEY", "Its private key."}
// clang-format on
#define CLUSTER_AT(at, field) ((at) + offsetof(struct cluster_settings, field))

/* Both read the secrets from the environment and fill in defaults. The second is for those flags alone. */
MUST_USE bool cluster_settings_check(struct cluster_settings *settings, struct error *error);
MUST_USE bool cluster_settings_check_nats(struct cluster_settings *settings, struct error *error);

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
};

/* Checks NATS, founds the cluster if nobody has, and opens the data directory as a copy of it. Waits a minute
 * for NATS. The result, its connections and its lock last until `a` is freed. NULL on failure. */
const struct membership *cluster_join(struct arena *a, const struct joining *joining, struct error *error);

/* Fails if the directory is a node's copy, which a single server would take apart from its cluster. */
MUST_USE bool check_not_in_cluster(struct arena *a, const char *data_path, struct error *error);
/* The same, and also if it holds several shards. */
MUST_USE bool check_suits_single_server(struct arena *a, const char *data_path, struct error *error);

/* What can be learnt of a cluster without joining it or having its keys. */
struct cluster_streams {
    struct shard *shards; /* with only their streams, `count` and `seed_end` */
    struct slice manifest;
};

/* The result and its connections last until `a` is freed. */
MUST_USE bool cluster_look_up(struct arena *a, const struct cluster_settings *settings,
                              struct cluster_streams *out, struct error *error);
