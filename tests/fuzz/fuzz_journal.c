/* Recovery of a damaged directory. The input is a list of edits to a small, good journal. An edit may mend
 * the checksums, or the fuzzer would never get past them. */
#include "journal/files.h"
#include "journal/frame.h"
#include "journal/salvage.h"
#include "support/sim_disk.h"

enum { SEGMENT = 16 * KIB, BLOCKS = SEGMENT / DISK_BLOCK, RECORDS = 20, FILES = 8, SUMMARY_CHECKED_FROM = 8 };
enum edit { WRITE, WRITE_AND_MEND, TRUNCATE, REMOVE, RENAME, EDITS };

struct replayed {
    uint64_t count, end, payload_at;
    uint32_t payload_len, checksum;
};

static bool replay(void *context, const struct journal_record *record, UNUSED struct error *error) {
    struct replayed *seen = context;
    uint64_t end = record->payload_at + record->payload_len;
    ASSERT(record->position >= seen->end && record->position / SEGMENT == (end - 1) / SEGMENT);
    *seen = (struct replayed){seen->count + 1, end, record->payload_at, record->payload_len,
                              seen->checksum ^ journal_checksum(record->meta)};
    return true;
}

static struct journal *open_journal(struct sim_disk *sim, struct replayed *seen) {
    struct error error = {0};
    struct journal_options options = {.disk = &sim->disk,
                                      .segment_bytes = SEGMENT,
                                      .random = sim->calls,
                                      .replay = replay,
                                      .context = seen};
    struct journal *j = journal_open(&options, &error);
    ASSERT(j || error.kind);
    return j;
}

static void commit(struct journal *j, int records) {
    struct error error = {0};
    for (int i = 0; i < records; i++) {
        ASSERT(journal_begin(j, 64, JOURNAL_GROW));
        journal_append(j, S("metadata"), S("payload"));
    }
    journal_seal(j);
    ASSERT(journal_sync(j, &error));
}

static void write_good_journal(struct sim_disk *sim) {
    struct journal *j = open_journal(sim, &(struct replayed){0});
    for (int i = 0; i < RECORDS / 2; i++) commit(j, 2);
    journal_trim(j, 2 * SEGMENT);
    for (int i = 0; i < 4; i++) commit(j, 1);
    while (journal_maintain(j)) continue;
    journal_close(j);
}

static void mend(struct sim_disk *sim, enum file_kind kind, const char *name, size_t block_at) {
    struct slice file = sim_disk_peek(sim, name);
    char bytes[SEGMENT];
    if (kind == FILE_SUMMARY) {
        put_uint(bytes, journal_checksum(slice_skip(file, SUMMARY_CHECKED_FROM)), 4);
        sim_disk_overwrite(sim, name, SUMMARY_CHECKED_FROM - 4, slice_at(bytes, 4));
        return;
    }
    struct slice rest = slice_head(slice_skip(file, block_at), SEGMENT);
    if (rest.len < FRAME_HEADER_BYTES) return;
    put_bytes(bytes, rest);
    struct frame frame = frame_load(bytes);
    if (frame.records_len > rest.len - FRAME_HEADER_BYTES) return;
    frame_finish(bytes, &frame);
    sim_disk_overwrite(sim, name, block_at, slice_at(bytes, FRAME_HEADER_BYTES));
}

static void apply_edit(struct sim_disk *sim, struct reader *r) {
    enum edit edit = read_uint(r, 1) % EDITS;
    enum file_kind kind = read_uint(r, 1) % FILE_KINDS;
    struct file_name name = file_name(kind, 1 + read_uint(r, 1) % FILES);
    size_t block_at = read_uint(r, 1) % BLOCKS * DISK_BLOCK, offset = read_uint(r, 1);
    struct slice bytes = read_bytes(r, read_uint(r, 1) % 16);
    if (!sim_disk_peek(sim, name.text).ptr) return;

    if (edit <= WRITE_AND_MEND) sim_disk_overwrite(sim, name.text, block_at + offset, bytes);
    if (edit == WRITE_AND_MEND) mend(sim, kind, name.text, block_at);
    if (edit == TRUNCATE) sim_disk_truncate(sim, name.text, block_at + offset);
    if (edit == REMOVE) file_remove(&sim->disk, name);
    if (edit == RENAME) sim->disk.rename(&sim->disk, name.text, file_name(kind, 1 + offset % FILES).text);
}

/* Whatever recovery accepts can be read, appended to and recovered again. */
static void check_usable(struct sim_disk *sim, struct journal *j, const struct replayed *seen) {
    char payload[SEGMENT];
    if (seen->payload_len) {
        struct journal_hold hold = journal_hold(j, seen->payload_at);
        ASSERT(journal_read(j, &hold, payload, seen->payload_len, true) == 0);
        journal_release(j, &hold);
    }
    commit(j, 1);
    uint64_t end = journal_end(j);
    journal_close(j);

    struct replayed again = {0};
    j = open_journal(sim, &again);
    if (!j) return; /* a forged header further on may call the new tail damage */
    ASSERT(again.end >= end);
    journal_close(j);
}

static void ignore_finding(UNUSED void *context, UNUSED enum damage_outcome outcome,
                           UNUSED const char *text) {}

/* Whatever a salvage writes, recovery accepts. A small disk ends those that a forged trim mark makes long. */
static void check_salvage(struct sim_disk *sim) {
    struct sim_disk *saved = sim_disk_new(0);
    struct error error;
    saved->capacity_bytes = 64UL * SEGMENT;
    if (journal_salvage(&(struct journal_salvaging){&sim->disk, &saved->disk, SEGMENT, ignore_finding},
                        &error)) {
        struct journal *j = open_journal(saved, &(struct replayed){0});
        ASSERT(j);
        journal_close(j);
    }
    sim_disk_free(saved);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct sim_disk *sim = sim_disk_new(0);
    write_good_journal(sim);
    for (struct reader r = {slice_at(data, size)}; r.rest.len && !r.overrun;) apply_edit(sim, &r);
    check_salvage(sim);
    struct replayed seen = {0};
    struct journal *j = open_journal(sim, &seen);
    ASSERT(j || size > 0);
    if (j) check_usable(sim, j, &seen);
    sim_disk_free(sim);
    return 0;
}
