/* Receives share a bound on the bytes that they hold. Waiting for it hides no message. */
#include "support/world.h"

enum { MESSAGE_BYTES = 20 * KIB, LIMIT_BYTES = 10 * MESSAGE_BYTES };

struct receiver {
    struct receive receive;
    struct arena arena;
    struct budget_wait wait;
    bool done, woken;
};

static struct world *world_with_queue(const char *name) {
    struct world *w = world_new(1);
    struct error error;
    assert_true(world_start(w, &error));
    assert_true(world_put_queue(w, name, ""));
    return w;
}

static void send_bytes(struct world *w, const char *name, size_t len) {
    struct send send = {world_queue(w, name), slice_at(ARENA_ARRAY(&w->arena, char, len), len),
                        .delay_s = USE_QUEUE_SETTING};
    assert_int_equal(broker_send(w->broker, &w->arena, &send, 1), BROKER_OK);
    world_settle(w);
}

static void note_done(struct receive *receive) {
    CONTAINER_OF(receive, struct receiver, receive)->done = true;
}
static void note_woken(struct task *task) { CONTAINER_OF(task, struct receiver, wait.task)->woken = true; }

static void receive(struct world *w, struct budget *budget, struct receiver *r, int wait_s) {
    *r = (struct receiver){{.queue = world_queue(w, "q"),
                            .max = 6,
                            .visibility_s = USE_QUEUE_SETTING,
                            .wait_until_ms = wait_s ? broker_now_ms(w->broker) + wait_s * 1000L : 0,
                            .catalog_version = UINT64_MAX,
                            .budget = budget,
                            .arena = &r->arena,
                            .executor = &w->executor,
                            .done = note_done},
                           .wait = {{note_woken}, &w->executor}};
    broker_receive(w->broker, &r->receive);
    world_settle(w);
}

static uint64_t available(struct world *w) {
    struct queue_stats stats;
    assert_int_equal(broker_queue_stats(w->broker, world_queue(w, "q"), &stats), BROKER_OK);
    return stats.available;
}

TEST(receives_take_less_then_wait_and_go_on_once_a_quarter_is_back) {
    static const size_t TAKEN[] = {6, 1, 1, 1, 1, 0};
    struct world *w = world_with_queue("q");
    struct receiver receivers[COUNT_OF(TAKEN)], *last = &receivers[COUNT_OF(TAKEN) - 1];
    struct budget budget;
    budget_init(&budget, LIMIT_BYTES);
    for (int i = 0; i < 12; i++) send_bytes(w, "q", MESSAGE_BYTES);
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++) {
        receive(w, &budget, &receivers[i], 0);
        assert_int_equal(receivers[i].receive.count, TAKEN[i]);
    }
    assert_int_equal(last->receive.status, BROKER_OVER_BUDGET);
    assert_int_equal(available(w), 2);

    budget_await(&budget, &last->wait);
    for (size_t i = 1; i <= 3; i++) {
        assert_false(last->woken);
        arena_free(&receivers[i].arena);
        world_run_tasks(w);
    }
    assert_true(last->woken);
    arena_free(&last->arena);
    receive(w, &budget, last, 0);
    assert_int_equal(last->receive.deliveries[0].receive_count, 1);

    for (size_t i = 0; i < COUNT_OF(TAKEN); i++) arena_free(&receivers[i].arena);
    assert_int_equal(budget.spent, 0);
    world_free(w);
}

TEST(a_spent_budget_lets_small_messages_pass_and_keeps_large_ones_from_a_parked_poll) {
    struct world *w = world_with_queue("q");
    struct receiver r;
    struct budget budget;
    budget_init(&budget, LIMIT_BYTES);
    budget_spend(&budget, LIMIT_BYTES);
    send_bytes(w, "q", KIB);
    receive(w, &budget, &r, 0);
    assert_int_equal(r.receive.count, 1);
    arena_free(&r.arena);

    receive(w, &budget, &r, 20);
    assert_false(r.done);
    send_bytes(w, "q", MESSAGE_BYTES);
    assert_true(r.done);
    assert_int_equal(r.receive.status, BROKER_OVER_BUDGET);
    assert_int_equal(available(w), 1);
    arena_free(&r.arena);
    world_free(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(receives_take_less_then_wait_and_go_on_once_a_quarter_is_back),
        cmocka_unit_test(a_spent_budget_lets_small_messages_pass_and_keeps_large_ones_from_a_parked_poll),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
