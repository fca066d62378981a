#include "cli/founding.h"

#include "broker/shards.h"
#include "cli/cluster_marker.h"
#include "cli/files.h"
#include "cli/maintenance/resharding.h"
#include "cluster/history_stream.h"
#include "journal/copy.h"
#include "journal/journal.h"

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
           complain(
               t->error,
               "%s holds %u shard(s), and the cluster '%s' has %u. To join, give this node an empty "
               "--data. To found a cluster with this data, back it up and run 'sluice restore --shards %u'.",
               directory->path, held, t->given->cluster->name, count, count);
}

bool check_shard_count(struct attempt *t, uint32_t count) {
    return check_journal_count(t, count) && check_room(t, count);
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
bool found_cluster(struct attempt *t) {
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
    if (!check_shard_count(t, count) || (held > 1 && !check_seed_fits(t))) return false;
    uint64_t ends[SHARDS_MAX] = {0};
    for (uint32_t shard = 0; shard < count; shard++) {
        struct stream stream = stream_of(t, shard);
        if (shard < held && !find_journal_end(data_directory_journal_path(t->arena, directory->path, shard),
                                              &ends[shard], t->error))
            return false;
        if (shard != HOME_SHARD &&
            !stream_create(&stream, t->arena, value_new(t->arena, VALUE_OBJECT), t->error))
            return false;
    }
    struct manifest manifest =
        directory ? directory->manifest : manifest_generate(t->arena, options->account, options->region);
    struct value *charter = value_new(t->arena, VALUE_OBJECT);
    charter_put_keys(t->arena, charter, &manifest, &t->keys);
    charter_put_seed_ends(t->arena, charter, ends, count);
    return history_streams_create(t->home, t->arena, t->error) &&
           stream_create(&t->home->stream, t->arena, charter, t->error);
}
