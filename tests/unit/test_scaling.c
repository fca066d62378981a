/* The backlog controller, against a simulated queue and workers on a fake clock; and the policies'
 * arithmetic. */
#include <math.h>

#include "support/test.h"
#include "workers/controller.h"

enum { STEP_MS = 50, SECOND = 1000, START_UP_MS = 1000, MESSAGES_MAX = 200000, SIZE = 40 };

struct plant {
    struct controller controller;
    struct controller_goal goal;
    int64_t job_ms, now_ms, longest_wait_ms;
    uint64_t poison, fifo_groups;
    int64_t sent_ms[MESSAGES_MAX];
    uint64_t sent, received, deleted;
    struct {
        int64_t free_ms;
        bool busy;
    } workers[SIZE];
    int size, peak, direction, turns; /* from growing to shrinking, or back */
    double owed;
};

static struct plant *plant_new(struct controller_goal goal, int64_t job_ms) {
    struct plant *p = NEW(struct plant);
    goal.messages_per_worker = MAX(goal.messages_per_worker, 1);
    goal.scale_in_ms = 60L * SECOND;
    p->goal = goal;
    p->job_ms = job_ms;
    p->now_ms = 1000L * SECOND;
    return p;
}

static void arrive(struct plant *p, uint64_t count) {
    assert_true(p->sent + count <= MESSAGES_MAX);
    while (count--) p->sent_ms[p->sent++] = p->now_ms;
}

/* One that was told to stop still finishes its job. */
static void work(struct plant *p) {
    for (int i = 0; i < SIZE; i++) {
        if (p->now_ms < p->workers[i].free_ms) continue;
        p->deleted += p->workers[i].busy;
        p->workers[i].busy = i < p->size && p->received < p->sent &&
                             (!p->fifo_groups || p->received - p->deleted < p->fifo_groups);
        if (!p->workers[i].busy) continue;
        p->longest_wait_ms = MAX(p->longest_wait_ms, p->now_ms - p->sent_ms[p->received]);
        p->received++;
        p->workers[i].free_ms = p->now_ms + p->job_ms;
    }
}

static void control(struct plant *p) {
    uint64_t waiting = p->sent - p->received, in_flight = p->received - p->deleted,
             all = waiting + in_flight + p->poison;
    if (controller_at_rest(&p->controller, &p->goal) && !all) return;
    struct backlog backlog = {waiting,
                              in_flight,
                              p->poison,
                              p->fifo_groups ? MIN(p->fifo_groups, all) : all,
                              waiting ? p->now_ms - p->sent_ms[p->received] : 0,
                              p->received,
                              p->deleted};
    int size = controller_step(&p->controller, &p->goal, &backlog, p->size, p->now_ms);

    assert_in_range(size, p->goal.min, p->goal.max);
    assert_true(size >= MIN(p->size, (int)in_flight));
    assert_true(size > 0 || !all);
    for (int i = p->size; i < size; i++)
        p->workers[i].free_ms = MAX(p->workers[i].free_ms, p->now_ms + START_UP_MS);
    int direction = COMPARE(size, p->size);
    p->turns += direction && direction == -p->direction;
    if (direction) p->direction = direction;
    p->size = size;
    p->peak = MAX(p->peak, size);
}

/* Messages arrive at a rate, a second, that goes from one figure to the other. */
static void run(struct plant *p, int64_t seconds, double from, double to) {
    for (int64_t ms = 0; ms < seconds * SECOND; ms += STEP_MS, p->now_ms += STEP_MS) {
        p->owed += (from + (to - from) * (double)ms / (double)(seconds * SECOND)) * STEP_MS / SECOND;
        arrive(p, (uint64_t)p->owed);
        p->owed -= floor(p->owed);
        work(p);
        if (p->now_ms % CONTROLLER_INTERVAL_MS == 0) control(p);
    }
}

static void expect_rest_and_free(struct plant *p) {
    assert_int_equal(p->deleted, p->sent);
    assert_int_equal(p->size, p->goal.min);
    assert_true(controller_at_rest(&p->controller, &p->goal));
    free(p);
}

static const struct controller_goal BY_BACKLOG = {0, SIZE, .backlog_per_worker = 50},
                                    BY_AGE = {0, SIZE, .max_age_ms = 60L * SECOND};
static const struct controller_goal *const BOTH_WAYS[] = {&BY_BACKLOG, &BY_AGE};

TEST(one_message_gets_one_worker_at_once_and_for_the_delay) {
    for (size_t i = 0; i < COUNT_OF(BOTH_WAYS); i++) {
        struct plant *p = plant_new(*BOTH_WAYS[i], 100);
        arrive(p, 1);
        control(p);
        assert_int_equal(p->size, 1);
        run(p, 59, 0, 0);
        assert_int_equal(p->size, 1);
        run(p, 4, 0, 0);
        assert_int_equal(p->peak, 1);
        expect_rest_and_free(p);
    }
}

TEST(a_spike_gets_a_worker_for_each_share_of_the_backlog) {
    struct plant *p = plant_new(BY_BACKLOG, 200);
    arrive(p, 1001);
    control(p);
    assert_int_equal(p->size, 21);
    run(p, 120, 0, 0);
    assert_int_equal(p->turns, 1);
    expect_rest_and_free(p);
}

TEST(a_spike_is_cleared_within_the_maximum_age_by_about_as_many_workers_as_that_takes) {
    for (int64_t job_ms = 50; job_ms <= 3200; job_ms *= 4) {
        struct plant *p = plant_new(BY_AGE, job_ms);
        arrive(p, (uint64_t)(10 * BY_AGE.max_age_ms / job_ms)); /* what ten workers could just do */
        run(p, 180, 0, 0);
        assert_in_range(p->longest_wait_ms, 0, BY_AGE.max_age_ms);
        assert_in_range(p->peak, 10, 20);
        assert_int_equal(p->turns, 1);
        expect_rest_and_free(p);
    }
}

TEST(a_ramp_is_followed_up_and_down_without_flapping) {
    for (size_t i = 0; i < COUNT_OF(BOTH_WAYS); i++) {
        struct plant *p = plant_new(*BOTH_WAYS[i], 200);
        run(p, 600, 0.2, 100); /* twenty workers' worth */
        run(p, 600, 100, 100);
        assert_in_range(p->size, 20, 22);
        run(p, 600, 100, 0);
        run(p, 300, 0, 0);
        assert_in_range(p->longest_wait_ms, 0, BY_AGE.max_age_ms);
        assert_in_range(p->peak, 20, 24);
        assert_int_equal(p->turns, 1);
        expect_rest_and_free(p);
    }
}

TEST(bursts_closer_than_the_delay_keep_their_workers) {
    struct plant *p = plant_new(BY_BACKLOG, 100);
    for (int burst = 0; burst < 20; burst++) {
        arrive(p, 490);
        run(p, 45, 0, 0);
        assert_int_equal(p->size, 10);
    }
    run(p, 60, 0, 0);
    expect_rest_and_free(p);
}

TEST(a_trickle_that_is_gone_between_looks_keeps_its_worker) {
    struct plant *p = plant_new(BY_BACKLOG, 0);
    run(p, 600, 0.1, 0.1);
    assert_int_equal(p->turns, 0);
    assert_int_equal(p->peak, 1);
    free(p);
}

TEST(long_jobs_keep_their_workers_and_call_for_no_more) {
    struct plant *p = plant_new((struct controller_goal){0, SIZE, .backlog_per_worker = 100}, 3600L * SECOND);
    controller_resize(&p->controller, p->size = 8, p->now_ms);
    arrive(p, 5);
    run(p, 3500, 0, 0);
    assert_int_equal(p->size, 5);
    run(p, 200, 0, 0);
    expect_rest_and_free(p);
}

TEST(poison_keeps_one_worker_and_no_more) {
    for (size_t i = 0; i < COUNT_OF(BOTH_WAYS); i++) {
        struct plant *p = plant_new(*BOTH_WAYS[i], 200);
        arrive(p, 2000);
        p->poison = 500;
        run(p, 300, 0, 0);
        assert_int_equal(p->size, 1);
        run(p, 3600, 0, 0);
        assert_int_equal(p->turns, 1);
        p->poison = 0;
        run(p, 61, 0, 0);
        expect_rest_and_free(p);
    }
}

TEST(a_fifo_queue_gets_no_more_workers_than_it_has_groups) {
    for (size_t i = 0; i < COUNT_OF(BOTH_WAYS); i++) {
        struct plant *p = plant_new(*BOTH_WAYS[i], 200);
        p->fifo_groups = 3;
        arrive(p, 5000);
        run(p, 500, 0, 0);
        assert_int_equal(p->peak, 3);
        expect_rest_and_free(p);
    }
}

/* control() checks the bounds at each step. */
TEST(under_any_traffic_no_worker_goes_within_the_delay_of_coming) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct rng rng = {seed};
        struct controller_goal goal = *BOTH_WAYS[seed % 2];
        goal.min = (int)rng_below(&rng, 3);
        goal.max = 4 + (int)rng_below(&rng, SIZE - 4);
        struct plant *p = plant_new(goal, 50 + (int64_t)rng_below(&rng, 400));
        controller_resize(&p->controller, p->size = goal.min, p->now_ms);
        int64_t came_ms[SIZE] = {0};
        for (int second = 0; second < 900; second++) {
            int before = p->size;
            if (rng_one_in(&rng, 60)) arrive(p, rng_below(&rng, 500));
            run(p, 1, (double)rng_below(&rng, 8), 0);
            for (int i = before; i < p->size; i++) came_ms[i] = p->now_ms;
            if (p->size < before) assert_true(p->now_ms - came_ms[p->size] >= 59L * SECOND);
        }
        run(p, 900, 0, 0);
        expect_rest_and_free(p);
    }
}

TEST(a_percentage_rounds_toward_zero_but_never_to_it) {
    assert_int_equal(size_by_adjustment(127, (struct adjustment){PERCENT_CHANGE_IN_CAPACITY, 10}), 139);
    assert_int_equal(size_by_adjustment(67, (struct adjustment){PERCENT_CHANGE_IN_CAPACITY, 1}), 68);
    assert_int_equal(size_by_adjustment(58, (struct adjustment){PERCENT_CHANGE_IN_CAPACITY, -1}), 57);
    assert_int_equal(size_by_adjustment(667, (struct adjustment){PERCENT_CHANGE_IN_CAPACITY, -1}), 661);
    assert_int_equal(size_by_adjustment(4, (struct adjustment){PERCENT_CHANGE_IN_CAPACITY, 25, 3}), 7);
}

TEST(workers_that_are_warming_up_count_toward_growth_and_hold_off_shrinking) {
    assert_int_equal(size_by_step((struct capacity){11, 1}, (struct adjustment){CHANGE_IN_CAPACITY, 1}), 11);
    assert_int_equal(size_by_step((struct capacity){11, 1}, (struct adjustment){CHANGE_IN_CAPACITY, 3}), 13);
    assert_int_equal(size_by_step((struct capacity){11, 1}, (struct adjustment){EXACT_CAPACITY, 2}), 11);
    assert_int_equal(size_by_step((struct capacity){11, 0}, (struct adjustment){EXACT_CAPACITY, 2}), 2);
    assert_int_equal(size_by_target((struct capacity){10, 0}, 150, 100), 15);
    assert_int_equal(size_by_target((struct capacity){15, 5}, 150, 100), 15);
    assert_int_equal(size_by_target((struct capacity){15, 5}, 10, 100), 15);
    assert_int_equal(size_by_target((struct capacity){15, 0}, 10, 100), 2);
    assert_int_equal(size_by_target((struct capacity){0, 0}, 1e300, 1e-300), 1);
}

TEST(the_delay_after_failures_doubles_to_a_cap_and_is_forgiven) {
    struct back_off b = {0};
    int64_t now_ms = SECOND;
    for (int64_t expected_ms = SECOND; expected_ms < 200L * SECOND; expected_ms *= 2) {
        for (int worker = 0; worker < 8; worker++) back_off_note(&b, now_ms, now_ms + 10);
        assert_int_equal(b.until_ms - (now_ms + 10), MIN(expected_ms, 30 * SECOND));
        now_ms = b.until_ms;
    }
    back_off_note(&b, now_ms, now_ms + 60L * SECOND);
    assert_int_equal(b.until_ms, now_ms);
    now_ms += 60L * SECOND;
    back_off_note(&b, now_ms, now_ms);
    assert_int_equal(b.until_ms, now_ms + SECOND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_message_gets_one_worker_at_once_and_for_the_delay),
        cmocka_unit_test(a_spike_gets_a_worker_for_each_share_of_the_backlog),
        cmocka_unit_test(a_spike_is_cleared_within_the_maximum_age_by_about_as_many_workers_as_that_takes),
        cmocka_unit_test(a_ramp_is_followed_up_and_down_without_flapping),
        cmocka_unit_test(bursts_closer_than_the_delay_keep_their_workers),
        cmocka_unit_test(a_trickle_that_is_gone_between_looks_keeps_its_worker),
        cmocka_unit_test(long_jobs_keep_their_workers_and_call_for_no_more),
        cmocka_unit_test(poison_keeps_one_worker_and_no_more),
        cmocka_unit_test(a_fifo_queue_gets_no_more_workers_than_it_has_groups),
        cmocka_unit_test(under_any_traffic_no_worker_goes_within_the_delay_of_coming),
        cmocka_unit_test(a_percentage_rounds_toward_zero_but_never_to_it),
        cmocka_unit_test(workers_that_are_warming_up_count_toward_growth_and_hold_off_shrinking),
        cmocka_unit_test(the_delay_after_failures_doubles_to_a_cap_and_is_forgiven),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
