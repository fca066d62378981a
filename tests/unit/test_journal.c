/* The journal's promises, as scenarios on a simulated disk, or on JetStream (see support/jetstream.h). */
#include <errno.h>
#include <stdio.h>

#include "journal/files.h"
#include "journal/frame.h"
#include "support/jetstream.h"
#include "support/sim_disk.h"
#include "support/test.h"

enum {
    SEGMENT = 64 * KIB,
    SMALL = 100,      /* a payload whose frame takes one block */
    LARGE = 19 * KIB, /* three fill a segment */
    RECORDS_MAX = 4000,
};

#define SEGMENT_FILE(number) (file_name(FILE_SEGMENT, number).text)
#define SUMMARY_FILE(number) (file_name(FILE_SUMMARY, number).text)

struct world {
    struct sim_disk *sim;
    struct jetstream *stream;   /* NULL where the disk is the back end */
    bool loses_disk;            /* at each restart */
    struct sim_disk at_opening; /* the counts as the journal was last opened */
    uint64_t used_at_opening;
    struct journal_options options;
    struct journal *j;
    struct error error;
    struct journal_record records[RECORDS_MAX];
    uint64_t count, replayed_from, replayed, wakes;
};

static bool replay(void *context, const struct journal_record *record, UNUSED struct error *error) {
    struct world *w = context;
    uint64_t id = load_uint(record->meta.ptr, 8);
    if (w->replayed == 0) w->replayed_from = id;
    assert_int_equal(id, w->replayed_from + w->replayed++);
    assert_int_equal(record->position, w->records[id].position);
    assert_int_equal(record->payload_at, w->records[id].payload_at);
    assert_int_equal(record->payload_len, w->records[id].payload_len);
    return true;
}

static void wake(void *context) { ((struct world *)context)->wakes++; }

static void stop(struct world *w) {
    if (w->j) journal_close(w->j);
    w->j = NULL;
}

static bool try_restart(struct world *w) {
    stop(w);
    w->options.random++;
    w->replayed = w->replayed_from = 0;
    w->error = (struct error){0};
    if (w->loses_disk) jetstream_lose_copy(&w->sim->disk);
    if (w->stream) w->options.replica = jetstream_take_over(w->stream, &w->sim->disk, &w->error);
    w->at_opening = *w->sim;
    w->used_at_opening = sim_disk_used_bytes(w->sim);
    if (!w->stream || w->options.replica) w->j = journal_open(&w->options, &w->error);
    return w->j;
}

static void restart(struct world *w) {
    if (!try_restart(w)) fail_msg("%s", w->error.message);
    w->count = w->replayed_from + w->replayed;
}

static void expect_refusal(struct world *w, const char *words) {
    assert_false(try_restart(w));
    if (!strstr(w->error.message, words)) fail_msg("\"%s\" lacks \"%s\"", w->error.message, words);
    assert_int_equal(w->sim->writes, w->at_opening.writes);
    assert_int_equal(sim_disk_used_bytes(w->sim), w->used_at_opening);
}

static int set_up(void **state) {
    struct world *w = *state = NEW(struct world);
    w->sim = sim_disk_new(1);
    w->stream = jetstream_new(SEGMENT);
    w->options = (struct journal_options){.disk = &w->sim->disk,
                                          .segment_bytes = SEGMENT,
                                          .replay = replay,
                                          .wants_maintenance = wake,
                                          .context = w};
    restart(w);
    return 0;
}

static int set_up_to_lose_disk(void **state) {
    set_up(state);
    ((struct world *)*state)->loses_disk = true;
    return 0;
}

static int tear_down(void **state) {
    struct world *w = *state;
    stop(w);
    uint64_t bad_reads = w->sim->reads_of_files_being_written;
    jetstream_free(w->stream);
    sim_disk_free(w->sim);
    free(w);
    return bad_reads != 0;
}

static bool try_append(struct world *w, size_t len, enum journal_need need) {
    char meta[8], payload[LARGE];
    if (!journal_begin(w->j, JOURNAL_RECORD_OVERHEAD + sizeof meta + len, need)) return false;
    assert_true(w->count < RECORDS_MAX);
    put_uint(meta, w->count, 8);
    memset(payload, (char)w->count, len);
    w->records[w->count++] = journal_append(w->j, slice_at(meta, 8), slice_at(payload, len));
    return true;
}

static void commit(struct world *w) {
    journal_seal(w->j);
    if (!journal_sync(w->j, &w->error)) fail_msg("%s", w->error.message);
    assert_int_equal(journal_durable(w->j), journal_end(w->j));
}

static void maintain(struct world *w) {
    while (journal_maintain(w->j)) continue;
}

static void commit_each(struct world *w, int count, size_t len) {
    for (int i = 0; i < count; i++) {
        assert_true(try_append(w, len, JOURNAL_GROW));
        commit(w);
    }
}

static int commit_until_refused(struct world *w, enum journal_need need) {
    int count = 0;
    for (; try_append(w, LARGE, need); count++) {
        commit(w);
        maintain(w);
    }
    return count;
}

static void trim_to_segment(struct world *w, uint64_t number) {
    journal_trim(w->j, number * SEGMENT);
    assert_true(try_append(w, 0, JOURNAL_CARRY));
    commit(w);
}

static void expect_held_payload(struct world *w, struct journal_hold hold, uint64_t id) {
    char payload[LARGE], expected[LARGE];
    size_t len = w->records[id].payload_len;
    assert_int_equal(journal_read(w->j, &hold, payload, len, true), 0);
    assert_memory_equal(payload, memset(expected, (char)id, len), len);
    journal_release(w->j, &hold);
}

static struct journal_hold hold(struct world *w, uint64_t id) {
    return journal_hold(w->j, w->records[id].payload_at);
}

static void expect_payloads_from(struct world *w, uint64_t id) {
    for (; id < w->count; id++) expect_held_payload(w, hold(w, id), id);
}

static bool exists(struct world *w, const char *name) { return sim_disk_peek(w->sim, name).ptr; }

static void remove_file(struct world *w, const char *name) {
    assert_int_equal(w->sim->disk.remove(&w->sim->disk, name), 0);
}

static struct frame first_frame(struct world *w, uint64_t number) {
    return frame_load(sim_disk_peek(w->sim, SEGMENT_FILE(number)).ptr);
}

/* With good checksums. */
static void replace_first_frame(struct world *w, uint64_t number, struct frame frame) {
    char block[DISK_BLOCK];
    memcpy(block, sim_disk_peek(w->sim, SEGMENT_FILE(number)).ptr, sizeof block);
    frame_finish(block, &frame);
    sim_disk_overwrite(w->sim, SEGMENT_FILE(number), 0, slice_at(block, sizeof block));
}

#define SCENARIO(name)                                    \
    static void name##_in(struct world *w);               \
    static void name(void **state) { name##_in(*state); } \
    static void name##_in(struct world *w)

/* Writing and reading. */

TEST(the_checksum_is_crc32c) { assert_int_equal(journal_checksum(S("123456789")), 0xe3069283); }

SCENARIO(synced_records_survive_a_power_cut_and_unsynced_ones_do_not) {
    commit_each(w, 10, LARGE);
    assert_true(try_append(w, SMALL, JOURNAL_GROW));
    assert_true(journal_durable(w->j) < journal_end(w->j));
    expect_payloads_from(w, 0);
    stop(w);
    sim_disk_cut_power(w->sim);
    restart(w);
    assert_int_equal(w->replayed, 10);
    expect_payloads_from(w, 0);
}

SCENARIO(a_commit_is_one_write_and_one_sync_and_an_idle_journal_does_nothing) {
    commit_each(w, 3, SMALL);
    maintain(w);
    struct sim_disk before = *w->sim;
    w->wakes = 0;
    commit_each(w, 1, SMALL);
    commit(w);
    assert_int_equal(w->sim->writes - before.writes, 1);
    uint64_t syncs = w->stream ? 0 : 1; /* JetStream does its own */
    assert_int_equal(w->sim->syncs - before.syncs, syncs);
    assert_int_equal(w->sim->calls - before.calls, 1 + syncs);
    assert_int_equal(w->wakes, 0);
    assert_false(journal_maintain(w->j));
}

SCENARIO(the_largest_append_fits_in_a_segment) {
    commit_each(w, 1, SMALL);
    size_t len = journal_append_max(w->j) - JOURNAL_RECORD_OVERHEAD - 8;
    char meta[8], *payload = allocate_zeroed(len);
    for (int i = 0; i < 2; i++) {
        put_uint(meta, w->count, 8);
        assert_true(journal_begin(w->j, journal_append_max(w->j), JOURNAL_GROW));
        w->records[w->count++] = journal_append(w->j, slice_at(meta, 8), slice_at(payload, len));
        commit(w);
    }
    free(payload);
    commit_each(w, 1, 0);
    restart(w);
    assert_int_equal(w->replayed, 4);
}

SCENARIO(only_the_latest_two_segments_are_cached_and_a_long_log_takes_few_descriptors) {
    commit_each(w, 300, LARGE);
    struct journal_hold cold = hold(w, 293), warm = hold(w, 294);
    char byte;
    assert_null(cold.cached);
    assert_non_null(warm.cached);
    assert_int_equal(journal_read(w->j, &cold, &byte, 1, false), -EAGAIN);
    commit_each(w, 12, LARGE);
    expect_held_payload(w, cold, 293);
    expect_held_payload(w, warm, 294);
    expect_payloads_from(w, 0);
    assert_in_range(w->sim->open_files, 1, 33);
}

SCENARIO(a_failed_sync_names_the_file_and_makes_nothing_durable) {
    uint64_t durable = journal_durable(w->j);
    assert_true(try_append(w, SMALL, JOURNAL_GROW));
    journal_seal(w->j);
    w->sim->fail_in = 2;
    assert_false(journal_sync(w->j, &w->error));
    assert_string_equal(w->error.message, "sim/0000000001.journal: cannot sync: Input/output error");
    assert_int_equal(journal_durable(w->j), durable);
}

SCENARIO(in_memory_everything_is_durable_at_once_and_the_limit_holds) {
    w->options.disk = NULL;
    w->options.max_bytes = 8 * SEGMENT;
    restart(w);
    while (try_append(w, LARGE, JOURNAL_GROW)) assert_int_equal(journal_durable(w->j), journal_end(w->j));
    assert_int_equal(w->count, 15);
    assert_true(journal_usage(w->j).short_of_space);
    expect_payloads_from(w, 0);

    struct journal_hold held = hold(w, 0);
    trim_to_segment(w, 5);
    assert_int_equal(journal_usage(w->j).disk_bytes, SEGMENT);
    assert_false(journal_usage(w->j).short_of_space);
    commit_each(w, 9, LARGE);
    expect_held_payload(w, held, 0);
    expect_payloads_from(w, 12);
}

/* Trimming and spares. */

SCENARIO(a_trimmed_segment_goes_only_when_the_trim_is_durable_and_its_holds_are_released) {
    commit_each(w, 12, LARGE);
    struct journal_hold held = hold(w, 3);
    journal_trim(w->j, 3 * SEGMENT + 5);
    assert_int_equal(journal_usage(w->j).start, 3 * SEGMENT);
    assert_true(try_append(w, LARGE, JOURNAL_GROW));
    maintain(w);
    assert_true(exists(w, SEGMENT_FILE(1)));
    commit(w);
    maintain(w);
    assert_false(exists(w, SEGMENT_FILE(1)));
    assert_true(exists(w, SEGMENT_FILE(2)));

    w->wakes = 0;
    expect_held_payload(w, held, 3);
    assert_int_equal(w->wakes, 1);
    maintain(w);
    assert_false(exists(w, SEGMENT_FILE(2)) || exists(w, SUMMARY_FILE(2)));
    restart(w);
    assert_int_equal(w->replayed_from, 6);
}

SCENARIO(frames_in_a_recycled_file_are_neither_replayed_nor_taken_for_damage) {
    for (int i = 0; i < 300; i++) {
        journal_trim(w->j, journal_end(w->j));
        commit_each(w, 1, SMALL);
        maintain(w);
        restart(w);
        assert_int_equal(w->count, i + 1);
    }
    assert_in_range(sim_disk_used_bytes(w->sim), SEGMENT, 8 * SEGMENT);
}

SCENARIO(a_drained_backlog_gives_its_space_back) {
    commit_each(w, 300, LARGE);
    maintain(w);
    assert_int_equal(journal_usage(w->j).disk_bytes, sim_disk_used_bytes(w->sim));
    trim_to_segment(w, 100);
    maintain(w);
    assert_in_range(sim_disk_used_bytes(w->sim), SEGMENT, 10 * SEGMENT);
    assert_int_equal(journal_usage(w->j).disk_bytes, sim_disk_used_bytes(w->sim));
}

SCENARIO(a_burst_is_not_refused_while_maintenance_is_behind) {
    for (int i = 0; i < 300; i++) assert_true(try_append(w, LARGE, JOURNAL_GROW));
    assert_false(journal_usage(w->j).short_of_space);
    commit(w);
    restart(w);
    assert_int_equal(w->replayed, 300);
}

SCENARIO(spares_are_prewritten_for_small_frames_and_not_for_a_growing_backlog) {
    maintain(w);
    assert_int_equal(w->sim->bytes_written, 0);
    commit_each(w, 2, SMALL);
    maintain(w);
    assert_int_equal(w->sim->bytes_written, 2 * DISK_BLOCK + 4 * DISK_BLOCK); /* it keeps pace with them */
    commit_each(w, 6, SMALL);
    maintain(w);
    assert_int_equal(w->sim->bytes_written, 8 * DISK_BLOCK + SEGMENT);

    w->sim->bytes_written = 0;
    for (int i = 0; i < 30; i++) {
        for (int k = 0; k < 3; k++) assert_true(try_append(w, LARGE, JOURNAL_GROW));
        commit(w);
        maintain(w);
    }
    assert_in_range(w->sim->bytes_written, 30 * 3 * LARGE, 33 * SEGMENT);
}

/* Running out of space. */

static void fill_restart_and_drain(struct world *w) {
    maintain(w);
    assert_true(commit_until_refused(w, JOURNAL_GROW) > 0);
    assert_true(journal_usage(w->j).short_of_space);
    restart(w);
    maintain(w);
    assert_false(try_append(w, LARGE, JOURNAL_GROW));
    assert_true(commit_until_refused(w, JOURNAL_DRAIN) >= 3);
    restart(w);
    maintain(w);
    assert_int_equal(commit_until_refused(w, JOURNAL_CARRY), 5);
    while (try_append(w, 0, JOURNAL_CARRY)) commit(w);
    expect_payloads_from(w, 0);

    trim_to_segment(w, journal_end(w->j) / SEGMENT);
    maintain(w);
    assert_false(journal_usage(w->j).short_of_space);
    commit_each(w, 3, LARGE);
}

SCENARIO(a_full_disk_refuses_growth_then_draining_then_carrying_and_recovers) {
    w->sim->capacity_bytes = 30 * SEGMENT;
    fill_restart_and_drain(w);
}

SCENARIO(so_does_a_quota_that_free_space_does_not_show) {
    w->sim->quota_bytes = 30 * SEGMENT;
    fill_restart_and_drain(w);
}

SCENARIO(so_does_the_smallest_limit) {
    w->options.max_bytes = 6 * SEGMENT - 1;
    expect_refusal(w, "the minimum is 393216");
    w->options.max_bytes++;
    restart(w);
    fill_restart_and_drain(w);
    assert_in_range(sim_disk_used_bytes(w->sim), SEGMENT, w->options.max_bytes);
}

SCENARIO(a_disk_that_another_program_fills_refuses_appends_until_it_has_room) {
    commit_each(w, 10, LARGE);
    w->sim->capacity_bytes = 0;
    while (try_append(w, LARGE, JOURNAL_GROW)) commit(w);
    assert_true(journal_usage(w->j).short_of_space);
    assert_true(commit_until_refused(w, JOURNAL_CARRY) >= 6);
    w->sim->capacity_bytes = 100 * SEGMENT;
    maintain(w);
    commit_each(w, 10, LARGE);
}

SCENARIO(a_log_over_a_lowered_limit_can_drain) {
    commit_each(w, 60, LARGE);
    w->options.max_bytes = 8 * SEGMENT;
    restart(w);
    assert_false(try_append(w, SMALL, JOURNAL_GROW));
    assert_true(try_append(w, LARGE, JOURNAL_DRAIN));
    trim_to_segment(w, 21);
    maintain(w);
    assert_in_range(sim_disk_used_bytes(w->sim), SEGMENT, w->options.max_bytes);
    commit_each(w, 3, LARGE);
}

SCENARIO(so_can_a_copy_of_it_that_has_no_spares) {
    commit_each(w, 59, LARGE);
    stop(w);
    for (uint64_t spare = 21; exists(w, SEGMENT_FILE(spare)); spare++) remove_file(w, SEGMENT_FILE(spare));
    w->options.max_bytes = 8 * SEGMENT;
    restart(w);
    assert_false(try_append(w, SMALL, JOURNAL_GROW));
    assert_in_range(commit_until_refused(w, JOURNAL_DRAIN), 3, 6);
}

/* Summaries. */

SCENARIO(a_restart_reads_summaries_instead_of_old_bodies) {
    commit_each(w, 150, LARGE);
    maintain(w);
    assert_false(exists(w, SUMMARY_FILE(1)));
    restart(w);
    assert_int_equal(w->replayed, 150);
    assert_in_range(w->sim->bytes_read - w->at_opening.bytes_read, SEGMENT, 5 * SEGMENT);
}

SCENARIO(a_bad_summary_is_ignored_and_rebuilt) {
    commit_each(w, 15, LARGE);
    maintain(w);
    size_t len = sim_disk_peek(w->sim, SUMMARY_FILE(2)).len;
    for (size_t at = 0; at < len; at++) {
        sim_disk_flip_bit(w->sim, SUMMARY_FILE(2), at);
        sim_disk_truncate(w->sim, SUMMARY_FILE(3), at);
        sim_disk_overwrite(w->sim, SUMMARY_FILE(4), 0, sim_disk_peek(w->sim, SUMMARY_FILE(2)));
        restart(w);
        assert_int_equal(w->replayed, 15);
        assert_false(exists(w, SUMMARY_FILE(2)) || exists(w, SUMMARY_FILE(3)) || exists(w, SUMMARY_FILE(4)));
        maintain(w);
        assert_int_equal(sim_disk_peek(w->sim, SUMMARY_FILE(3)).len, len);
    }
}

/* Damage. */

SCENARIO(any_flipped_bit_in_a_synced_frame_is_damage) {
    commit_each(w, 20, SMALL);
    journal_mark_synced(w->j, JOURNAL_DRAIN);
    journal_seal(w->j);
    assert_true(journal_sync(w->j, &w->error));
    stop(w);
    const uint64_t ids[] = {0, 7, 14, 15, 19};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        const struct journal_record *record = &w->records[ids[i]];
        uint64_t number = record->position / SEGMENT,
                 frame_at = record->position % SEGMENT - FRAME_HEADER_BYTES;
        char words[100];
        snprintf(words, sizeof words, "%s: damaged at offset %d,", SEGMENT_FILE(number), (int)frame_at);
        for (size_t at = frame_at; at < record->payload_at % SEGMENT + SMALL; at++) {
            sim_disk_flip_bit(w->sim, SEGMENT_FILE(number), at);
            expect_refusal(w, words);
            sim_disk_flip_bit(w->sim, SEGMENT_FILE(number), at);
        }
    }
    restart(w);
    assert_int_equal(w->replayed, 20);
}

SCENARIO(damage_across_two_segments_is_not_taken_for_a_torn_tail) {
    commit_each(w, 17, SMALL);
    sim_disk_flip_bit(w->sim, SEGMENT_FILE(1), SEGMENT - DISK_BLOCK);
    sim_disk_flip_bit(w->sim, SEGMENT_FILE(2), 0);
    expect_refusal(w, "0000000001.journal: damaged at offset 61440");
}

SCENARIO(a_torn_tail_is_cut_and_what_lay_past_it_never_returns) {
    commit_each(w, 2, SMALL);
    for (int i = 0; i < 3; i++) {
        assert_true(try_append(w, SMALL, JOURNAL_GROW));
        journal_seal(w->j);
    }
    commit(w);
    sim_disk_flip_bit(w->sim, SEGMENT_FILE(1), w->records[2].payload_at % SEGMENT);
    restart(w);
    assert_int_equal(w->replayed, 2);
    commit_each(w, 1, SMALL);
    restart(w);
    assert_int_equal(w->replayed, 3);
    expect_payloads_from(w, 0);
}

SCENARIO(any_missing_or_short_segment_is_named) {
    commit_each(w, 18, LARGE);
    trim_to_segment(w, 3);
    maintain(w);
    stop(w);
    struct disk *disk = &w->sim->disk;
    for (uint64_t number = 3; number <= w->records[w->count - 1].position / SEGMENT; number++) {
        char words[100], saved[SEGMENT];
        snprintf(words, sizeof words, "%s: the segment is missing", SEGMENT_FILE(number));
        disk->rename(disk, SEGMENT_FILE(number), "aside");
        expect_refusal(w, words);
        disk->rename(disk, "aside", SEGMENT_FILE(number));

        snprintf(words, sizeof words, "%s: the segment is cut short", SEGMENT_FILE(number));
        memcpy(saved, sim_disk_peek(w->sim, SEGMENT_FILE(number)).ptr, SEGMENT);
        for (int size = SEGMENT - 1; size >= 0; size -= SEGMENT / 3) {
            sim_disk_truncate(w->sim, SEGMENT_FILE(number), (size_t)size);
            expect_refusal(w, words);
        }
        sim_disk_overwrite(w->sim, SEGMENT_FILE(number), 0, slice_at(saved, SEGMENT));
    }
    restart(w);
    assert_int_equal(w->count, 19);
}

SCENARIO(losing_the_only_segment_is_noticed_by_its_spares) {
    commit_each(w, 1, SMALL);
    maintain(w);
    remove_file(w, SEGMENT_FILE(1));
    expect_refusal(w, "the segment before it is missing");
}

SCENARIO(a_segment_from_another_copy_is_refused) {
    commit_each(w, 16, SMALL);
    struct frame frame = first_frame(w, 2);
    frame.previous++;
    replace_first_frame(w, 2, frame);
    expect_refusal(w, "0000000002.journal: does not continue the segment before it");
}

SCENARIO(a_newer_format_or_another_segment_size_is_refused) {
    commit_each(w, 1, SMALL);
    w->options.segment_bytes = SEGMENT / 2;
    expect_refusal(w, "written with segments of 65536 bytes");
    w->options.segment_bytes = SEGMENT;
    struct frame frame = first_frame(w, 1);
    frame.version++;
    replace_first_frame(w, 1, frame);
    expect_refusal(w, "0000000001.journal: written in format 2 by a newer Sluice");
}

/* On JetStream, in place of the scenarios of damage and of a failed sync: the files are only a copy. */

SCENARIO(damage_to_the_copy_is_mended_or_reported_and_the_stream_has_it_all) {
    struct rng rng = {1};
    commit_each(w, 11, LARGE);
    for (int round = 0; round < 24; round++) {
        stop(w);
        uint64_t position = w->records[rng_below(&rng, w->count)].position, number = position / SEGMENT;
        if (exists(w, SUMMARY_FILE(number))) remove_file(w, SUMMARY_FILE(number));
        if (round % 3 == 0) sim_disk_flip_bit(w->sim, SEGMENT_FILE(number), position % SEGMENT);
        if (round % 3 == 1) sim_disk_truncate(w->sim, SEGMENT_FILE(number), position % SEGMENT);
        if (round % 3 == 2) remove_file(w, SEGMENT_FILE(number));
        if (!try_restart(w)) {
            assert_non_null(strstr(w->error.message, SEGMENT_FILE(number)));
            jetstream_lose_copy(&w->sim->disk);
            restart(w);
        }
        assert_int_equal(w->replayed, 11);
        expect_payloads_from(w, 0);
    }
}

SCENARIO(a_replaced_owner_makes_nothing_durable) {
    commit_each(w, 2, SMALL);
    struct sim_disk *other = sim_disk_new(2);
    assert_non_null(jetstream_take_over(w->stream, &other->disk, &w->error));
    sim_disk_free(other);

    uint64_t durable = journal_durable(w->j), writes = w->sim->writes;
    assert_true(try_append(w, SMALL, JOURNAL_GROW));
    journal_seal(w->j);
    assert_false(journal_sync(w->j, &w->error));
    assert_ptr_equal(w->error.kind, &ERROR_UNAVAILABLE);
    assert_int_equal(journal_durable(w->j), durable);
    assert_int_equal(w->sim->writes, writes);
    restart(w);
    assert_int_equal(w->replayed, 2);
}

#define RUN(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    struct CMUnitTest on_any_back_end[] = {
        RUN(synced_records_survive_a_power_cut_and_unsynced_ones_do_not),
        RUN(a_commit_is_one_write_and_one_sync_and_an_idle_journal_does_nothing),
        RUN(the_largest_append_fits_in_a_segment),
        RUN(only_the_latest_two_segments_are_cached_and_a_long_log_takes_few_descriptors),
        RUN(a_trimmed_segment_goes_only_when_the_trim_is_durable_and_its_holds_are_released),
        RUN(frames_in_a_recycled_file_are_neither_replayed_nor_taken_for_damage),
        RUN(a_drained_backlog_gives_its_space_back),
        RUN(a_burst_is_not_refused_while_maintenance_is_behind),
        RUN(spares_are_prewritten_for_small_frames_and_not_for_a_growing_backlog),
        RUN(a_full_disk_refuses_growth_then_draining_then_carrying_and_recovers),
        RUN(so_does_a_quota_that_free_space_does_not_show),
        RUN(so_does_the_smallest_limit),
        RUN(a_disk_that_another_program_fills_refuses_appends_until_it_has_room),
        RUN(a_log_over_a_lowered_limit_can_drain),
        RUN(so_can_a_copy_of_it_that_has_no_spares),
        RUN(a_restart_reads_summaries_instead_of_old_bodies),
    };
    const struct CMUnitTest on_a_disk[] = {
        cmocka_unit_test(the_checksum_is_crc32c),
        RUN(a_bad_summary_is_ignored_and_rebuilt),
        RUN(a_failed_sync_names_the_file_and_makes_nothing_durable),
        RUN(in_memory_everything_is_durable_at_once_and_the_limit_holds),
        RUN(any_flipped_bit_in_a_synced_frame_is_damage),
        RUN(damage_across_two_segments_is_not_taken_for_a_torn_tail),
        RUN(a_torn_tail_is_cut_and_what_lay_past_it_never_returns),
        RUN(any_missing_or_short_segment_is_named),
        RUN(losing_the_only_segment_is_noticed_by_its_spares),
        RUN(a_segment_from_another_copy_is_refused),
        RUN(a_newer_format_or_another_segment_size_is_refused),
    };
    const struct CMUnitTest on_jetstream[] = {
        RUN(a_bad_summary_is_ignored_and_rebuilt),
        RUN(damage_to_the_copy_is_mended_or_reported_and_the_stream_has_it_all),
        RUN(a_replaced_owner_makes_nothing_durable),
    };
    int failed = cmocka_run_group_tests(on_any_back_end, NULL, NULL);
    if (!jetstream_is_given()) return failed + cmocka_run_group_tests(on_a_disk, NULL, NULL);
    failed += cmocka_run_group_tests(on_jetstream, NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(on_any_back_end); i++)
        on_any_back_end[i].setup_func = set_up_to_lose_disk;
    return failed + cmocka_run_group_tests(on_any_back_end, NULL, NULL);
}
