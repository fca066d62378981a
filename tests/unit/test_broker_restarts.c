#include "broker/blob.h"
#include "broker/health.h"
#include "broker/record.h"
#include "journal/files.h"
#include "support/scenario.h"

#define DAY_MS (24L * 3600 * 1000)

static void churn(struct world *w, const char *queue, int rounds) {
    char body[2000] = {0};
    memset(body, 'x', sizeof body - 1);
    while (rounds-- > 0) {
        send_bodies(w, queue, body);
        assert_int_equal(delete_message(w, queue, expect_receive(w, queue, body)->receipt_handle), BROKER_OK);
    }
}

SCENARIO(a_message_in_flight_survives_a_power_cut_and_returns_on_time) {
    given_queue(w, "q", "");
    send_bodies(w, "q", "a");
    expect_receive(w, "q", "a");
    cut_power_and_restart(w);
    advance_s(w, 29);
    expect_receive(w, "q", "");
    advance_s(w, 1);
    assert_int_equal(expect_receive(w, "q", "a")->receive_count, 2);
}

SCENARIO(time_stopped_ends_timeouts_but_expires_nothing) {
    given_queue(w, "q", "MessageRetentionPeriod=100");
    send_bodies(w, "q", "a");
    expect_receive(w, "q", "a");
    world_kill(w);
    w->now_ms += 30 * DAY_MS;
    restart(w);
    expect_receive(w, "q", "a");
}

SCENARIO(a_wrong_wall_clock_neither_expires_nor_freezes) {
    static const int64_t ERRORS_MS[] = {3650 * DAY_MS, -3650 * DAY_MS, -36500 * DAY_MS, 365000 * DAY_MS, 0};
    given_queue(w, "q", "MessageRetentionPeriod=1000");
    uint64_t sequence = send_bodies(w, "q", "a");
    for (size_t i = 0; i < 2 * COUNT_OF(ERRORS_MS); i++) {
        expect_receive(w, "q", "a");
        w->wall_error_ms = ERRORS_MS[i / 2] + (int64_t)(i % 2) * 400 * DAY_MS;
        if (i % 2) cut_power_and_restart(w);
        advance_s(w, 29);
        expect_receive(w, "q", "");
        advance_s(w, 1);
        assert_true(catalog_new_id(w->broker) > (int64_t)sequence);
    }
}

SCENARIO(a_power_cut_sets_an_idle_brokers_time_back_by_a_minute_at_most) {
    given_queue(w, "q", "");
    send_bodies(w, "q", "a", .delay_s = 900);
    advance_s(w, 890);
    cut_power_and_restart(w);
    advance_s(w, 70);
    expect_receive(w, "q", "a");
}

SCENARIO(a_broker_that_holds_a_blob_and_no_message_writes_nothing_while_idle) {
    struct arena upload = {0};
    struct error error;
    int64_t blob;
    assert_true(blob_write(w->broker, &upload, S("code"), &blob, &error));
    struct change keeping = blob_keeping(&upload, blob, S("code"));
    assert_true(catalog_commit(w->broker, &keeping, 1, &error));
    arena_free(&upload);
    world_settle(w);
    cut_power_and_restart(w);
    advance_s(w, 1); /* for the mark */
    uint64_t writes = w->disk->writes;
    advance_s(w, 600);
    assert_int_equal(w->disk->writes, writes);
    assert_int_equal(w->due_ms[BROKER_TICK], INT64_MAX);
}

static void damage_a_send_after(struct world *w, int idle_s) {
    send_bodies(w, "q", "a");
    size_t offset = broker_position(w->broker) % WORLD_SEGMENT_BYTES - 1;
    advance_s(w, idle_s);
    world_cut_power(w);
    sim_disk_flip_bit(w->disk, file_name(FILE_SEGMENT, 1).text, offset);
}

SCENARIO(damage_to_the_last_write_passes_for_a_torn_one_only_until_the_server_is_quiet) {
    struct error error;
    given_queue(w, "q", "");
    damage_a_send_after(w, 0);
    restart(w);
    expect_receive(w, "q", "");
    damage_a_send_after(w, 1);
    assert_false(world_start(w, &error));
    assert_non_null(strstr(error.message, "in data that had been synced"));
}

SCENARIO(a_write_that_a_crash_left_unmarked_is_marked_after_the_start) {
    struct error error;
    given_queue(w, "q", "");
    send_bodies(w, "q", "a");
    size_t offset = broker_position(w->broker) % WORLD_SEGMENT_BYTES - 1;
    cut_power_and_restart(w);
    advance_s(w, 1);
    world_cut_power(w);
    sim_disk_flip_bit(w->disk, file_name(FILE_SEGMENT, 1).text, offset);
    assert_false(world_start(w, &error));
    assert_non_null(strstr(error.message, "in data that had been synced"));
}

SCENARIO(steady_traffic_is_given_no_marks) {
    given_queue(w, "q", "");
    uint64_t position = broker_position(w->broker);
    for (int i = 0; i < 10; i++, world_advance(w, 90)) send_bodies(w, "q", "a");
    assert_int_equal(broker_position(w->broker) / DISK_BLOCK - position / DISK_BLOCK, 10);
}

SCENARIO(space_is_reclaimed_around_what_stays_behind) {
    given_queue(w, "busy", "");
    given_queue(w, "still.fifo", "");
    uint64_t last = send_bodies(w, "still.fifo", "1 2 3", .group = "g");
    assert_true(send_bodies(w, "still.fifo", "4", .group = "g", .id = "x") > last);
    expect_receive(w, "still.fifo", "1", .max = 1, .attempt = "try");
    churn(w, "busy", 500);
    assert_true(sim_disk_used_bytes(w->disk) <= 12 * WORLD_SEGMENT_BYTES);

    cut_power_and_restart(w);
    send_bodies(w, "still.fifo", "duplicate", .group = "g", .id = "x");
    expect_receive(w, "still.fifo", "1", .attempt = "try");
    advance_s(w, 30);
    expect_receive(w, "still.fifo", "1 2 3 4");
}

static struct {
    struct world *w;
    bool (*drop)(struct world *, const char *queue);
    ssize_t (*read)(struct disk *, int file, void *out, size_t len, uint64_t offset, bool may_block);
} meanwhile;

/* The reclaimer reads bodies without the lock, so another thread may do this just then. */
static ssize_t read_and_drop(struct disk *disk, int file, void *out, size_t len, uint64_t offset,
                             bool may_block) {
    if (len < WORLD_SEGMENT_BYTES) {
        disk->read = meanwhile.read;
        assert_true(meanwhile.drop(meanwhile.w, "still"));
    }
    return meanwhile.read(disk, file, out, len, offset, may_block);
}

SCENARIO(messages_that_are_dropped_while_they_are_being_carried_stay_gone) {
    char body[5000] = {0};
    memset(body, 'x', sizeof body - 1);
    given_queue(w, "busy", "");
    for (int purge = 0; purge <= 1; purge++) {
        given_queue(w, "still", "");
        send_bodies(w, "still", body);
        meanwhile =
            (typeof(meanwhile)){w, purge ? world_purge_queue : world_delete_queue, w->disk->disk.read};
        w->disk->disk.read = read_and_drop;
        churn(w, "busy", 100);
        assert_true(w->disk->disk.read != read_and_drop);
        assert_in_range(broker_health(w->broker).live_bytes, 0, sizeof body / 2);
    }
}

SCENARIO(a_full_disk_refuses_sends_drains_and_recovers) {
    char body[1000] = {0};
    world_kill(w);
    w->max_disk_bytes = 24UL * WORLD_SEGMENT_BYTES;
    restart(w);
    given_queue(w, "old", "");
    given_queue(w, "q", "");
    send_bodies(w, "old", "pinned");

    size_t held = 0;
    struct send send = {world_queue(w, "q"), slice_at(memset(body, 'x', sizeof body - 1), sizeof body - 1)};
    for (; broker_send(w->broker, &w->arena, &send, 1) == BROKER_OK; held++) world_settle(w);
    assert_true(held * sizeof body > w->max_disk_bytes / 2);
    cut_power_and_restart(w);
    for (; held > 0; held--)
        assert_int_equal(delete_message(w, "q", expect_receive(w, "q", body, .max = 1)->receipt_handle),
                         BROKER_OK);
    churn(w, "q", 10);
    expect_receive(w, "old", "pinned");
}

TEST(a_record_reads_back_as_written_and_a_cut_one_is_refused) {
    struct rng rng = {1};
    for (int i = 0; i < 2000; i++) {
        struct record record = {(enum record_kind)(1 + rng_below(&rng, RECORD_KINDS - 1))}, back;
#define FILL(name, width) record.name = rng_one_in(&rng, 2) ? rng_next(&rng) >> (64 - 8 * (width)) : 0;
        RECORD_FIELDS(FILL)
        char bytes[RECORD_FIELDS_BYTES_MAX];
        size_t len = record_encode(&record, bytes);
        assert_false(record_decode(slice_at(bytes, rng_below(&rng, len)), &back));
        assert_true(record_decode(slice_at(bytes, len), &back));
#define CHECK(name, width) assert_int_equal(back.name, record.name);
        RECORD_FIELDS(CHECK)
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scenario(a_message_in_flight_survives_a_power_cut_and_returns_on_time),
        scenario(time_stopped_ends_timeouts_but_expires_nothing),
        scenario(a_wrong_wall_clock_neither_expires_nor_freezes),
        scenario(a_power_cut_sets_an_idle_brokers_time_back_by_a_minute_at_most),
        scenario(a_broker_that_holds_a_blob_and_no_message_writes_nothing_while_idle),
        scenario(damage_to_the_last_write_passes_for_a_torn_one_only_until_the_server_is_quiet),
        scenario(a_write_that_a_crash_left_unmarked_is_marked_after_the_start),
        scenario(steady_traffic_is_given_no_marks),
        scenario(space_is_reclaimed_around_what_stays_behind),
        scenario(messages_that_are_dropped_while_they_are_being_carried_stay_gone),
        scenario(a_full_disk_refuses_sends_drains_and_recovers),
        cmocka_unit_test(a_record_reads_back_as_written_and_a_cut_one_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
