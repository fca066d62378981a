#include "journal/files.h"
#include "support/scenario.h"

#define Q "q.fifo"

SCENARIO(a_group_is_locked_until_all_that_were_received_are_deleted) {
    given_queue(w, Q, "");
    send_bodies(w, Q, "1 2 3 4", .group = "g");
    struct delivery *got = expect_receive(w, Q, "1 2", .max = 2);
    expect_counts(w, Q, 2, 2, 0);
    delete_message(w, Q, got[0].receipt_handle);
    struct pending_receive *poll = start_receive(w, Q, .wait_s = 20);
    expect_bodies(w, poll, "(waiting)");
    delete_message(w, Q, got[1].receipt_handle);
    expect_bodies(w, poll, "3 4");
}

SCENARIO(a_group_offers_the_visible_run_that_starts_at_its_head) {
    static const char *const OFFERED[] = {"", "1", "1 2"};
    for (size_t extended = 0; extended < COUNT_OF(OFFERED); extended++) {
        given_queue(w, Q, "");
        send_bodies(w, Q, "1 2 3", .group = "g");
        change_visibility(w, Q, expect_receive(w, Q, "1 2 3")[extended].receipt_handle, 100);
        advance_s(w, 30);
        expect_receive(w, Q, OFFERED[extended]);
        assert_true(world_purge_queue(w, Q));
    }
}

SCENARIO(a_batch_drains_one_group_first_and_a_released_group_goes_last) {
    given_queue(w, Q, "");
    send_bodies(w, Q, "a1", .group = "a");
    send_bodies(w, Q, "b1", .group = "b");
    send_bodies(w, Q, "a2", .group = "a");
    change_visibility(w, Q, expect_receive(w, Q, "a1", .max = 1)->receipt_handle, 0);
    expect_receive(w, Q, "b1 a1 a2");
}

SCENARIO(only_the_latest_handle_counts_and_only_until_its_timeout) {
    given_queue(w, Q, "");
    send_bodies(w, Q, "1", .group = "g");
    struct slice old = expect_receive(w, Q, "1")->receipt_handle;
    advance_s(w, 30);
    assert_int_equal(delete_message(w, Q, old), BROKER_RECEIPT_EXPIRED);
    struct slice latest = expect_receive(w, Q, "1")->receipt_handle;
    assert_int_equal(change_visibility(w, Q, old, 5), BROKER_RECEIPT_EXPIRED);
    assert_int_equal(delete_message(w, Q, latest), BROKER_OK);
    assert_int_equal(delete_message(w, Q, old), BROKER_OK);
}

SCENARIO(a_deduplication_id_holds_for_five_minutes_from_its_first_send) {
    given_queue(w, Q, "");
    uint64_t original = send_bodies(w, Q, "first", .group = "g", .id = "x");
    delete_message(w, Q, expect_receive(w, Q, "first")->receipt_handle);
    advance_s(w, 299);
    cut_power_and_restart(w);
    assert_int_equal(send_bodies(w, Q, "again", .group = "other", .id = "x"), original);
    advance_s(w, 2);
    assert_true(send_bodies(w, Q, "later", .group = "g", .id = "x") > original);
    expect_receive(w, Q, "later");
}

SCENARIO(deduplication_keeps_to_its_scope_and_a_purge_forgets_it) {
    given_queue(w, Q, "DeduplicationScope=messageGroup");
    send_bodies(w, Q, "a a-again", .group = "a", .id = "bc");
    send_bodies(w, Q, "ab", .group = "ab", .id = "c");
    send_bodies(w, Q, "b", .group = "b", .id = "bc");
    expect_receive(w, Q, "a ab b");
    assert_true(world_purge_queue(w, Q));
    send_bodies(w, Q, "fresh", .group = "a", .id = "bc");
    expect_receive(w, Q, "fresh");
}

SCENARIO(many_ids_are_all_remembered_as_older_ones_lapse) {
    enum { ROUNDS = 8, IDS = 30000 };
    given_queue(w, Q, "MessageRetentionPeriod=60");
    uint64_t *sequences = ARENA_ARRAY(&w->arena, uint64_t, IDS);
    for (int round = 0; round < ROUNDS; round++, advance_s(w, 80)) {
        for (int i = 0; i < IDS * (round + 1) / ROUNDS; i++) {
            struct send send = {world_queue(w, Q), S("x"), S("g"), arena_printf(&w->arena, "%d", i)};
            assert_int_equal(broker_send(w->broker, &w->arena, &send, 1), BROKER_OK);
            bool lapsed = (round - i * ROUNDS / IDS) % 4 == 0;
            assert_int_equal(send.sequence != sequences[i], lapsed);
            sequences[i] = send.sequence;
        }
    }
}

SCENARIO(a_retried_attempt_gets_the_same_messages_until_one_is_touched) {
    given_queue(w, Q, "");
    send_bodies(w, Q, "1 2 3", .group = "g");
    struct arena kept = {0};
    struct slice handle =
        arena_copy(&kept, expect_receive(w, Q, "1 2", .max = 2, .attempt = "try")->receipt_handle);
    advance_s(w, 20);
    cut_power_and_restart(w);
    struct delivery *again = expect_receive(w, Q, "1 2", .max = 2, .attempt = "try");
    assert_true(slice_equal(again->receipt_handle, handle) && again->receive_count == 1);
    advance_s(w, 29);
    assert_int_equal(delete_message(w, Q, handle), BROKER_OK);
    assert_int_equal(start_receive(w, Q, .attempt = "try")->receive.status, BROKER_ATTEMPT_SPOILED);
    arena_free(&kept);
}

SCENARIO(a_new_delay_applies_to_the_messages_already_waiting) {
    given_queue(w, Q, "DelaySeconds=600");
    send_bodies(w, Q, "1", .group = "g");
    advance_s(w, 10);
    given_queue(w, Q, "DelaySeconds=0");
    expect_counts(w, Q, 1, 0, 0);
    given_queue(w, Q, "DelaySeconds=20");
    cut_power_and_restart(w);
    advance_s(w, 9);
    expect_counts(w, Q, 0, 0, 1);
    advance_s(w, 1);
    expect_receive(w, Q, "1");
}

enum { DEEP = 5000 }; /* several slices */

static void send_one_to_each_group(struct world *w) {
    for (int i = 0; i < DEEP; i++) {
        struct slice name = arena_int(&w->arena, i);
        struct send send = {world_queue(w, Q), S("x"), name, name};
        assert_int_equal(broker_send(w->broker, &w->arena, &send, 1), BROKER_OK);
    }
    world_settle(w);
}

static uint64_t delayed_before_any_chore(struct world *w) {
    struct queue_stats stats;
    assert_int_equal(broker_queue_stats(w->broker, world_queue(w, Q), &stats), BROKER_OK);
    return stats.delayed;
}

SCENARIO(a_new_delay_reaches_a_backlog_in_slices_and_lets_nothing_out_meanwhile) {
    given_queue(w, Q, "");
    send_one_to_each_group(w);
    assert_true(world_put_queue(w, Q, "DelaySeconds=60"));
    struct pending_receive *meanwhile = begin_receive(w, Q, (struct receive_options){0});
    assert_in_range(delayed_before_any_chore(w), 1, DEEP / 2);
    world_settle(w);
    expect_bodies(w, meanwhile, "");
    expect_counts(w, Q, 0, 0, DEEP);
    advance_s(w, 60);
    expect_counts(w, Q, DEEP, 0, 0);
}

SCENARIO(messages_carried_forward_before_a_new_delay_reaches_them_keep_it) {
    given_queue(w, Q, "");
    given_queue(w, "passing", "");
    send_one_to_each_group(w);
    assert_true(world_put_queue(w, Q, "DelaySeconds=60"));
    struct file_name change = file_name(FILE_SEGMENT, broker_position(w->broker) / WORLD_SEGMENT_BYTES);
    char *filler = memset(arena_alloc(&w->arena, 10000), 'x', 10000);
    for (int i = 0; i < 300; i++) {
        struct send send = {world_queue(w, "passing"), slice_at(filler, 10000)};
        assert_int_equal(broker_send(w->broker, &w->arena, &send, 1), BROKER_OK);
    }
    /* The timers get no turn, so the messages are carried before the delay reaches them. */
    assert_true(world_purge_queue(w, "passing"));
    while (world_step(w, BROKER_MAINTAIN)) continue;
    broker_step(w->broker, BROKER_SYNC);
    assert_null(sim_disk_peek(w->disk, change.text).ptr);
    cut_power_and_restart(w);
    expect_counts(w, Q, 0, 0, DEEP);
}

SCENARIO(ids_that_lie_far_apart_keep_their_own_sequences_and_windows) {
    given_queue(w, Q, "");
    uint64_t first = send_bodies(w, Q, "x", .group = "g", .id = "first");
    advance_s(w, 280);
    uint64_t late = send_bodies(w, Q, "x", .group = "g", .id = "late");
    cut_power_and_restart(w); /* at which sequences leap */
    uint64_t far = send_bodies(w, Q, "x", .group = "g", .id = "far");
    assert_int_equal(send_bodies(w, Q, "x", .group = "g", .id = "first"), first);
    advance_s(w, 298);
    assert_int_equal(send_bodies(w, Q, "x", .group = "g", .id = "late"), late);
    assert_int_equal(send_bodies(w, Q, "x", .group = "g", .id = "far"), far);
    assert_true(send_bodies(w, Q, "x", .group = "g", .id = "first") > far);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scenario(a_group_is_locked_until_all_that_were_received_are_deleted),
        scenario(a_group_offers_the_visible_run_that_starts_at_its_head),
        scenario(a_batch_drains_one_group_first_and_a_released_group_goes_last),
        scenario(only_the_latest_handle_counts_and_only_until_its_timeout),
        scenario(a_deduplication_id_holds_for_five_minutes_from_its_first_send),
        scenario(deduplication_keeps_to_its_scope_and_a_purge_forgets_it),
        scenario(many_ids_are_all_remembered_as_older_ones_lapse),
        scenario(a_retried_attempt_gets_the_same_messages_until_one_is_touched),
        scenario(a_new_delay_applies_to_the_messages_already_waiting),
        scenario(a_new_delay_reaches_a_backlog_in_slices_and_lets_nothing_out_meanwhile),
        scenario(messages_carried_forward_before_a_new_delay_reaches_them_keep_it),
        scenario(ids_that_lie_far_apart_keep_their_own_sequences_and_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
