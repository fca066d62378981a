#include "cli/maintenance/directories.h"

#include <unistd.h>

#include "api/call_route.h"
#include "cli/files.h"
#include "journal/backup.h"
#include "journal/files.h"

int maintenance_run(const struct usage *usage, int argc, char **argv, maintenance *run) {
    struct maintenance_settings settings = {0};
    struct arena a = {0};
    struct error error;
    int status;
    if (!options_read(usage, argc, argv, &settings, &status)) return status;
    if (!settings.data) settings.data = data_directory_default(&a, &error);
    bool ok = settings.data && run(&a, &settings, &error);
    fflush(stdout);
    if (!ok) print_note("sluice %s: %s", usage->command, error.message);
    arena_free(&a);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void close_disk(void *disk) { system_disk_close(disk); }

struct disk *journal_disk(struct arena *a, const char *journal_path, bool read_only, struct error *error) {
    struct disk *disk = system_disk_open(journal_path, error);
    if (!disk) return NULL;
    disk->read_only = read_only;
    arena_defer(a, close_disk, disk);
    return disk;
}

const struct journals *journals_to_read(struct arena *a, const char *path, struct error *error) {
    struct journals *journals = ARENA_NEW(a, struct journals);
    journals->count = MIN(MAX(data_directory_shards(a, path), 1), SHARDS_MAX);
    for (uint32_t shard = 0; shard < journals->count; shard++) {
        journals->disks[shard] = journal_disk(a, data_directory_journal_path(a, path, shard), true, error);
        if (!journals->disks[shard]) return NULL;
    }
    return journals;
}

bool journal_has_begun(struct arena *a, const struct disk *disk) {
    struct error ignored;
    const char **names = directory_list(a, disk->path, &ignored);
    return !names || (*names && path_is_missing(path_join(a, disk->path, NOT_BEGUN_MARK)));
}

static void close_broker(void *broker) { broker_close(broker); }

struct broker *broker_on(struct arena *a, const struct journals *journals, uint32_t shard,
                         const struct manifest *manifest, struct error *error) {
    struct clock *clock = ARENA_NEW(a, struct clock);
    *clock = system_clock();
    struct broker_options options = {
        .disk = journals->disks[shard], .sharding = {shard, journals->count, is_shared_kind}, .clock = clock};
    memcpy(options.data_key, manifest->data_key, KEY_LEN);
    random_bytes(options.salt, KEY_LEN);
    struct broker *b = broker_open(&options, error);
    if (b) arena_defer(a, close_broker, b);
    return b;
}

static void remove_file(void *disk, const char *name) { ((struct disk *)disk)->remove(disk, name); }

static void discard_unless_finished(void *directory) {
    const struct new_directory *d = directory;
    if (d->finished) return;
    struct arena a = {0};
    for (struct disk *const *disk = d->journals.disks; disk < d->journals.disks + d->journals.count; disk++) {
        (*disk)->list(*disk, remove_file, *disk);
        rmdir((*disk)->path);
    }
    unlink(path_join(&a, d->path, MASTER_KEY));
    if (!d->existed) rmdir(d->path);
    arena_free(&a);
}

static bool check_vacant(struct arena *a, const struct new_directory *d, const char *source,
                         struct error *error) {
    if (slice_starts_with(slice_of(path_join(a, d->path, "")), slice_of(path_join(a, source, ""))))
        return complain(error, "%s is inside %s. Give a directory elsewhere.", d->path, source);
    if (!d->existed) return true;
    const char **names = directory_list(a, d->path, error);
    if (names && *names && strcmp(*names, "lost+found") == 0) names++;
    return names &&
           (!*names || complain(error, "%s is not empty: it holds '%s'. Give a new or empty directory.",
                                d->path, *names));
}

struct new_directory *new_directory_begin(struct arena *a, const char *path, const char *source,
                                          uint32_t shards, struct error *error) {
    struct new_directory *d = ARENA_NEW(a, struct new_directory);
    d->path = path_absolute(a, path);
    d->existed = !path_is_missing(d->path);
    if (!check_vacant(a, d, path_absolute(a, source), error)) return NULL;
    bool made = true;
    while (made && d->journals.count < shards) {
        const char *journal = data_directory_journal_path(a, d->path, d->journals.count);
        struct disk *disk = directory_make(journal, error) ? journal_disk(a, journal, false, error) : NULL;
        made = disk != NULL;
        if (made) d->journals.disks[d->journals.count++] = disk;
    }
    arena_defer(a, discard_unless_finished, d);
    return made ? d : NULL;
}

void show_copy_progress(void *context, uint64_t done_bytes, uint64_t total_bytes) {
    struct copy_progress *progress = context;
    uint64_t tenths = 10 * done_bytes / total_bytes;
    if (isatty(STDERR_FILENO))
        progress_show(&progress->line, "MiB copied:", (int64_t)(done_bytes / MIB),
                      (int64_t)(total_bytes / MIB));
    else if (tenths != progress->tenths_logged)
        print_note("Copied %lu of %lu MiB.", done_bytes / MIB, total_bytes / MIB);
    progress->tenths_logged = tenths;
}

bool new_directory_copy(struct new_directory *d, const struct journals *source, struct error *error) {
    bool copied = true;
    for (uint32_t shard = 0; copied && shard < d->journals.count; shard++) {
        struct copy_progress progress = {0};
        struct journal_backup backup = {source->disks[shard], d->journals.disks[shard],
                                        .progress = show_copy_progress, .context = &progress};
        copied = journal_back_up(&backup, error);
        progress_clear(&progress.line);
    }
    return copied;
}

bool new_directory_finish(struct arena *a, struct new_directory *d, struct slice manifest,
                          const struct master_key *key, struct error *error) {
    d->finished = (!key || master_key_write(path_join(a, d->path, MASTER_KEY), key, error)) &&
                  file_replace(path_join(a, d->path, MANIFEST), manifest, error);
    return d->finished;
}

static void print_unreadable(struct audit *audit, struct slice what, const char *place) {
    printf("%s: %.*s %s\n", audit->remove ? "Lost" : place, SLICE_ARG(what),
           audit->remove ? "could not be read" : "cannot be read");
}

struct audit printing_audit(bool remove) {
    return (struct audit){remove, print_unreadable};
}

bool audit_journals(const struct journals *journals, const struct manifest *manifest, struct audit *audit,
                    struct error *error) {
    bool ok = true;
    for (uint32_t shard = 0; ok && shard < journals->count; shard++) {
        struct arena a = {0};
        struct broker *b = broker_on(&a, journals, shard, manifest, error);
        ok = b && broker_audit(b, audit, error);
        arena_free(&a);
    }
    return ok;
}
