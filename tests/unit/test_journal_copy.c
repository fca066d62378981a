/* Two machines take turns to write one journal through a replica, with power cuts on both. */
#include "base/buffer.h"
#include "base/bytes.h"
#include "broker/broker.h"
#include "journal/copy.h"
#include "journal/journal.h"
#include "support/sim_disk.h"
#include "support/test.h"

enum { SEGMENT = 32 * KIB, FRAMES_MAX = 4000, RECORDS_MAX = 4000, PAYLOAD_MAX = 9000, TURNS = 12 };

/* The replica, and the model. */
struct log {
    struct replica replica;
    struct buffer frames[FRAMES_MAX];
    size_t count, confirmations;
    bool fenced;

    struct journal_record records[RECORDS_MAX];
    size_t committed, replayed_to;
    uint64_t trim;
};

static bool confirm(struct replica *replica, struct error *error) {
    struct log *log = CONTAINER_OF(replica, struct log, replica);
    log->confirmations++;
    return !log->fenced || refuse(error, &ERROR_UNAVAILABLE, "fenced");
}

static bool commit(struct replica *replica, struct slice frame, struct error *error) {
    struct log *log = CONTAINER_OF(replica, struct log, replica);
    if (!confirm(replica, error)) return false;
    assert_true(log->count < FRAMES_MAX);
    buffer_add(&log->frames[log->count++], frame);
    return true;
}

static struct log *log_new(void) {
    struct log *log = NEW(struct log);
    log->replica = (struct replica){commit, confirm};
    return log;
}

static void log_free(struct log *log) {
    for (size_t i = 0; i < log->count; i++) buffer_free(&log->frames[i]);
    free(log);
}

static struct slice payload_of(uint64_t id, char *out, size_t len) {
    memset(out, (int)(id % 251), len);
    return slice_at(out, len);
}

static bool replay(void *context, const struct journal_record *record, UNUSED struct error *error) {
    struct log *log = context;
    uint64_t id = load_uint(record->meta.ptr, 8);
    assert_true(id < log->committed);
    assert_int_equal(record->payload_at, log->records[id].payload_at);
    if (log->replayed_to)
        assert_int_equal(id, log->replayed_to);
    else
        assert_true(id == 0 || log->records[id - 1].position < log->trim);
    log->replayed_to = id + 1;
    return true;
}

/* As a standby does: from the start of its last segment, or from the trim mark if the log has lost that. */
static void follow(struct log *log, struct sim_disk *sim, size_t frames_max) {
    struct error error;
    struct journal_copy *copy = copy_open(&sim->disk, SEGMENT, &error);
    assert_non_null(copy);
    uint64_t from = log->count ? frame_place_of(buffer_slice(&log->frames[log->count - 1])).trim_segment : 0;
    from = MAX(from, copy_last_segment(copy));
    for (size_t i = 0; i < log->count && frames_max; i++) {
        struct slice frame = buffer_slice(&log->frames[i]);
        if (frame_place_of(frame).segment < from) continue;
        enum copy_result result = copy_add(copy, frame, &error);
        if (result == COPY_GAP)
            result = copy_wipe(copy, &error) ? copy_add(copy, frame, &error) : COPY_FAILED;
        assert_int_equal(result, COPY_OK);
        if (--frames_max % 3 == 0) assert_true(copy_flush(copy, &error));
    }
    assert_true(copy_flush(copy, &error));
    copy_close(copy);
}

static struct journal *take_over(struct log *log, struct sim_disk *sim, uint64_t random) {
    struct error error = {0};
    follow(log, sim, SIZE_MAX);
    log->replayed_to = 0;
    log->fenced = false;
    struct journal *j =
        journal_open(&(struct journal_options){&sim->disk, &log->replica, .segment_bytes = SEGMENT,
                                               .random = random, .replay = replay, .context = log},
                     &error);
    assert_string_equal(j ? "" : error.message, "");
    assert_int_equal(log->replayed_to, log->committed);

    for (size_t id = 0; id < log->committed; id++) {
        const struct journal_record *record = &log->records[id];
        char expected[PAYLOAD_MAX], found[PAYLOAD_MAX];
        if (record->position < log->trim) continue;
        struct journal_hold hold = journal_hold(j, record->payload_at);
        assert_int_equal(journal_read(j, &hold, found, record->payload_len, true), 0);
        assert_true(
            slice_equal(payload_of(id, expected, record->payload_len), slice_at(found, record->payload_len)));
        journal_release(j, &hold);
    }
    return j;
}

static bool write_one(struct log *log, struct journal *j, struct rng *rng) {
    char meta[8], payload[PAYLOAD_MAX];
    struct error error;
    size_t len = rng_below(rng, PAYLOAD_MAX);
    if (log->committed && rng_one_in(rng, 15))
        journal_trim(j, log->records[rng_below(rng, log->committed)].position);
    assert_true(journal_begin(j, JOURNAL_RECORD_OVERHEAD + sizeof meta + len, JOURNAL_GROW));
    put_uint(meta, log->committed, 8);
    log->records[log->committed] =
        journal_append(j, slice_at(meta, 8), payload_of(log->committed, payload, len));
    journal_seal(j);
    if (!journal_sync(j, &error)) return false;
    log->committed++;
    log->trim = journal_usage(j).start;
    while (rng_one_in(rng, 2) && journal_maintain(j)) continue;
    return true;
}

TEST(whoever_takes_over_has_exactly_what_was_committed) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        struct rng rng = {seed};
        struct log *log = log_new();
        struct sim_disk *machines[] = {sim_disk_new(seed), sim_disk_new(~seed)};
        for (int turn = 0; turn < TURNS; turn++) {
            size_t owner = rng_below(&rng, 2);
            struct journal *j = take_over(log, machines[owner], rng_next(&rng));
            for (uint64_t left = rng_below(&rng, 40); left; left--) {
                assert_true(write_one(log, j, &rng));
                if (rng_one_in(&rng, 8)) follow(log, machines[!owner], 1 + rng_below(&rng, 12));
                if (rng_one_in(&rng, 10)) sim_disk_cut_power(machines[!owner]);
            }
            log->fenced = true;
            assert_false(write_one(log, j, &rng));
            journal_close(j);
            if (rng_one_in(&rng, 2)) sim_disk_cut_power(machines[owner]);
        }
        sim_disk_free(machines[0]);
        sim_disk_free(machines[1]);
        log_free(log);
    }
}

static struct log *log_of_one_writer(uint64_t seed, int writes) {
    struct rng rng = {seed};
    struct log *log = log_new();
    struct sim_disk *sim = sim_disk_new(seed);
    struct journal *j = take_over(log, sim, seed);
    while (writes--) assert_true(write_one(log, j, &rng));
    journal_close(j);
    sim_disk_free(sim);
    return log;
}

TEST(a_copy_refuses_frames_that_are_damaged_missing_or_of_another_history) {
    struct log *ours = log_of_one_writer(1, 3), *theirs = log_of_one_writer(2, 3);
    struct sim_disk *sim = sim_disk_new(0);
    struct error error;
    struct journal_copy *copy = copy_open(&sim->disk, SEGMENT, &error);
    struct buffer *second = &ours->frames[1];
    assert_int_equal(copy_add(copy, buffer_slice(second), &error), COPY_GAP);
    assert_int_equal(copy_add(copy, buffer_slice(&ours->frames[0]), &error), COPY_OK);
    assert_int_equal(copy_add(copy, buffer_slice(&theirs->frames[0]), &error), COPY_DIFFERENT);
    assert_int_equal(copy_add(copy, buffer_slice(&ours->frames[2]), &error), COPY_GAP);

    for (size_t at = 0; at < second->len; at++) {
        second->ptr[at] ^= 4;
        assert_int_equal(copy_add(copy, buffer_slice(second), &error), COPY_DAMAGED);
        second->ptr[at] ^= 4;
        assert_int_equal(copy_add(copy, slice_at(second->ptr, at), &error), COPY_DAMAGED);
    }
    assert_int_equal(copy_add(copy, buffer_slice(second), &error), COPY_OK);
    copy_close(copy);
    sim_disk_free(sim);
    log_free(ours);
    log_free(theirs);
}

struct counting_executor {
    struct executor executor;
    int posted;
};

static void count_post(struct executor *executor, UNUSED struct task *task) {
    CONTAINER_OF(executor, struct counting_executor, executor)->posted++;
}

TEST(a_reply_that_wrote_nothing_still_waits_for_the_fence) {
    struct log *log = log_new();
    struct sim_disk *sim = sim_disk_new(0);
    struct clock clock = system_clock();
    struct error error;
    struct broker *b = broker_open(
        &(struct broker_options){
            .disk = &sim->disk, .replica = &log->replica, .segment_bytes = SEGMENT, .clock = &clock},
        &error);
    struct counting_executor thread = {{count_post}};
    for (int round = 0; round < 3; round++) {
        struct commit_wait wait = {.executor = &thread.executor, .position = broker_position(b)};
        log->fenced = round > 0;
        broker_await(b, &wait);
        broker_flush(b);
        assert_int_equal(thread.posted, round);
        broker_step(b, BROKER_SYNC);
        assert_int_equal(thread.posted, round + 1);
        assert_int_equal(wait.lost, log->fenced);
    }
    assert_int_equal(log->count, 0);
    broker_close(b);
    sim_disk_free(sim);
    log_free(log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whoever_takes_over_has_exactly_what_was_committed),
        cmocka_unit_test(a_copy_refuses_frames_that_are_damaged_missing_or_of_another_history),
        cmocka_unit_test(a_reply_that_wrote_nothing_still_waits_for_the_fence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
