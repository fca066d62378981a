#include "support/scenario.h"

SCENARIO(a_timed_out_message_returns_ahead_of_newer_ones) {
    given_queue(w, "q", "");
    send_bodies(w, "q", "a b c");
    expect_receive(w, "q", "a", .max = 1);
    expect_counts(w, "q", 2, 1, 0);
    advance_s(w, 30);
    expect_counts(w, "q", 3, 0, 0);
    assert_int_equal(expect_receive(w, "q", "a b c")->receive_count, 2);
}

SCENARIO(a_messages_own_delay_replaces_the_queues) {
    given_queue(w, "q", "DelaySeconds=10");
    send_bodies(w, "q", "slow");
    send_bodies(w, "q", "quick", .delay_s = 2);
    expect_counts(w, "q", 0, 0, 2);
    advance_s(w, 2);
    expect_receive(w, "q", "quick");
    advance_s(w, 8);
    expect_receive(w, "q", "slow");
}

SCENARIO(retention_ends_messages_in_every_state_and_counts_them) {
    given_queue(w, "q", "VisibilityTimeout=600");
    send_bodies(w, "q", "in-flight waiting");
    send_bodies(w, "q", "delayed", .delay_s = 900);
    struct slice handle = expect_receive(w, "q", "in-flight", .max = 1)->receipt_handle;
    advance_s(w, 59);
    send_bodies(w, "q", "young");
    given_queue(w, "q", "MessageRetentionPeriod=60");
    expect_counts(w, "q", 2, 1, 1);
    advance_s(w, 1);
    assert_int_equal(stats_of(w, "q").traffic.expired, 3);
    assert_int_equal(change_visibility(w, "q", handle, 0), BROKER_MESSAGE_GONE);
    assert_int_equal(delete_message(w, "q", handle), BROKER_OK);
    expect_receive(w, "q", "young");
}

SCENARIO(any_handle_of_a_message_deletes_it_and_no_other_does) {
    given_queue(w, "q", "");
    given_queue(w, "other", "");
    send_bodies(w, "q", "a");
    struct slice old = expect_receive(w, "q", "a")->receipt_handle;
    advance_s(w, 30);
    expect_receive(w, "q", "a");
    assert_int_equal(delete_message(w, "other", old), BROKER_RECEIPT_OF_OTHER_QUEUE);
    for (size_t i = 0; i < old.len; i++) {
        struct slice forged = arena_copy(&w->arena, old);
        ((char *)forged.ptr)[i] = old.ptr[i] == 'x' ? 'y' : 'x';
        assert_int_equal(delete_message(w, "q", forged), BROKER_RECEIPT_MALFORMED);
    }
    assert_int_equal(delete_message(w, "q", old), BROKER_OK);
    expect_counts(w, "q", 0, 0, 0);
}

SCENARIO(a_message_stays_hidden_for_at_most_twelve_hours_from_its_receive) {
    given_queue(w, "q", "");
    send_bodies(w, "q", "a");
    struct slice handle = expect_receive(w, "q", "a")->receipt_handle;
    assert_int_equal(change_visibility(w, "q", handle, 43200), BROKER_PAST_VISIBILITY_CAP);
    assert_int_equal(change_visibility(w, "q", handle, 43199), BROKER_OK);
    advance_s(w, 43000);
    assert_int_equal(change_visibility(w, "q", handle, 201), BROKER_PAST_VISIBILITY_CAP);
    expect_receive(w, "q", "");
    advance_s(w, 199);
    expect_receive(w, "q", "a");
}

SCENARIO(a_flood_does_not_delay_another_tenant_even_with_nothing_in_flight) {
    given_queue(w, "q", "");
    send_bodies(w, "q", "f1 f2 f3 f4 f5 f6", .group = "flood");
    send_bodies(w, "q", "quiet", .group = "quiet");
    delete_message(w, "q", expect_receive(w, "q", "f1", .max = 1)->receipt_handle);
    expect_receive(w, "q", "quiet f2 f3", .max = 3);
    send_bodies(w, "q", "new1 new2", .group = "new");
    expect_receive(w, "q", "new1 new2 f4 f5 f6");
}

SCENARIO(a_long_poll_wakes_at_the_moment_of_each_cause) {
    given_queue(w, "q", "VisibilityTimeout=5");
    struct pending_receive *first = start_receive(w, "q", .wait_s = 20),
                           *second = start_receive(w, "q", .wait_s = 20);
    send_bodies(w, "q", "a");
    expect_bodies(w, first, "a");
    world_advance(w, 4999);
    expect_bodies(w, second, "(waiting)");
    world_advance(w, 1);
    expect_bodies(w, second, "a");

    struct pending_receive *released = start_receive(w, "q", .wait_s = 20);
    change_visibility(w, "q", second->receive.deliveries->receipt_handle, 0);
    expect_bodies(w, released, "a");
    delete_message(w, "q", released->receive.deliveries->receipt_handle);

    struct pending_receive *delayed = start_receive(w, "q", .wait_s = 20),
                           *unlucky = start_receive(w, "q", .wait_s = 4);
    send_bodies(w, "q", "b", .delay_s = 3);
    advance_s(w, 3);
    expect_bodies(w, delayed, "b");
    expect_bodies(w, unlucky, "(waiting)");
    advance_s(w, 1);
    expect_bodies(w, unlucky, "");
}

SCENARIO(a_send_and_the_poll_that_it_wakes_share_one_sync) {
    given_queue(w, "q", "");
    struct pending_receive *poll = start_receive(w, "q", .wait_s = 20);
    struct send send = {world_queue(w, "q"), S("a")};
    assert_int_equal(broker_send(w->broker, &w->arena, &send, 1), BROKER_OK);
    uint64_t send_awaits = broker_position(w->broker);
    world_run_tasks(w);
    expect_bodies(w, poll, "a");
    assert_int_equal(poll->receive.position, send_awaits);
}

SCENARIO(a_poll_whose_client_left_keeps_no_message) {
    given_queue(w, "q", "");
    struct pending_receive *parked = start_receive(w, "q", .wait_s = 20),
                           *woken = start_receive(w, "q", .wait_s = 20);
    assert_false(broker_abandon_receive(w->broker, &parked->receive));
    send_bodies(w, "q", "a");
    expect_bodies(w, parked, "");
    assert_true(broker_abandon_receive(w->broker, &woken->receive));
    assert_int_equal(expect_receive(w, "q", "a")->receive_count, 1);
}

static bool is_named(const struct identity *caller, const void *name) { return slice_is(caller->name, name); }

SCENARIO(a_parked_poll_is_checked_anew_when_its_queue_or_rights_change) {
    given_queue(w, "q", "");
    struct pending_receive *poll = start_receive(w, "q", .wait_s = 20);
    poll->receive.caller = &(struct identity){IDENTITY_USER, .name = S("alice")};
    broker_recheck_polls(w->broker, is_named, "bob");
    world_settle(w);
    assert_int_equal(poll->receive.status, BROKER_OK);
    broker_recheck_polls(w->broker, is_named, "alice");
    world_settle(w);
    assert_int_equal(poll->receive.status, BROKER_RECHECK);
    poll = start_receive(w, "q", .wait_s = 20);
    assert_true(world_delete_queue(w, "q"));
    world_settle(w);
    assert_int_equal(poll->receive.status, BROKER_RECHECK);
}

SCENARIO(an_empty_broker_has_no_timer) {
    given_queue(w, "q", "");
    send_bodies(w, "q", "a");
    delete_message(w, "q", expect_receive(w, "q", "a")->receipt_handle);
    advance_s(w, 1209600);
    for (enum broker_chore chore = 0; chore < BROKER_CHORES; chore++)
        assert_int_equal(w->due_ms[chore], INT64_MAX);
}

SCENARIO(parked_polls_share_one_slice_of_a_backlog_that_falls_due_at_once) {
    enum { POLLS = 600, BACKLOG = 20000 };
    struct pending_receive *polls[POLLS];
    given_queue(w, "q", "DelaySeconds=5");
    struct send send = {world_queue(w, "q"), S("x"), .delay_s = USE_QUEUE_SETTING};
    for (int i = 0; i < BACKLOG; i++)
        assert_int_equal(broker_send(w->broker, &w->arena, &send, 1), BROKER_OK);
    for (int i = 0; i < POLLS; i++) polls[i] = start_receive(w, "q", .wait_s = 20);
    w->now_ms += 5000;
    assert_true(world_step(w, BROKER_TICK));
    world_run_tasks(w);
    assert_true(polls[0]->done);
    assert_false(polls[POLLS / 2]->done);
    world_settle(w);
    for (int i = 0; i < POLLS; i++) assert_in_range(polls[i]->receive.count, 1, BATCH_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scenario(a_timed_out_message_returns_ahead_of_newer_ones),
        scenario(a_messages_own_delay_replaces_the_queues),
        scenario(retention_ends_messages_in_every_state_and_counts_them),
        scenario(any_handle_of_a_message_deletes_it_and_no_other_does),
        scenario(a_message_stays_hidden_for_at_most_twelve_hours_from_its_receive),
        scenario(a_flood_does_not_delay_another_tenant_even_with_nothing_in_flight),
        scenario(a_long_poll_wakes_at_the_moment_of_each_cause),
        scenario(a_send_and_the_poll_that_it_wakes_share_one_sync),
        scenario(a_poll_whose_client_left_keeps_no_message),
        scenario(a_parked_poll_is_checked_anew_when_its_queue_or_rights_change),
        scenario(parked_polls_share_one_slice_of_a_backlog_that_falls_due_at_once),
        scenario(an_empty_broker_has_no_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
