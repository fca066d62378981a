#include "cli/membership.h"

#include <signal.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "broker/shards.h"
#include "cli/cluster_marker.h"
#include "cli/files.h"
#include "cli/founding.h"
#include "cluster/fitness.h"

enum { PATIENCE_MS = 60 * 1000, PAUSE_MS = 200, COMPLAINT_MS = 5000 };

static bool check_same_data(struct attempt *t, const struct value *charter) {
    const struct data_directory *directory = t->membership->directory;
    return !directory || charter_has_data_key(t->arena, charter, &directory->manifest) ||
           complain(
               t->error,
               "%s holds other data than the cluster '%s' does. To join, give this node an empty --data. To "
               "found a cluster with this data, give it another --cluster-name and start this node first.",
               directory->path, t->given->cluster->name);
}

/* Only a node that can already read the cluster's data may do this. */
static bool replace_keys(struct attempt *t, struct value *config) {
    const struct data_directory *directory = t->membership->directory;
    if (!directory)
        return complain(t->error, "--new-keys needs the data directory of one of the cluster's nodes.");
    charter_put_keys(t->arena, value_get(config, "metadata"), &directory->manifest, &t->keys);
    return stream_update(&t->home->stream, t->arena, config, t->error);
}

static bool check_given(struct attempt *t, const char *flag, const char *kept, const char *given) {
    return !given || strcmp(kept, given) == 0 ||
           complain(t->error, "The cluster has the %s %s, which cannot change to %s.", flag, kept, given);
}

/* Each shard has connections of its own, which follow its stream's leader. */
static bool connect_shard(struct attempt *t, struct stream *stream) {
    if (!stream->nats) stream->nats = nats_connect_in(t->arena, &t->given->cluster->nats, t->error);
    return stream->nats != NULL;
}

static bool check_shard(struct attempt *t, struct stream *stream) {
    const struct value *info = connect_shard(t, stream) ? stream_describe(stream, t->arena, t->error) : NULL;
    if (info && !value_has_members(info))
        return complain(t->error, "NATS has lost the stream of shard %u of the cluster '%s'.", stream->shard,
                        stream->name);
    return info && check_stream(value_get(info, "config"), t->error);
}

static bool adopt_shards(struct attempt *t, const struct value *charter) {
    struct shard *shards = t->membership->shards;
    uint32_t count = charter_spread_shards(charter, shards);
    int64_t given = t->given->cluster->shards;
    if (given && given != count)
        return complain(
            t->error,
            "The cluster has %u shard%s, which cannot change to --shards %d. For another number, back it "
            "up, and found a new cluster from 'sluice restore --shards %d'.",
            count, count == 1 ? "" : "s", (int)given, (int)given);
    bool ok = check_shard_count(t, count);
    for (uint32_t shard = 0; ok && shard < count; shard++)
        ok = shard == HOME_SHARD || check_shard(t, &shards[shard].stream);
    return ok;
}

static bool make_journals(struct attempt *t) {
    for (uint32_t shard = 0; shard < t->home->count; shard++)
        if (!data_directory_add_journal(t->arena, t->membership->directory->path, shard, t->error))
            return false;
    return true;
}

static bool adopt(struct attempt *t, const struct value *charter) {
    struct membership *m = t->membership;
    struct data_directory_options options = t->given->directory;
    struct manifest manifest;
    const char *what = arena_printf(t->arena, "the cluster '%s'", t->given->cluster->name).ptr;
    if (!charter_is_present(charter))
        return complain(t->error, "NATS has a stream by the name of %s that is not Sluice's.", what);
    if (!manifest_decode(t->arena, what, charter_manifest(charter), &t->keys.master, &manifest, t->error) ||
        !check_given(t, "account", manifest.account, options.account) ||
        !check_given(t, "region", manifest.region, options.region))
        return false;
    if (!charter_has_access(t->arena, charter, &manifest, &t->keys))
        return complain(t->error,
                        "This node's root key, or its --no-auth, is not that of %s. Give every node the same "
                        "SLUICE_ACCESS_KEY_ID and SLUICE_SECRET_ACCESS_KEY.",
                        what);

    uint8_t key[KEY_LEN];
    hmac(slice_at(manifest.data_key, KEY_LEN), S("cluster"), key);
    hmac_prepare(&t->home->key, slice_at(key, KEY_LEN));
    if (!adopt_shards(t, charter)) return false;
    options.manifest = &manifest;
    if (!m->directory) m->directory = data_directory_open(t->arena, &options, t->error);
    return m->directory && make_journals(t) &&
           file_replace(cluster_marker_path(t->arena, m->directory->path),
                        arena_printf(t->arena, "This directory is a copy of %s.\n", what), t->error);
}

static bool check_as_system(struct attempt *t, int64_t *room) {
    struct nats_options options = t->given->cluster->nats;
    options.login = t->given->cluster->system_login;
    if (!options.login.user && !options.login.credentials_file) {
        log_warning("Without a login to NATS's system account, Sluice cannot check that each NATS server has "
                    "'sync_interval: always'. One that has not can lose acknowledged messages.");
        return true;
    }
    struct nats *as_system = nats_connect(&options, t->error);
    bool ok = as_system && check_settings_of_servers(as_system, room, t->error);
    if (as_system) nats_close(as_system);
    return ok;
}

/* A full JetStream would refuse deletes and leases too, and so could never drain. The journals get three
 * quarters of it and history an eighth, which leaves an eighth for what waits to be purged. */
static bool check_settings_and_room(struct attempt *t) {
    const int64_t given = t->given->max_disk_bytes;
    int64_t room = INT64_MAX;
    if (!check_account(t->home->stream.nats, &room, t->error) || !check_as_system(t, &room)) return false;
    int64_t usable = MAX(room / 4 * 3, 1);
    t->membership->max_disk_bytes = room == INT64_MAX || (given && given < usable) ? given : usable;
    t->membership->history_bytes = room / 8;
    return true;
}

static bool try_to_join(struct attempt *t) {
    struct stream *stream = &t->home->stream;
    if (!connect_shard(t, stream)) return false;
    /* Before any stream is made, and again once there is a quorum, since servers may still be starting. */
    if (!check_servers(stream->nats, t->error)) return false;
    struct value *info = stream_describe(stream, t->arena, t->error);
    if (!info || !(t->servers_checked = t->servers_checked || check_settings_and_room(t))) return false;
    if (!value_has_members(info)) {
        if (!found_cluster(t) || !(info = stream_describe(stream, t->arena, t->error))) return false;
        if (!value_has_members(info))
            return refuse(t->error, &ERROR_UNAVAILABLE, "The stream is not there yet.");
    }
    struct value *config = value_get(info, "config"), *charter = value_get(config, "metadata");
    return check_stream(config, t->error) && check_same_data(t, charter) &&
           (!t->given->cluster->new_keys || replace_keys(t, config)) && adopt(t, charter);
}

/* The threads that libnats starts must not take the signals that stop the server. */
static bool try_without_signals(struct attempt *t) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool joined = try_to_join(t);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return joined;
}

static bool join_patiently(struct attempt *t) {
    int64_t began_ms = system_steady_ms(), complained_ms = began_ms;
    while (!try_without_signals(t)) {
        int64_t now_ms = system_steady_ms();
        if (t->error->kind != &ERROR_UNAVAILABLE || now_ms - began_ms > PATIENCE_MS) return false;
        if (now_ms - complained_ms > COMPLAINT_MS) {
            log_warning("Waiting for NATS, with JetStream on %d servers: %s", STREAM_REPLICAS,
                        t->error->message);
            complained_ms = now_ms;
        }
        uv_sleep(PAUSE_MS);
    }
    return true;
}

const struct membership *cluster_join(struct arena *a, const struct joining *joining, struct error *error) {
    const struct cluster_settings *settings = joining->cluster;
    struct membership *m = ARENA_NEW(a, struct membership);
    m->shards = ARENA_ARRAY(a, struct shard, SHARDS_MAX);
    struct attempt t = {a,
                        joining,
                        m,
                        m->shards,
                        {.root_key = joining->root_key, .no_auth = joining->no_auth},
                        .error = error};
    const struct data_directory_options *options = &joining->directory;
    *t.home = (struct shard){
        .stream.name = settings->name, .url = settings->advertise, .lease_ms = settings->lease_s * 1000};
    random_bytes(&t.home->run, sizeof t.home->run);

    bool ok = data_directory_master_key(a, options, &t.keys.master, error) &&
              (t.keys.master.source ||
               complain(error, "--cluster needs the master key that all its nodes share, in "
                               "SLUICE_MASTER_KEY or --key-file: 64 hex digits.")) &&
              (!data_directory_exists(a, options->path) ||
               (m->directory = data_directory_open(a, options, error))) &&
              join_patiently(&t);
    explicit_bzero(&t.keys.master, sizeof t.keys.master);
    return ok ? m : NULL;
}
