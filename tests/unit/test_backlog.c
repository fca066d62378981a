/* What the broker tells a group's controller. */
#include "broker/backlog.h"
#include "support/scenario.h"
#include "support/test.h"

struct counted_watch {
    struct backlog_watch watch;
    int calls;
};

static void count_call(struct backlog_watch *watch) {
    CONTAINER_OF(watch, struct counted_watch, watch)->calls++;
}

SCENARIO(a_watch_fires_once_when_a_delayed_message_comes_due) {
    struct counted_watch counted = {{S("orders"), count_call}};
    broker_watch_backlog(w->broker, &counted.watch);
    given_queue(w, "orders", "");
    given_queue(w, "other", "");
    send_bodies(w, "other", "a");
    send_bodies(w, "orders", "a", .delay_s = 10);
    advance_s(w, 9);
    assert_int_equal(counted.calls, 0);
    advance_s(w, 1);
    assert_int_equal(counted.calls, 1);
    send_bodies(w, "orders", "b");
    assert_int_equal(counted.calls, 1);
    expect_counts(w, "orders", 2, 0, 0);
}

SCENARIO(a_message_is_poison_once_it_has_failed_three_times) {
    given_queue(w, "orders", "");
    send_bodies(w, "orders", "bad");
    for (int failures = 0; failures < 5; failures++) {
        struct backlog visible = broker_backlog(w->broker, S("orders"));
        expect_receive(w, "orders", "bad");
        struct backlog held = broker_backlog(w->broker, S("orders"));
        assert_int_equal(visible.waiting, failures < 3);
        assert_int_equal(held.in_flight, failures < 3);
        assert_int_equal(visible.poison + held.poison, failures < 3 ? 0 : 2);
        advance_s(w, 30);
    }
    send_bodies(w, "orders", "good");
    advance_s(w, 7);
    assert_int_equal(broker_backlog(w->broker, S("orders")).wait_ms, 7000);
}

SCENARIO(a_fifo_queue_has_a_lane_for_each_group) {
    given_queue(w, "orders.fifo", "");
    send_bodies(w, "orders.fifo", "a b c", .group = "1");
    send_bodies(w, "orders.fifo", "d e", .group = "2");
    expect_receive(w, "orders.fifo", "a", .max = 1);
    assert_int_equal(broker_backlog(w->broker, S("orders.fifo")).lanes, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scenario(a_watch_fires_once_when_a_delayed_message_comes_due),
        scenario(a_message_is_poison_once_it_has_failed_three_times),
        scenario(a_fifo_queue_has_a_lane_for_each_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
