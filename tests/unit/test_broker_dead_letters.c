#include "broker/move_task.h"
#include "support/scenario.h"

#define REDRIVE_TO(name) \
    "RedrivePolicy={\"deadLetterTargetArn\":\"arn:aws:sqs:r:1:" name "\",\"maxReceiveCount\":1}"

static void given_dead_letters(struct world *w, const char *bodies) {
    given_queue(w, "dead", "");
    given_queue(w, "q", REDRIVE_TO("dead"));
    send_bodies(w, "q", bodies);
    expect_receive(w, "q", bodies);
    advance_s(w, 30);
    expect_receive(w, "q", "");
}

static void start_task(struct world *w, const char *destination, int rate) {
    struct error error;
    struct move_task task = {.destination = slice_of(destination), .rate = rate};
    assert_true(move_task_start(w->broker, world_queue(w, "dead"), &task, &error));
    world_settle(w);
}

static struct move_task latest_task(struct world *w) {
    struct move_task tasks[MOVE_TASKS_KEPT];
    assert_true(move_task_list(w->broker, &w->arena, world_queue(w, "dead"), tasks));
    return tasks[0];
}

SCENARIO(a_dead_letter_keeps_its_identity_and_count_and_wakes_a_poll) {
    given_queue(w, "dead", "");
    given_queue(w, "q", REDRIVE_TO("dead"));
    uint64_t identity = send_bodies(w, "q", "poison");
    expect_receive(w, "q", "poison");
    send_bodies(w, "q", "good");
    advance_s(w, 30);
    struct pending_receive *poll = start_receive(w, "dead", .wait_s = 20);
    expect_bodies(w, poll, "(waiting)");
    expect_receive(w, "q", "good");
    expect_bodies(w, poll, "poison");
    assert_int_equal(poll->receive.deliveries->identity, identity);
    assert_int_equal(poll->receive.deliveries->receive_count, 2);
    assert_slice_equal(poll->receive.deliveries->dead_letter_source, "q");
}

SCENARIO(a_standard_dead_letter_expires_by_its_first_send) {
    given_queue(w, "dead", "MessageRetentionPeriod=100");
    given_queue(w, "q", REDRIVE_TO("dead"));
    send_bodies(w, "q", "old");
    expect_receive(w, "q", "old");
    advance_s(w, 50);
    send_bodies(w, "dead", "young");
    expect_receive(w, "q", "");
    advance_s(w, 50);
    expect_counts(w, "dead", 1, 0, 0);
    expect_receive(w, "dead", "young");
}

SCENARIO(a_fifo_dead_letter_frees_its_group_and_starts_its_retention_anew) {
    given_queue(w, "dead.fifo", "MessageRetentionPeriod=100");
    given_queue(w, "q.fifo", REDRIVE_TO("dead.fifo"));
    send_bodies(w, "q.fifo", "1 2", .group = "g");
    expect_receive(w, "q.fifo", "1", .max = 1);
    advance_s(w, 90);
    expect_receive(w, "q.fifo", "2");
    advance_s(w, 99);
    expect_receive(w, "dead.fifo", "1");
}

SCENARIO(a_message_stays_when_its_dead_letter_queue_refuses_it_or_is_gone) {
    given_queue(w, "dead",
                "RedriveAllowPolicy={\"redrivePermission\":\"byQueue\",\"sourceQueueArns\":[\"a:other\"]}");
    given_queue(w, "q", "VisibilityTimeout=0 " REDRIVE_TO("dead"));
    send_bodies(w, "q", "a");
    expect_receive(w, "q", "a");
    expect_receive(w, "q", "a");
    assert_true(world_delete_queue(w, "dead"));
    expect_receive(w, "q", "a");
}

SCENARIO(a_queue_that_is_its_own_dead_letter_queue_goes_on_delivering) {
    given_queue(w, "q", "VisibilityTimeout=0 " REDRIVE_TO("q"));
    send_bodies(w, "q", "a");
    for (uint32_t count = 1; count < 4; count++)
        assert_int_equal(expect_receive(w, "q", "a")->receive_count, count);
}

SCENARIO(a_move_task_keeps_its_rate_and_resumes_after_a_power_cut) {
    given_dead_letters(w, "1 2 3 4 5");
    start_task(w, NULL, 1);
    advance_s(w, 1);
    cut_power_and_restart(w);
    assert_int_equal(latest_task(w).moved, 2);
    advance_s(w, 2);
    assert_int_equal(latest_task(w).status, MOVE_RUNNING);
    advance_s(w, 1);
    assert_int_equal(latest_task(w).status, MOVE_COMPLETED);
    struct delivery *back = expect_receive(w, "q", "1 2 3 4 5");
    assert_true(back->receive_count == 1 && back->redriven_wall_ms && !back->dead_letter_source.ptr);
}

SCENARIO(a_cancelled_task_moves_no_more) {
    struct error error;
    given_dead_letters(w, "1 2 3");
    start_task(w, "q", 1);
    assert_true(move_task_cancel(w->broker, world_queue(w, "dead"), &error));
    advance_s(w, 10);
    assert_true(latest_task(w).status == MOVE_CANCELLED && latest_task(w).moved == 1);
    expect_counts(w, "dead", 2, 0, 0);
}

SCENARIO(a_task_fails_and_loses_nothing_when_a_message_has_nowhere_to_go) {
    given_dead_letters(w, "1 2");
    send_bodies(w, "dead", "direct");
    given_queue(w, "elsewhere", "");
    start_task(w, "elsewhere", 1);
    assert_true(world_delete_queue(w, "elsewhere"));
    advance_s(w, 1);
    assert_int_equal(latest_task(w).status, MOVE_DESTINATION_GONE);
    start_task(w, NULL, 0);
    assert_int_equal(latest_task(w).status, MOVE_SOURCE_UNKNOWN);
    expect_receive(w, "q", "2");
    expect_receive(w, "dead", "direct");
}

/* As a salvage leaves it, when the record of the queue is lost and that of its tasks is not. */
SCENARIO(a_move_task_whose_queue_is_gone_does_nothing) {
    struct error error;
    given_queue(w, "dead", "");
    catalog_lock(w->broker);
    assert_true(move_task_start(w->broker, world_queue(w, "dead"), &(struct move_task){0}, &error));
    const struct document *tasks = catalog_get(w->broker, &w->arena, "move-tasks", S("dead"));
    assert_true(catalog_put(w->broker, tasks->kind, S("lost"), tasks->value, &error));
    catalog_unlock(w->broker);
    world_settle(w);
    cut_power_and_restart(w);
    send_bodies(w, "dead", "a");
    expect_receive(w, "dead", "a");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scenario(a_move_task_whose_queue_is_gone_does_nothing),
        scenario(a_dead_letter_keeps_its_identity_and_count_and_wakes_a_poll),
        scenario(a_standard_dead_letter_expires_by_its_first_send),
        scenario(a_fifo_dead_letter_frees_its_group_and_starts_its_retention_anew),
        scenario(a_message_stays_when_its_dead_letter_queue_refuses_it_or_is_gone),
        scenario(a_queue_that_is_its_own_dead_letter_queue_goes_on_delivering),
        scenario(a_move_task_keeps_its_rate_and_resumes_after_a_power_cut),
        scenario(a_cancelled_task_moves_no_more),
        scenario(a_task_fails_and_loses_nothing_when_a_message_has_nowhere_to_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
