/* The flags and variables that say which cluster is meant, and how to reach its NATS servers. */
#pragma once

#include "cluster/nats.h"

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
