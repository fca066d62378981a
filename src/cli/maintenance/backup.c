/* `sluice backup`. A backup is itself a data directory, with only what a restart needs. */
#include "cli/charter.h"
#include "cli/cluster_marker.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/maintenance/directories.h"
#include "cli/running.h"
#include "cluster/snapshot.h"

static const struct usage usage = {
    "backup",
    "Copies a data directory or a cluster as it is at one moment, whether or not it is being served.",
    (const struct option[]){
        DATA_OPTION("The directory to copy. That of a running node stands for its whole cluster."),
        {"with-key", OPTION_SWITCH, MAINTENANCE_AT(with_key), NULL, NULL,
         "Put the master key in the backup, so that whoever has the backup can read it."},
        KEY_FILE_OPTION,
        {"cluster", OPTION_TEXT, MAINTENANCE_AT(cluster.nats.urls), "URL,...", "SLUICE_CLUSTER",
         "Copy the cluster that keeps its journals on these NATS servers."},
        NATS_OPTIONS(MAINTENANCE_AT(cluster)),
        {"runtime-dir", OPTION_TEXT, MAINTENANCE_AT(runtime_directory), "DIR", "SLUICE_RUNTIME_DIR",
         "As given to the node. Default: /dev/shm/sluice-UID"},
        {0},
    },
    "The backup holds all that was acknowledged before the command began. Metric and log history is left "
    "out.\n"
    "With --cluster, a login to NATS is read from SLUICE_NATS_USER and SLUICE_NATS_PASSWORD, or "
    "SLUICE_NATS_TOKEN.",
    "NEW_DIR",
    1,
    1};

struct backup {
    struct arena *arena;
    const struct maintenance_settings *settings;
    const char *data_path;
    struct error *error;

    /* What a way of copying leaves. */
    const char *source; /* for messages */
    struct new_directory *target;
    struct slice manifest;
    struct master_key key; /* only under --with-key: a backup needs none */
};

static void explain_key(struct arena *a, const char *source) {
    const char *inside = path_join(a, source, MASTER_KEY);
    puts(
        "The backup is encrypted, and does NOT hold the master key. Without that key it cannot be restored.");
    if (path_is_missing(inside))
        puts("Keep a copy of the key that the server gets by --key-file or SLUICE_MASTER_KEY, apart from the "
             "backup.");
    else
        printf(
            "Save the key apart from the backup, such as in a password manager. It is the one line in %s\n",
            inside);
}

static bool copy_directory(struct backup *b) {
    struct arena *a = b->arena;
    b->source = b->data_path;
    if (b->settings->with_key) {
        struct data_directory_options options = {b->data_path, DATA_READ, b->settings->key_file};
        const struct data_directory *d = data_directory_open(a, &options, b->error);
        if (!d) return false;
        b->key = d->master;
        b->manifest = manifest_encode(a, &d->manifest, &b->key);
    } else if (!file_read(a, path_join(a, b->data_path, MANIFEST), MANIFEST_BYTES_MAX, &b->manifest,
                          b->error)) {
        return complain(b->error, "%s is not a Sluice data directory. %s", b->data_path, b->error->message);
    }
    const struct journals *journals = journals_to_read(a, b->data_path, b->error);
    if (!journals) return false;
    b->target =
        new_directory_begin(a, b->settings->operands.texts[0], b->data_path, journals->count, b->error);
    return b->target && new_directory_copy(b->target, journals, b->error);
}

static bool read_cluster_key(struct backup *b) {
    struct data_directory_options options = {b->data_path, DATA_READ, b->settings->key_file};
    struct manifest opened;
    return data_directory_master_key(b->arena, &options, &b->key, b->error) &&
           manifest_decode(b->arena, b->source, b->manifest, &b->key, &opened, b->error);
}

static bool copy_cluster(struct backup *b, struct cluster_settings settings) {
    struct cluster_streams cluster;
    if (!cluster_look_up(b->arena, &settings, &cluster, b->error)) return false;
    b->source = arena_printf(b->arena, "the cluster '%s'", cluster.shards->stream.name).ptr;
    b->manifest = cluster.manifest;
    if (b->settings->with_key && !read_cluster_key(b)) return false;
    b->target = new_directory_begin(b->arena, b->settings->operands.texts[0], b->data_path,
                                    cluster.shards->count, b->error);
    if (!b->target) return false;

    struct copy_progress progress = {0};
    struct snapshot snapshot = {cluster.shards, b->target->journals.disks, cluster.shards->count,
                                show_copy_progress, &progress};
    bool taken = snapshot_take(&snapshot, b->error);
    progress_clear(&progress.line);
    return taken;
}

static bool copy_cluster_of_node(struct backup *b) {
    const struct running_server *node = running_list(b->arena, b->settings->runtime_directory);
    while (node && !(node->nats.urls && node->data_path && strcmp(node->data_path, b->data_path) == 0))
        node = node->next;
    if (node) {
        struct cluster_settings cluster = {.nats = node->nats, .name = node->cluster_name};
        cluster.nats.timeout_ms = lease_request_ms(LEASE_MS_DEFAULT);
        return copy_cluster(b, cluster);
    }
    return complain(
        b->error,
        "%s is a cluster node's copy, and may lack the cluster's latest writes. No node of this user's "
        "runs on it, so say where NATS is by --cluster, as for 'sluice serve'.",
        b->data_path);
}

static bool copy(struct backup *b) {
    struct cluster_settings cluster = b->settings->cluster;
    struct error ignored;
    bool is_node = !check_not_in_cluster(b->arena, b->data_path, &ignored);
    /* A flag outranks a variable, which may have been exported for another server. */
    if (cluster.nats.urls && option_is_from_variable(cluster.nats.urls, "SLUICE_CLUSTER") && !is_node &&
        data_directory_exists(b->arena, b->data_path))
        cluster.nats.urls = NULL;
    if (cluster.nats.urls) return cluster_settings_check_nats(&cluster, b->error) && copy_cluster(b, cluster);
    return is_node ? copy_cluster_of_node(b) : copy_directory(b);
}

static bool back_up(struct arena *a, const struct maintenance_settings *settings, struct error *error) {
    struct backup b = {a, settings, path_absolute(a, settings->data), error};
    if (!copy(&b) ||
        !new_directory_finish(a, b.target, b.manifest, settings->with_key ? &b.key : NULL, error))
        return false;
    printf("Backed up %s to %s.\n", b.source, b.target->path);
    if (settings->with_key)
        puts("The backup holds the master key: whoever has it can read every message and secret.");
    else
        explain_key(a, b.data_path);
    return true;
}

int backup_command(int argc, char **argv) { return maintenance_run(&usage, argc, argv, back_up); }
