/* `sluice check`: verifies a data directory, or salvages a damaged one. */
#include "cli/cluster_marker.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/maintenance/resharding.h"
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

static bool verify_shard(const struct data_directory *d, const struct journals *journals, uint32_t shard,
                         struct findings *findings, struct audit *audit, struct error *error) {
    struct arena a = {0};
    struct disk *disk = journals->disks[shard];
    size_t found_before = findings->count;
    bool ok = !journal_has_begun(&a, disk) || scan(disk, NULL, findings, error);
    struct broker *b = ok ? broker_on(&a, journals, shard, &d->manifest, error) : NULL;
    ok = ok && (b ? broker_audit(b, audit, error) : findings->count > found_before);
    arena_free(&a);
    return ok;
}

static bool verify(struct arena *a, const struct data_directory *d, const struct journals *journals,
                   struct error *error) {
    struct findings findings = {0};
    struct audit audit = printing_audit(false);
    struct error ignored;
    for (uint32_t shard = 0; shard < journals->count; shard++)
        if (!verify_shard(d, journals, shard, &findings, &audit, error)) return false;
    /* A node follows only some shards, and each at its own pace. */
    bool should_fit = !findings.count && check_not_in_cluster(a, d->path, &ignored);
    if (should_fit && !check_journals_fit(journals, error)) return false;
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
        print_adoption(name);
    }
    return false;
}

static bool salvage_one(struct arena *a, const struct data_directory *d, const struct journals *from,
                        const struct new_directory *target, struct findings *findings, struct audit *audit,
                        struct error *error) {
    if (!scan(from->disks[0], target->journals.disks[0], findings, error)) return false;
    struct broker *b = broker_on(a, &target->journals, 0, &d->manifest, error);
    return b && (!findings->records_lost || adopt_orphans(a, b, error)) && broker_audit(b, audit, error) &&
           broker_checkpoint(b, error);
}

static bool mend_journals(struct arena *a, const struct journals *from, const struct journals *to,
                          struct findings *findings, struct error *error) {
    for (uint32_t shard = 0; shard < from->count; shard++) {
        struct disk *disk = from->disks[shard];
        if (!journal_has_begun(a, disk))
            print_finding(findings, DAMAGE_RECORDS, arena_printf(a, "%s is empty", disk->path).ptr);
        else if (!scan(disk, to->disks[shard], findings, error))
            return false;
    }
    struct error misfit;
    if (!findings->records_lost && !check_journals_fit(to, &misfit))
        print_finding(findings, DAMAGE_RECORDS,
                      "The journals are not of one moment: some lack their latest records");
    return true;
}

/* What is lost of one journal can leave it at odds with the others. So each is mended, in a directory that
 * goes again, and what they hold is dealt out anew. */
static bool salvage_several(const struct data_directory *d, const struct journals *from,
                            const struct new_directory *target, struct findings *findings,
                            struct audit *audit, struct error *error) {
    struct arena a = {0};
    struct audit losses = *audit;
    const struct new_directory *mended =
        new_directory_begin(&a, path_join(&a, target->path, "mended"), d->path, from->count, error);
    bool ok = mended && mend_journals(&a, from, &mended->journals, findings, error) &&
              reshard_journals(&(struct resharding){&mended->journals, &target->journals, &d->manifest,
                                                    &losses, findings->records_lost},
                               error);
    arena_free(&a);
    audit->unreadable_messages = losses.unreadable_messages;
    return ok && audit_journals(&target->journals, &d->manifest, audit, error);
}

static bool salvage(struct arena *a, const struct data_directory *d, const struct journals *from,
                    const char *path, struct error *error) {
    struct findings findings = {0};
    struct audit audit = printing_audit(true);
    struct new_directory *target = new_directory_begin(a, path, d->path, from->count, error);
    if (!target ||
        !(from->count == 1 ? salvage_one(a, d, from, target, &findings, &audit, error)
                           : salvage_several(d, from, target, &findings, &audit, error)) ||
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
    const struct journals *journals = d ? journals_to_read(a, d->path, error) : NULL;
    if (!journals) return false;
    return settings->salvage ? salvage(a, d, journals, settings->salvage, error)
                             : verify(a, d, journals, error);
}

int check_command(int argc, char **argv) { return maintenance_run(&usage, argc, argv, check); }
