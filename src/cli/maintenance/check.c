/* `sluice check`: verifies a data directory, or salvages a damaged one. */
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/maintenance/directories.h"
#include "journal/files.h"
#include "journal/salvage.h"

static const struct usage usage = {
    "check", "Reads all of a data directory or a backup, and verifies every checksum and every message.",
    (const struct option[]){
        DATA_OPTION("The directory, which no server may be using."),
        KEY_FILE_OPTION,
        {"salvage", OPTION_TEXT, MAINTENANCE_AT(salvage), "NEW_DIR", NULL,
         "Write what is readable to a new data directory, and list what was lost."},
        {0},
    },
    "It never changes the directory. The exit status is 1 if that is damaged or, with --salvage, if no new "
    "one\n"
    "could be written."};

struct findings {
    size_t count;
    bool records_lost;
};

static void print_finding(void *context, enum damage_outcome outcome, const char *text) {
    static const char *const CONSEQUENCES[] = {
        [DAMAGE_MENDED] = "A salvage puts it right, and loses nothing",
        [DAMAGE_PAYLOADS] = "Only the bodies that lay there are lost",
        [DAMAGE_RECORDS] = "Whatever was recorded there is lost",
    };
    struct findings *findings = context;
    findings->count++;
    findings->records_lost |= outcome == DAMAGE_RECORDS;
    printf("%s. %s.\n", text, CONSEQUENCES[outcome]);
}

static bool scan(struct disk *from, struct disk *to, struct findings *findings, struct error *error) {
    return journal_salvage(&(struct journal_salvaging){from, to, .found = print_finding, .context = findings},
                           error);
}

static bool has_begun(struct arena *a, const struct data_directory *d) {
    return path_is_missing(path_join(a, d->journal_path, NOT_BEGUN_MARK));
}

static bool verify(struct arena *a, const struct data_directory *d, struct disk *disk, struct error *error) {
    struct findings findings = {0};
    struct audit audit = {0};
    if (has_begun(a, d) && !scan(disk, NULL, &findings, error)) return false;
    struct broker *b = broker_on(a, disk, &d->manifest, error);
    if (b ? !audit_and_print(b, &audit, error) : !findings.count) return false;
    if (findings.count || audit.unreadable_messages || audit.unreadable_blobs)
        return complain(error,
                        "%s is damaged. Restore a backup, or keep what is readable with --salvage NEW_DIR.",
                        d->path);
    printf("%s is sound: %lu queue(s), %lu message(s).\n", d->path, audit.queues, audit.readable_messages);
    return true;
}

static bool adopt_orphans(struct arena *a, struct broker *b, struct error *error) {
    for (struct slice name; broker_adopt_orphans(b, a, &name, error);) {
        if (!name.ptr) return true;
        printf("Queue %.*s now holds messages whose own queue was lost, purged or deleted.\n",
               SLICE_ARG(name));
    }
    return false;
}

static bool salvage(struct arena *a, const struct data_directory *d, struct disk *disk, const char *path,
                    struct error *error) {
    struct findings findings = {0};
    struct audit audit = {.remove = true};
    struct new_directory *target = new_directory_begin(a, path, d->path, error);
    if (!target || !scan(disk, target->disk, &findings, error)) return false;
    struct broker *b = broker_on(a, target->disk, &d->manifest, error);
    if (!b || (findings.records_lost && !adopt_orphans(a, b, error)) || !audit_and_print(b, &audit, error) ||
        !broker_checkpoint(b, error) ||
        !new_directory_finish(a, target, manifest_encode(a, &d->manifest, &d->master),
                              d->key_is_inside ? &d->master : NULL, error))
        return false;

    printf("Wrote %s: %lu queue(s), %lu message(s). %lu known message(s) were lost.\n", target->path,
           audit.queues, audit.readable_messages, audit.unreadable_messages);
    if (findings.records_lost)
        puts("Records were lost too, and nothing can name them: sent messages and settings may be missing, "
             "and\n"
             "deleted messages, queues or keys may be back. Look them over before you serve it.");
    return true;
}

static bool check(struct arena *a, const struct maintenance_settings *settings, struct error *error) {
    struct data_directory_options options = {settings->data, DATA_INSPECT, settings->key_file};
    const struct data_directory *d = data_directory_open(a, &options, error);
    struct disk *disk = d ? journal_disk(a, d->path, true, error) : NULL;
    if (!disk) return false;
    return settings->salvage ? salvage(a, d, disk, settings->salvage, error) : verify(a, d, disk, error);
}

int check_command(int argc, char **argv) { return maintenance_run(&usage, argc, argv, check); }
