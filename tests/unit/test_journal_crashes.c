/* Random work, faults and crashes against a model: a list of the records appended.
 * With two arguments, runs that many seeds from that first one. It runs on JetStream too: see
 * support/jetstream.h. */
#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "journal/journal.h"
#include "support/jetstream.h"
#include "support/sim_disk.h"
#include "support/test.h"

enum { SEGMENT = 32 * KIB, STEPS = 500, GROUP_MAX = 3, PAYLOAD_MAX = 9000, META_MAX = 40, HOLDS = 3 };

struct entry {
    uint64_t id, position, payload_at;
    uint32_t payload_len;
    bool ends_group;
};

struct held {
    struct journal_hold hold;
    struct entry entry;
};

struct world {
    struct rng rng;
    struct sim_disk *sim;
    struct jetstream *stream; /* NULL where the disk is the back end */
    struct journal_options options;
    struct journal *j;
    bool faulty;        /* a fault is armed or has struck */
    const char *broken; /* the first promise that was */
    struct error error;
    uint64_t next_id, crashes;
    struct entry entries[STEPS * GROUP_MAX];
    size_t count, sealed, durable; /* how many entries */
    size_t needed_from;            /* the first that no trim has given up */
    size_t replayed_from, replayed_to;
    uint64_t durable_trim, sealed_trim, appended_trim;
    struct held holds[HOLDS];
};

static bool expect(struct world *w, bool truth, const char *promise) {
    if (!truth && !w->broken) w->broken = promise;
    return truth;
}

static struct slice content_of(uint64_t id, char *out, size_t len) {
    for (size_t at = 0; at < len; at += 8) put_uint(out + at, scramble(id) + at, MIN(8, len - at));
    return slice_at(out, len);
}

static struct slice meta_of(uint64_t id, char out[META_MAX]) {
    return content_of(~id, out, 8 + id % (META_MAX - 8));
}

static bool replay(void *context, const struct journal_record *record, UNUSED struct error *error) {
    struct world *w = context;
    if (w->replayed_to == 0) {
        while (w->replayed_to < w->count && w->entries[w->replayed_to].position < record->position)
            w->replayed_to++;
        w->replayed_from = w->replayed_to;
    }
    if (!expect(w, w->replayed_to < w->count, "replay invents nothing")) return false;
    const struct entry *entry = &w->entries[w->replayed_to++];
    char meta[META_MAX];
    return expect(w,
                  slice_equal(record->meta, meta_of(entry->id, meta)) &&
                      record->position == entry->position && record->payload_at == entry->payload_at &&
                      record->payload_len == entry->payload_len,
                  "replay gives what was appended, in order and without gaps");
}

static void check_and_release(struct world *w, struct held *held) {
    if (!held->hold.position) return;
    char payload[PAYLOAD_MAX], expected[PAYLOAD_MAX];
    size_t len = held->entry.payload_len;
    if (journal_read(w->j, &held->hold, payload, len, true) == 0) {
        expect(w, slice_equal(slice_at(payload, len), content_of(held->entry.id, expected, len)),
               "a held payload reads as it was written");
    } else {
        expect(w, w->faulty, "a read fails only when the disk does");
    }
    journal_release(w->j, &held->hold);
}

static void arm_fault(struct world *w) {
    *(rng_one_in(&w->rng, 3) ? &w->sim->fail_in : &w->sim->die_in) = 1 + rng_below(&w->rng, 60);
    w->faulty = true;
}

static void stop(struct world *w) {
    if (!w->j) return;
    for (size_t i = 0; i < HOLDS; i++) check_and_release(w, &w->holds[i]);
    journal_close(w->j);
    w->j = NULL;
}

static void check_replay(struct world *w) {
    uint64_t start = journal_usage(w->j).start;
    size_t to = w->replayed_to;
    expect(w, to >= w->durable, "synced records survive");
    expect(w, to == 0 || w->entries[to - 1].ends_group, "a group survives whole or not at all");
    expect(w, w->replayed_from <= w->needed_from, "only what was trimmed is gone");
    expect(w, start >= w->durable_trim, "a synced trim stays");
    expect(w, w->replayed_from == 0 || w->entries[w->replayed_from - 1].position < start,
           "replay starts at the trim mark");
    w->count = w->sealed = w->durable = to;
    w->needed_from = w->replayed_from;
    w->durable_trim = w->sealed_trim = w->appended_trim = start;
}

static void crash(struct world *w) {
    stop(w);
    while (!w->j && !w->broken) {
        w->crashes++;
        (rng_one_in(&w->rng, 3) ? sim_disk_kill : sim_disk_cut_power)(w->sim);
        if (w->stream && rng_one_in(&w->rng, 3)) jetstream_lose_copy(&w->sim->disk);
        w->faulty = false;
        if (rng_one_in(&w->rng, 3)) arm_fault(w);
        w->options.random = rng_next(&w->rng);
        w->replayed_from = w->replayed_to = 0;
        if (w->stream) w->options.replica = jetstream_take_over(w->stream, &w->sim->disk, &w->error);
        if (!w->stream || w->options.replica) w->j = journal_open(&w->options, &w->error);
        expect(w, w->j || w->faulty, "recovery succeeds on a working disk");
    }
    if (w->j) check_replay(w);
}

static bool append_group(struct world *w, enum journal_need need) {
    size_t count = 1 + rng_below(&w->rng, GROUP_MAX);
    size_t len = rng_below(&w->rng, rng_one_in(&w->rng, 2) ? PAYLOAD_MAX : 100);
    if (!journal_begin(w->j, count * (JOURNAL_RECORD_OVERHEAD + META_MAX + len), need)) return false;
    while (count--) {
        char meta[META_MAX], payload[PAYLOAD_MAX];
        uint64_t id = w->next_id++;
        struct journal_record record = journal_append(w->j, meta_of(id, meta), content_of(id, payload, len));
        expect(w, w->count == 0 || record.position > w->entries[w->count - 1].position, "positions grow");
        w->entries[w->count++] =
            (struct entry){id, record.position, record.payload_at, record.payload_len, !count};
    }
    w->appended_trim = journal_usage(w->j).start;
    return true;
}

static void append(struct world *w) {
    bool has_room = !w->options.max_bytes && w->sim->capacity_bytes > 1000 * SEGMENT;
    bool appended = append_group(w, rng_below(&w->rng, JOURNAL_CARRY + 1));
    expect(w, appended || !has_room || w->faulty, "a disk with room refuses nothing");
}

static void seal(struct world *w) {
    journal_seal(w->j);
    w->sealed = w->count;
    w->sealed_trim = w->appended_trim;
}

static void sync_sealed(struct world *w) {
    if (journal_sync(w->j, &w->error)) {
        w->durable = w->sealed;
        w->durable_trim = w->sealed_trim;
        expect(w, (journal_durable(w->j) == journal_end(w->j)) == (w->durable == w->count),
               "durable meets end just when all is synced");
    } else if (expect(w, w->faulty, "a sync fails only when the disk does, not when it is full")) {
        crash(w);
    }
}

static void commit(struct world *w) {
    seal(w);
    sync_sealed(w);
}

static void trim(struct world *w) {
    if (w->needed_from == w->count) return;
    w->needed_from += rng_below(&w->rng, w->count - w->needed_from);
    journal_trim(w->j, w->entries[w->needed_from].position);
    append_group(w, JOURNAL_CARRY);
}

static void hold_another(struct world *w) {
    struct held *held = &w->holds[rng_below(&w->rng, HOLDS)];
    check_and_release(w, held);
    if (w->needed_from == w->count) return;
    held->entry = w->entries[w->needed_from + rng_below(&w->rng, w->count - w->needed_from)];
    held->hold = journal_hold(w->j, held->entry.payload_at);
}

static void maintain(struct world *w) {
    for (uint64_t steps = 1 + rng_below(&w->rng, 6); steps && journal_maintain(w->j); steps--) continue;
    if (w->stream) jetstream_purge(w->stream);
}

static const struct {
    void (*run)(struct world *);
    uint64_t percent;
} actions[] = {{append, 36},       {commit, 15},   {seal, 5},      {sync_sealed, 5}, {trim, 4},
               {hold_another, 14}, {maintain, 15}, {arm_fault, 5}, {crash, 1}};

static void step(struct world *w) {
    size_t i = 0;
    for (uint64_t roll = rng_below(&w->rng, 100); roll >= actions[i].percent; i++) roll -= actions[i].percent;
    actions[i].run(w);
    if (w->j && w->sim->dead && rng_one_in(&w->rng, 2)) crash(w);
    expect(w, w->sim->reads_of_files_being_written == 0, "no read meets a file being written");
    /* A step that failed half way may leave a file behind until the next start. */
    expect(w, !w->options.max_bytes || w->faulty || sim_disk_used_bytes(w->sim) <= w->options.max_bytes,
           "the files stay within max_bytes");
}

/* True if every promise held. */
static bool run_seed(uint64_t seed, bool skip_syncs, uint64_t *crashes) {
    struct world *w = NEW(struct world);
    w->rng.state = seed;
    w->sim = sim_disk_new(seed);
    w->sim->skip_syncs = skip_syncs;
    w->stream = jetstream_new(SEGMENT);
    w->options = (struct journal_options){
        .disk = &w->sim->disk, .segment_bytes = SEGMENT, .replay = replay, .context = w};
    uint64_t limit = 6 * SEGMENT + rng_below(&w->rng, 16 * SEGMENT);
    if (seed % 3 == 1) w->options.max_bytes = limit;
    if (seed % 3 == 2) w->sim->capacity_bytes = limit;

    crash(w);
    for (int i = 0; i < STEPS && !w->broken; i++) step(w);
    stop(w);
    bool held = !w->broken;
    if (!held && !skip_syncs) {
        print_error("seed %" PRIu64 " broke \"%s\"; latest error: %s\n", seed, w->broken, w->error.message);
    }
    *crashes += w->crashes;
    jetstream_free(w->stream);
    sim_disk_free(w->sim);
    free(w);
    return held;
}

struct seeds {
    uint64_t count, first;
};

static void no_crash_breaks_a_promise(void **state) {
    const struct seeds *seeds = *state;
    uint64_t crashes = 0;
    for (uint64_t i = 0; i < seeds->count; i++) assert_true(run_seed(seeds->first + i, false, &crashes));
    print_message("%" PRIu64 " crashes\n", crashes);
    assert_true(crashes > 2 * seeds->count);
}

TEST(a_disk_that_skips_syncs_is_caught) {
    if (jetstream_is_given()) skip(); /* which is durable without the disk */
    uint64_t crashes = 0;
    for (uint64_t seed = 0; seed < 10; seed++) assert_false(run_seed(seed, true, &crashes));
}

int main(int argc, char **argv) {
    struct seeds seeds = {150, 0};
    if (argc == 3) seeds = (struct seeds){strtoull(argv[1], NULL, 10), strtoull(argv[2], NULL, 10)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(no_crash_breaks_a_promise, &seeds),
        cmocka_unit_test(a_disk_that_skips_syncs_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
