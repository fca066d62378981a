#include "cli/maintenance/resharding.h"

#include "api/sqs/parcels.h"
#include "broker/cut.h"
#include "broker/reshard.h"
#include "cli/files.h"
#include "journal/journal.h"

#define SALVAGE_ADVICE "'sluice check --salvage' keeps what there is."

static bool note_record(void *marks, const struct journal_record *record, UNUSED struct error *error) {
    cut_note_record(marks, record->meta);
    return true;
}

static bool read_marks(struct arena *a, const struct disk *disk, struct cut_marks *marks,
                       struct error *error) {
    if (!journal_has_begun(a, disk))
        return complain(error, "%s is empty, so that shard's messages are missing. " SALVAGE_ADVICE,
                        disk->path);
    struct disk *reading = journal_disk(a, disk->path, true, error);
    struct journal *j =
        reading
            ? journal_open(&(struct journal_options){reading, .replay = note_record, .context = marks}, error)
            : NULL;
    if (j) journal_close(j);
    return j != NULL;
}

bool check_journals_fit(const struct journals *journals, struct error *error) {
    if (journals->count == 1) return true;
    struct arena a = {0};
    struct cut_marks *marks = ARENA_ARRAY(&a, struct cut_marks, journals->count);
    bool fit = true;
    for (uint32_t shard = 0; fit && shard < journals->count; shard++)
        fit = read_marks(&a, journals->disks[shard], &marks[shard], error);
    for (uint32_t shard = 0; fit && shard < journals->count; shard++)
        fit = !cut_is_behind(marks, journals->count, shard) ||
              complain(error,
                       "%s is older than the journals beside it, so messages may be missing or "
                       "doubled. " SALVAGE_ADVICE,
                       journals->disks[shard]->path);
    arena_free(&a);
    return fit;
}

void print_adoption(struct slice queue_name) {
    printf("Queue %.*s now holds messages whose own queue was lost, purged or deleted.\n",
           SLICE_ARG(queue_name));
}

static bool fill_shard(const struct resharding *given, struct reshard *r, uint32_t shard,
                       struct error *error) {
    struct arena a = {0};
    struct broker *b = broker_on(&a, given->to, shard, given->manifest, error);
    bool filled = b && reshard_fill(r, b, error);
    arena_free(&a);
    if (filled && given->to->count > 1) print_note("Wrote %u of %u shards.", shard + 1, given->to->count);
    return filled;
}

static bool deal_out(const struct resharding *given, struct broker *const *old_shards, struct error *error) {
    struct reshard *r = reshard_new(&(struct reshard_options){
        old_shards, given->from->count, given->to->count, parcel_read_content, given->salvage});
    for (struct slice name; given->adopts_orphans && (name = reshard_adopt_orphans(r)).ptr;)
        print_adoption(name);
    bool filled = true;
    for (uint32_t shard = 0; filled && shard < given->to->count; shard++)
        filled = fill_shard(given, r, shard, error);
    reshard_free(r);
    return filled;
}

bool reshard_journals(const struct resharding *given, struct error *error) {
    struct arena a = {0};
    struct broker *old_shards[SHARDS_MAX];
    bool ok = true;
    for (uint32_t shard = 0; ok && shard < given->from->count; shard++) {
        old_shards[shard] = broker_on(&a, given->from, shard, given->manifest, error);
        ok = old_shards[shard] && (!given->salvage || broker_audit(old_shards[shard], given->salvage, error));
    }
    ok = ok && deal_out(given, old_shards, error);
    arena_free(&a);
    return ok;
}
