/* `sluice backup` and `sluice restore`. A backup is itself a data directory, with only what a restart needs.
 */
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/maintenance/directories.h"

static const struct usage backup_usage = {
    "backup",
    "Copies a data directory as it is at one moment, whether or not a server is running on it.",
    (const struct option[]){
        DATA_OPTION("The directory to copy."),
        {"with-key", OPTION_SWITCH, MAINTENANCE_AT(with_key), NULL, NULL,
         "Put the master key in the backup, so that whoever has the backup can read it."},
        KEY_FILE_OPTION,
        {0},
    },
    "The backup holds all that was acknowledged before the command began. Metric and log history is left "
    "out.",
    "NEW_DIR",
    1,
    1};

static const struct usage restore_usage = {
    "restore",
    "Makes a data directory from a backup, verifying every message.",
    (const struct option[]){
        DATA_OPTION("The directory to make, which must be new or empty."), KEY_FILE_OPTION, {0}},
    NULL,
    "BACKUP",
    1,
    1};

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

/* Without --with-key, a backup needs no key either. */
static bool back_up(struct arena *a, const struct maintenance_settings *settings, struct error *error) {
    const char *source = path_absolute(a, settings->data);
    const struct master_key *key = NULL;
    struct slice manifest;
    if (settings->with_key) {
        struct data_directory_options options = {source, DATA_READ, settings->key_file};
        const struct data_directory *d = data_directory_open(a, &options, error);
        if (!d) return false;
        key = &d->master;
        manifest = manifest_encode(a, &d->manifest, key);
    } else if (!file_read(a, path_join(a, source, MANIFEST), MANIFEST_BYTES_MAX, &manifest, error)) {
        return complain(error, "%s is not a Sluice data directory. %s", source, error->message);
    }

    struct new_directory *target = new_directory_begin(a, settings->operands.texts[0], source, error);
    if (!target || !new_directory_copy_journal(a, target, source, error) ||
        !new_directory_finish(a, target, manifest, key, error))
        return false;
    printf("Backed up %s to %s.\n", source, target->path);
    if (key)
        puts("The backup holds the master key: whoever has it can read every message and secret.");
    else
        explain_key(a, source);
    return true;
}

static bool restore(struct arena *a, const struct maintenance_settings *settings, struct error *error) {
    struct data_directory_options options = {settings->operands.texts[0], DATA_INSPECT, settings->key_file};
    const struct data_directory *backup = data_directory_open(a, &options, error);
    struct new_directory *target =
        backup ? new_directory_begin(a, settings->data, backup->path, error) : NULL;
    if (!target || !new_directory_copy_journal(a, target, backup->path, error)) return false;

    struct audit audit = {0};
    struct disk *disk = journal_disk(a, target->path, true, error);
    struct broker *b = disk ? broker_on(a, disk, &backup->manifest, error) : NULL;
    if (!b || !audit_and_print(b, &audit, error)) return false;
    if (audit.unreadable_messages || audit.unreadable_blobs)
        return complain(error, "%s is damaged. 'sluice check --salvage' keeps what is readable.",
                        backup->path);
    if (!new_directory_finish(a, target, manifest_encode(a, &backup->manifest, &backup->master),
                              backup->key_is_inside ? &backup->master : NULL, error))
        return false;
    printf("Restored %lu queue(s) and %lu message(s) to %s.\n", audit.queues, audit.readable_messages,
           target->path);
    if (!backup->key_is_inside)
        printf("Give the server the same master key, from %s.\n", backup->master.source);
    return true;
}

int backup_command(int argc, char **argv) { return maintenance_run(&backup_usage, argc, argv, back_up); }
int restore_command(int argc, char **argv) { return maintenance_run(&restore_usage, argc, argv, restore); }
