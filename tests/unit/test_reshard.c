/* What resharding keeps beside the messages themselves, which test_shards_simulation sees to. */
#include <stdio.h>

#include "broker/blob.h"
#include "broker/move_task.h"
#include "support/fleet.h"
#include "support/scenario.h"

/* Of three shards, these lie on 2, 2 and 0; of four, on 1, 2 and 1. */
#define JOBS "jobs.fifo"
#define ORDERS "orders"
#define DEAD "dead.fifo"

static struct world *home(const struct fleet *f) { return f->shards[HOME_SHARD]; }

static struct fleet *three_shards(void) {
    struct fleet *f = fleet_new(1, 3, false);
    given_queue(home(f), JOBS, "");
    given_queue(home(f), ORDERS, "");
    given_queue(home(f), DEAD, "");
    fleet_flush(f, LANE_CATALOG);
    return f;
}

/* As a stop would, it first records the time. */
static struct fleet *reshard(struct fleet *f, uint32_t count) {
    struct error error;
    for (uint32_t shard = 0; shard < f->count; shard++)
        assert_true(broker_checkpoint(f->shards[shard]->broker, &error));
    return fleet_reshard(f, count, NULL);
}

TEST(a_deduplication_window_ends_when_it_would_have) {
    for (uint32_t count = 1; count <= FLEET_SHARDS_MAX; count++) {
        struct fleet *f = three_shards();
        uint64_t first = send_bodies(fleet_world_of(f, JOBS), JOBS, "a", "g", "id");
        fleet_advance(f, 200 * 1000);
        fleet_crash(f, 2, true); /* so that its windows' time runs ahead of its own */
        f = reshard(f, count);
        fleet_advance(f, 99 * 1000);
        assert_int_equal(send_bodies(fleet_world_of(f, JOBS), JOBS, "b", "g", "id"), first);
        fleet_advance(f, 4 * 1000);
        assert_true(send_bodies(fleet_world_of(f, JOBS), JOBS, "c", "g", "id") > first);
        expect_receive(fleet_world_of(f, JOBS), JOBS, "a c");
        fleet_free(f);
    }
}

TEST(a_receive_attempt_can_be_repeated_and_its_handle_deletes) {
    struct fleet *f = three_shards();
    struct arena a = {0};
    struct world *w = fleet_world_of(f, JOBS);
    send_bodies(w, JOBS, "a b", "g");
    struct slice handle =
        arena_copy(&a, expect_receive(w, JOBS, "a", .max = 1, .attempt = "try")->receipt_handle);
    f = reshard(f, 4);
    w = fleet_world_of(f, JOBS);
    expect_receive(w, JOBS, "");
    expect_receive(w, JOBS, "a", .attempt = "try");
    assert_int_equal(delete_message(w, JOBS, handle), BROKER_OK);
    expect_receive(w, JOBS, "b");
    arena_free(&a);
    fleet_free(f);
}

TEST(a_long_delay_ends_when_it_would_have) {
    struct fleet *f = three_shards();
    send_bodies(fleet_world_of(f, ORDERS), ORDERS, "late", .delay_s = 7200);
    fleet_advance(f, 1000 * 1000);
    f = reshard(f, 4);
    fleet_advance(f, 6199 * 1000);
    expect_receive(fleet_world_of(f, ORDERS), ORDERS, "");
    fleet_advance(f, 1000);
    expect_receive(fleet_world_of(f, ORDERS), ORDERS, "late");
    fleet_free(f);
}

TEST(edits_that_a_queues_shard_had_not_heard_of_take_effect) {
    struct fleet *f = three_shards();
    send_bodies(fleet_world_of(f, JOBS), JOBS, "delayed", "g");
    send_bodies(fleet_world_of(f, ORDERS), ORDERS, "purged");
    send_bodies(home(f), ORDERS, "purged-on-its-way");
    given_queue(home(f), JOBS, "DelaySeconds=60");
    assert_true(world_purge_queue(home(f), ORDERS));
    send_bodies(home(f), ORDERS, "kept");
    f = reshard(f, 2);
    expect_counts(fleet_world_of(f, JOBS), JOBS, 0, 0, 1);
    expect_receive(fleet_world_of(f, ORDERS), ORDERS, "kept");
    fleet_free(f);
}

TEST(a_move_task_goes_on_from_its_queues_new_shard) {
    struct fleet *f = three_shards();
    struct move_task tasks[MOVE_TASKS_KEPT] = {{.destination = S(DEAD), .rate = 1}};
    struct error error;
    struct world *w = fleet_world_of(f, JOBS);
    send_bodies(w, JOBS, "a b c d", "g");
    catalog_lock(w->broker);
    assert_true(move_task_start(w->broker, world_queue(w, JOBS), tasks, &error));
    catalog_unlock(w->broker);
    fleet_advance(f, 1500);

    f = reshard(f, 4);
    w = fleet_world_of(f, JOBS);
    expect_counts(w, JOBS, 2, 0, 0);
    fleet_advance(f, 1500);
    expect_receive(fleet_world_of(f, DEAD), DEAD, "a b c d");
    assert_int_equal(move_task_list(w->broker, &w->arena, world_queue(w, JOBS), tasks), 1);
    assert_int_equal(tasks[0].status, MOVE_COMPLETED);
    assert_int_equal(tasks[0].moved, 4);
    fleet_free(f);
}

TEST(the_home_shard_alone_keeps_its_blobs_its_other_documents_and_its_time) {
    struct fleet *f = three_shards();
    struct world *w = home(f);
    struct buffer read = {0};
    struct error error;
    char bytes[100 * KIB];
    int64_t id, now_ms = broker_now_ms(w->broker);
    rng_fill(&w->rng, bytes, sizeof bytes);
    assert_true(blob_write(w->broker, &w->arena, slice_at(bytes, sizeof bytes), &id, &error));
    struct change mark = blob_keeping(&w->arena, id, S("code"));
    catalog_lock(w->broker);
    assert_true(catalog_commit(w->broker, &mark, 1, &error));
    catalog_unlock(w->broker);
    world_settle(w);
    arena_free(&w->arena);

    f = reshard(f, 2);
    assert_int_equal(broker_now_ms(home(f)->broker), now_ms);
    assert_true(blob_read(home(f)->broker, id, &read, &error));
    assert_true(slice_equal(buffer_slice(&read), slice_at(bytes, sizeof bytes)));
    w = f->shards[1];
    assert_int_equal(catalog_list(w->broker, &w->arena, BLOB_KIND, NO_SLICE, NO_SLICE, 1).count, 0);
    buffer_free(&read);
    fleet_free(f);
}

TEST(new_sequences_lie_above_all_old_ones_whatever_the_wall_clock_says) {
    struct fleet *f = three_shards();
    f->shards[2]->wall_error_ms = 3600 * 1000;
    fleet_crash(f, 2, false);
    uint64_t old = send_bodies(fleet_world_of(f, ORDERS), ORDERS, "a");
    f = reshard(f, 4);
    for (uint32_t shard = 0; shard < f->count; shard++) {
        uint64_t id = (uint64_t)catalog_new_id(f->shards[shard]->broker);
        assert_true(id > old);
        assert_int_equal(id % f->count, shard);
    }
    fleet_free(f);
}

TEST(a_shared_payload_is_stored_once) {
    struct fleet *f = fleet_new(1, 1, false);
    struct world *w = home(f);
    struct send sends[20];
    struct slice content = arena_printf(&w->arena, "- - %8000s", "");
    for (size_t i = 0; i < COUNT_OF(sends); i++) {
        const char *name = arena_printf(&w->arena, "q%zu", i).ptr;
        given_queue(w, name, "");
        sends[i] = (struct send){world_queue(w, name), content, .delay_s = USE_QUEUE_SETTING};
    }
    assert_int_equal(broker_send(w->broker, &w->arena, sends, COUNT_OF(sends)), BROKER_OK);
    f = reshard(f, 2);
    for (uint32_t shard = 0; shard < f->count; shard++)
        assert_true(broker_position(f->shards[shard]->broker) < WORLD_SEGMENT_BYTES + 4 * content.len);
    expect_counts(fleet_world_of(f, "q7"), "q7", 1, 0, 0);
    fleet_free(f);
}

static void count_only(UNUSED struct audit *audit, UNUSED struct slice what, UNUSED const char *place) {}

TEST(a_salvage_keeps_a_queue_that_only_its_own_shard_remembers) {
    struct fleet *f = fleet_new(1, 3, true);
    struct audit audit = {.unreadable = count_only};
    given_queue(home(f), JOBS, "");
    size_t frames = f->logs[HOME_SHARD].count;
    given_queue(home(f), ORDERS, "");
    assert_true(world_purge_queue(home(f), JOBS));
    fleet_flush(f, LANE_CATALOG);
    send_bodies(fleet_world_of(f, ORDERS), ORDERS, "a b");
    send_bodies(fleet_world_of(f, JOBS), JOBS, "c", "g");
    char name[64];
    snprintf(name, sizeof name, "salvaged-%lx.fifo", queue_settings(world_queue(home(f), JOBS))->store);
    fleet_rewind(f, HOME_SHARD, frames);

    f = fleet_reshard(f, 3, &audit);
    expect_receive(fleet_world_of(f, ORDERS), ORDERS, "a b");
    expect_receive(fleet_world_of(f, name), name, "c");
    assert_int_equal(audit.unreadable_messages, 0);
    fleet_free(f);
}

int main(void) {
    world_hush_log();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deduplication_window_ends_when_it_would_have),
        cmocka_unit_test(a_receive_attempt_can_be_repeated_and_its_handle_deletes),
        cmocka_unit_test(a_long_delay_ends_when_it_would_have),
        cmocka_unit_test(edits_that_a_queues_shard_had_not_heard_of_take_effect),
        cmocka_unit_test(a_move_task_goes_on_from_its_queues_new_shard),
        cmocka_unit_test(the_home_shard_alone_keeps_its_blobs_its_other_documents_and_its_time),
        cmocka_unit_test(new_sequences_lie_above_all_old_ones_whatever_the_wall_clock_says),
        cmocka_unit_test(a_shared_payload_is_stored_once),
        cmocka_unit_test(a_salvage_keeps_a_queue_that_only_its_own_shard_remembers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
