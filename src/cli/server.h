/* The server's parts, put together and taken apart in order. */
#pragma once

#include "cli/functions.h"
#include "cli/membership.h"
#include "cli/options.h"
#include "cli/running.h"
#include "http/server.h"

/* The strings are borrowed, and NULL where nothing was given. */
struct server_settings {
    const char *listen, *data, *config, *public_url, *key_file, *account, *region, *runtime_directory;
    const char *tls_certificate, *tls_key;
    bool memory, no_auth, strict;
    int64_t max_disk_bytes, threads;
    struct option_list proxy_texts;
    struct trusted_proxies proxies;
    struct cluster_settings cluster;
    struct function_settings functions;
    const char *metrics_token;
    bool open_metrics;
    struct access_key root_key; /* in place of the generated one */
};

struct server_facts {
    struct running_server running;
    const char *account;
    const char
        *console_path; /* of a link that signs in as root; NULL in a cluster, whose owner makes those */
    bool published;    /* `sluice env` can find it */
};

struct server;

/* These go in order. After a failure, skip to server_close. */

/* Starts the loops, with nothing to do yet. NULL on failure, with nothing to close. */
struct server *server_new(const struct server_settings *settings, struct error *error);
/* Takes the port, then the data directory, and replays the journal or joins the cluster. May take long, but
 * starts no thread that takes signals, and the process may end at any point of it. */
MUST_USE bool server_open(struct server *server, struct error *error);
/* Applies the config file and starts to accept. The facts last until server_close; NULL on failure. */
const struct server_facts *server_start(struct server *server, struct error *error);
/* While it serves: reads anew the files that may have changed. Each that is faulty is logged and ignored. */
void server_reload(struct server *server);
/* On RESET_SIGNAL: starts afresh from the config file, if a call has asked for that. */
MUST_USE bool server_reset(struct server *server, struct error *error);
/* Answers what is outstanding, syncs, and frees everything. */
MUST_USE bool server_close(struct server *server, struct error *error);
