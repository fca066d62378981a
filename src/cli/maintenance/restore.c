/* `sluice restore`: makes a data directory from a backup, for a single server or for any number of shards. */
#include "cli/cluster_marker.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/maintenance/resharding.h"

static const struct usage usage = {
    "restore",
    "Makes a data directory from a backup, verifying every message.",
    (const struct option[]){
        DATA_OPTION("The directory to make, which must be new or empty."),
        {"shards", OPTION_NUMBER, MAINTENANCE_AT(shards), "COUNT", NULL,
         "Make it the first node of a new cluster of this many shards. Default: 1, which also suits a single "
         "server",
         .min = 1, .max = SHARDS_MAX},
        KEY_FILE_OPTION,
        {0},
    },
    "The backup may be of a single server, or of a cluster with any number of shards.",
    "BACKUP",
    1,
    1};

static bool fill(const struct data_directory *backup, const struct journals *from,
                 struct new_directory *target, struct error *error) {
    if (from->count == 1 && target->journals.count == 1) return new_directory_copy(target, from, error);
    return check_journals_fit(from, error) &&
           reshard_journals(&(struct resharding){from, &target->journals, &backup->manifest}, error);
}

static bool restore(struct arena *a, const struct maintenance_settings *settings, struct error *error) {
    struct data_directory_options options = {settings->operands.texts[0], DATA_INSPECT, settings->key_file};
    uint32_t shards = (uint32_t)MAX(settings->shards, 1);
    const struct data_directory *backup = data_directory_open(a, &options, error);
    if (!backup || !check_not_in_cluster(a, backup->path, error)) return false;
    const struct journals *from = journals_to_read(a, backup->path, error);
    struct new_directory *target =
        from ? new_directory_begin(a, settings->data, backup->path, shards, error) : NULL;
    struct audit audit = printing_audit(false);
    if (!target || !fill(backup, from, target, error) ||
        !audit_journals(&target->journals, &backup->manifest, &audit, error))
        return false;
    if (audit.unreadable_messages || audit.unreadable_blobs)
        return complain(error, "%s is damaged. 'sluice check --salvage' keeps what is readable.",
                        backup->path);
    if (!new_directory_finish(a, target, manifest_encode(a, &backup->manifest, &backup->master),
                              backup->key_is_inside ? &backup->master : NULL, error))
        return false;
    printf("Restored %lu queue(s) and %lu message(s) to %s.\n", audit.queues, audit.readable_messages,
           target->path);
    if (shards > 1)
        printf(
            "Start it first, with --cluster, --shards %u and a --cluster-name that NATS does not have yet.\n",
            shards);
    if (!backup->key_is_inside)
        printf("Give the server the same master key, from %s.\n", backup->master.source);
    return true;
}

int restore_command(int argc, char **argv) { return maintenance_run(&usage, argc, argv, restore); }
