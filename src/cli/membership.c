#include "cli/membership.h"

#include <signal.h>
#include <uv.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/log.h"
#include "broker/shards.h"
#include "cli/cluster_marker.h"
#include "cli/files.h"
#include "cli/maintenance/resharding.h"
#include "cluster/fitness.h"
#include "cluster/history_stream.h"
#include "journal/copy.h"
#include "journal/journal.h"

/* The metadata of the home shard's stream. */
#define MANIFEST_KEY "sluice.manifest"
#define DATA_KEY_ID "sluice.data-key-id"
#define ACCESS_ID "sluice.access-id"
#define SEED_ENDS "sluice.seed-ends" /* one for each shard, separated by spaces */

enum { PATIENCE_MS = 60 * 1000, PAUSE_MS = 200, COMPLAINT_MS = 5000 };

struct attempt {
    struct arena *arena;
    const struct joining *given;
    struct membership *membership; /* its directory is NULL while there is none */
    struct shard *home;
    struct master_key master;
    bool servers_checked;
    struct error *error;
};

/* These two let nodes compare secrets without showing them to NATS. */

static struct slice fingerprint(struct arena *a, const struct manifest *manifest, struct slice what) {
    uint8_t mac[SHA256_LEN];
    hmac(slice_at(manifest->data_key, KEY_LEN), what, mac);
    return hex_encode(a, slice_at(mac, sizeof mac / 2));
}

static struct slice access_id(const struct attempt *t, const struct manifest *manifest) {
    const struct access_key *root = t->given->root_key.id ? &t->given->root_key : &manifest->root_key;
    return fingerprint(t->arena, manifest,
                       arena_printf(t->arena, "access %d %zu %s%s", t->given->no_auth, strlen(root->id),
                                    root->id, root->secret));
}

static struct slice data_key_id(struct arena *a, const struct manifest *manifest) {
    return fingerprint(a, manifest, S("data key id"));
}

static void put_keys(const struct attempt *t, struct value *metadata, const struct manifest *manifest) {
    value_set_text(t->arena, metadata, MANIFEST_KEY, manifest_encode(t->arena, manifest, &t->master));
    value_set_text(t->arena, metadata, DATA_KEY_ID, data_key_id(t->arena, manifest));
    value_set_text(t->arena, metadata, ACCESS_ID, access_id(t, manifest));
}

static bool skip_record(UNUSED void *context, UNUSED const struct journal_record *record,
                        UNUSED struct error *error) {
    return true;
}

/* Recovery comes first, so that damage is reported and not taken for the journal's end. */
static bool find_journal_end(const char *path, uint64_t *end, struct error *error) {
    struct disk *disk = system_disk_open(path, error);
    struct journal *journal =
        disk ? journal_open(&(struct journal_options){disk, .replay = skip_record}, error) : NULL;
    if (journal) journal_close(journal);
    struct journal_copy *copy = journal ? copy_open(disk, 0, error) : NULL;
    if (copy) {
        *end = copy_end(copy);
        copy_close(copy);
    }
    if (disk) system_disk_close(disk);
    return copy != NULL;
}

static bool check_room(struct attempt *t, uint32_t count) {
    const int64_t least = INT64_C(64) * MIB * count, allowed = t->membership->max_disk_bytes;
    if (!allowed || allowed >= least) return true;
    if (allowed == t->given->max_disk_bytes)
        return complain(t->error, "--max-disk must be at least 64M for each of the %u shards.", count);
    return complain(t->error, "JetStream has room for %d MiB on each server, and Sluice needs %d.",
                    (int)(allowed / 3 * 4 / MIB), (int)(least / 3 * 4 / MIB + 1));
}

/* So that no journal is opened as a shard that it is not, which would take its queues for others'. */
static bool check_journal_count(struct attempt *t, uint32_t count) {
    const struct data_directory *directory = t->membership->directory;
    uint32_t held = directory ? data_directory_shards(t->arena, directory->path) : count;
    uint64_t end = 0;
    if (held == count) return true;
    if (!find_journal_end(directory->journal_path, &end, t->error)) return false;
    return (held < count && !end) ||
           complain(t->error,
                    "%s holds %u shard(s), and the cluster '%s' has %u. To join, give this node an empty "
                    "--data. To "
                    "found a cluster with this data, back it up and run 'sluice restore --shards %u'.",
                    directory->path, held, t->given->cluster->name, count, count);
}

static struct stream stream_of(const struct attempt *t, uint32_t shard) {
    return (struct stream){t->home->stream.nats, t->home->stream.name, shard};
}

/* Journals that were gathered from nodes may be stale or empty. */
static bool check_seed_fits(struct attempt *t) {
    struct arena a = {0};
    const struct journals *journals = journals_to_read(&a, t->membership->directory->path, t->error);
    bool fits = journals && (!journal_has_begun(&a, journals->disks[HOME_SHARD]) ||
                             check_journals_fit(journals, t->error));
    arena_free(&a);
    return fits;
}

/* The home shard's stream comes last, so that a cluster that has it has had them all. */
static bool found_cluster(struct attempt *t) {
    const struct data_directory *directory = t->membership->directory;
    const struct data_directory_options *options = &t->given->directory;
    if (directory && !path_is_missing(cluster_marker_path(t->arena, directory->path)))
        return refuse(
            t->error, &ERROR_UNAVAILABLE,
            "NATS has no stream for the cluster '%s', of which %s is a copy. If the stream is lost for "
            "good, remove %s on the last owner and start that node first.",
            t->given->cluster->name, directory->path, cluster_marker_path(t->arena, directory->path));
    uint32_t held = directory ? data_directory_shards(t->arena, directory->path) : 0,
             count = t->given->cluster->shards ? (uint32_t)t->given->cluster->shards : MAX(held, 1);
    if (!check_journal_count(t, count) || !check_room(t, count) || (held > 1 && !check_seed_fits(t)))
        return false;
    struct slice ends = S("");
    for (uint32_t shard = 0; shard < count; shard++) {
        uint64_t end = 0;
        struct stream stream = stream_of(t, shard);
        if (shard < held &&
            !find_journal_end(data_directory_journal_path(t->arena, directory->path, shard), &end, t->error))
            return false;
        if (shard != HOME_SHARD &&
            !stream_create(&stream, t->arena, value_new(t->arena, VALUE_OBJECT), t->error))
            return false;
        ends = arena_printf(t->arena, "%s%s%lu", ends.ptr, shard ? " " : "", end);
    }
    struct manifest manifest =
        directory ? directory->manifest : manifest_generate(t->arena, options->account, options->region);
    struct value *metadata = value_new(t->arena, VALUE_OBJECT);
    put_keys(t, metadata, &manifest);
    value_set_text(t->arena, metadata, SEED_ENDS, ends);
    return history_streams_create(t->home, t->arena, t->error) &&
           stream_create(&t->home->stream, t->arena, metadata, t->error);
}

static bool check_same_data(struct attempt *t, const struct value *metadata) {
    const struct data_directory *directory = t->membership->directory;
    return !directory ||
           slice_equal(value_text(metadata, DATA_KEY_ID), data_key_id(t->arena, &directory->manifest)) ||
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
    put_keys(t, value_get(config, "metadata"), &directory->manifest);
    return stream_update(&t->home->stream, t->arena, config, t->error);
}

static bool check_given(struct attempt *t, const char *flag, const char *kept, const char *given) {
    return !given || strcmp(kept, given) == 0 ||
           complain(t->error, "The cluster has the %s %s, which cannot change to %s.", flag, kept, given);
}

static void close_nats(void *nats) { nats_close(nats); }

/* Each shard has connections of its own, which follow its stream's leader. */
static bool connect_shard(struct attempt *t, struct stream *stream) {
    if (stream->nats) return true;
    stream->nats = nats_connect(&t->given->cluster->nats, t->error);
    if (stream->nats) arena_defer(t->arena, close_nats, stream->nats);
    return stream->nats != NULL;
}

static bool check_shard(struct attempt *t, struct stream *stream) {
    const struct value *info = connect_shard(t, stream) ? stream_describe(stream, t->arena, t->error) : NULL;
    if (info && !value_has_members(info))
        return complain(t->error, "NATS has lost the stream of shard %u of the cluster '%s'.", stream->shard,
                        stream->name);
    return info && check_stream(value_get(info, "config"), t->error);
}

/* Fills in the others from the home shard, which has all that they share. They keep any connections they
 * have. */
static uint32_t spread_shards(struct shard *shards, struct slice ends) {
    uint32_t count = 0;
    int64_t end;
    for (struct slice text; count < SHARDS_MAX && slice_next(&ends, ' ', &text) && slice_to_int(text, &end);
         count++) {
        struct stream stream = {shards[count].stream.nats, shards[HOME_SHARD].stream.name, count};
        shards[count] = shards[HOME_SHARD];
        shards[count].stream = stream;
        shards[count].seed_end = (uint64_t)end;
    }
    for (uint32_t shard = 0; shard < count; shard++) shards[shard].count = count;
    return count;
}

static bool adopt_shards(struct attempt *t, struct slice ends) {
    struct shard *shards = t->membership->shards;
    uint32_t count = spread_shards(shards, ends);
    int64_t given = t->given->cluster->shards;
    if (given && given != count)
        return complain(
            t->error,
            "The cluster has %u shard%s, which cannot change to --shards %d. For another number, back it "
            "up, and found a new cluster from 'sluice restore --shards %d'.",
            count, count == 1 ? "" : "s", (int)given, (int)given);
    bool ok = check_journal_count(t, count) && check_room(t, count);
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

static bool adopt(struct attempt *t, const struct value *metadata) {
    struct membership *m = t->membership;
    struct data_directory_options options = t->given->directory;
    struct manifest manifest;
    const char *what = arena_printf(t->arena, "the cluster '%s'", t->given->cluster->name).ptr;
    if (!value_text(metadata, SEED_ENDS).len)
        return complain(t->error, "NATS has a stream by the name of %s that is not Sluice's.", what);
    if (!manifest_decode(t->arena, what, value_text(metadata, MANIFEST_KEY), &t->master, &manifest,
                         t->error) ||
        !check_given(t, "account", manifest.account, options.account) ||
        !check_given(t, "region", manifest.region, options.region))
        return false;
    if (!slice_equal(value_text(metadata, ACCESS_ID), access_id(t, &manifest)))
        return complain(t->error,
                        "This node's root key, or its --no-auth, is not that of %s. Give every node the same "
                        "SLUICE_ACCESS_KEY_ID and SLUICE_SECRET_ACCESS_KEY.",
                        what);

    uint8_t key[KEY_LEN];
    hmac(slice_at(manifest.data_key, KEY_LEN), S("cluster"), key);
    hmac_prepare(&t->home->key, slice_at(key, KEY_LEN));
    if (!adopt_shards(t, value_text(metadata, SEED_ENDS))) return false;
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
    struct value *config = value_get(info, "config"), *metadata = value_get(config, "metadata");
    return check_stream(config, t->error) && check_same_data(t, metadata) &&
           (!t->given->cluster->new_keys || replace_keys(t, config)) && adopt(t, metadata);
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
    struct attempt t = {a, joining, m, m->shards, .error = error};
    const struct data_directory_options *options = &joining->directory;
    *t.home = (struct shard){
        .stream.name = settings->name, .url = settings->advertise, .lease_ms = settings->lease_s * 1000};
    random_bytes(&t.home->run, sizeof t.home->run);

    bool ok =
        data_directory_master_key(a, options, &t.master, error) &&
        (t.master.source || complain(error, "--cluster needs the master key that all its nodes share, in "
                                            "SLUICE_MASTER_KEY or --key-file: 64 hex digits.")) &&
        (!data_directory_exists(a, options->path) ||
         (m->directory = data_directory_open(a, options, error))) &&
        join_patiently(&t);
    explicit_bzero(&t.master, sizeof t.master);
    return ok ? m : NULL;
}

static const struct value *describe_patiently(struct arena *a, const struct stream *stream,
                                              struct error *error) {
    const struct value *info;
    for (int64_t began_ms = system_steady_ms(); !(info = stream_describe(stream, a, error));
         uv_sleep(PAUSE_MS))
        if (error->kind != &ERROR_UNAVAILABLE || system_steady_ms() - began_ms > PATIENCE_MS / 2) break;
    return info;
}

bool cluster_look_up(struct arena *a, const struct cluster_settings *settings, struct cluster_streams *out,
                     struct error *error) {
    struct nats *nats = nats_connect(&settings->nats, error);
    if (!nats) return false;
    arena_defer(a, close_nats, nats);
    out->shards = ARENA_ARRAY(a, struct shard, SHARDS_MAX);
    for (uint32_t shard = 0; shard < SHARDS_MAX; shard++)
        out->shards[shard].stream = (struct stream){nats, settings->name};
    const struct value *info = describe_patiently(a, &out->shards[HOME_SHARD].stream, error);
    const struct value *metadata = value_get(value_get(info, "config"), "metadata");
    out->manifest = value_text(metadata, MANIFEST_KEY);
    return info &&
           (spread_shards(out->shards, value_text(metadata, SEED_ENDS)) ||
            complain(error, "NATS has no cluster by the name '%s'. See --cluster-name.", settings->name));
}
