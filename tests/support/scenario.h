/* The words that broker scenarios are told in. Each acts on the world that SCENARIO provides, and waits for
 * its sync. */
#pragma once

#include "support/world.h"

int scenario_setup(void **state);
int scenario_teardown(void **state);

#define SCENARIO(name)                                    \
    static void name##_in(struct world *w);               \
    static void name(void **state) { name##_in(*state); } \
    static void name##_in(struct world *w)
#define scenario(name) cmocka_unit_test_setup_teardown(name, scenario_setup, scenario_teardown)

void given_queue(struct world *w, const char *name, const char *attributes);
void restart(struct world *w); /* of a broker that is down */
void cut_power_and_restart(struct world *w);
void advance_s(struct world *w, int64_t seconds);

struct send_options {
    const char *group, *id;
    int delay_s;
};

/* Sends each word of `bodies` as a message, and returns the last one's sequence. */
#define send_bodies(w, queue, bodies, ...) send_with(w, queue, bodies, (struct send_options){__VA_ARGS__})
uint64_t send_with(struct world *w, const char *queue, const char *bodies, struct send_options options);

struct receive_options {
    int max, wait_s; /* max defaults to 10 */
    const char *attempt;
};

struct pending_receive {
    struct receive receive;
    bool done;
};

/* The result lives until the broker stops. A long poll may not be done yet. */
#define start_receive(w, queue, ...) receive_with(w, queue, (struct receive_options){__VA_ARGS__})
struct pending_receive *receive_with(struct world *w, const char *queue, struct receive_options options);
/* The same, but runs no task or chore. */
struct pending_receive *begin_receive(struct world *w, const char *queue, struct receive_options options);
/* The bodies with spaces between, or "(waiting)", or "(refused)". */
struct slice bodies_of(struct world *w, const struct pending_receive *r);

#define expect_bodies(w, r, bodies) assert_slice_equal(bodies_of(w, r), bodies)
#define expect_receive(w, queue, bodies, ...)                                     \
    ({                                                                            \
        struct pending_receive *received_ = start_receive(w, queue, __VA_ARGS__); \
        expect_bodies(w, received_, bodies);                                      \
        received_->receive.deliveries;                                            \
    })

enum broker_status delete_message(struct world *w, const char *queue, struct slice handle);
enum broker_status change_visibility(struct world *w, const char *queue, struct slice handle, int seconds);

struct queue_stats stats_of(struct world *w, const char *queue);
#define expect_counts(w, queue, available_, in_flight_, delayed_) \
    do {                                                          \
        struct queue_stats stats_ = stats_of(w, queue);           \
        assert_int_equal(stats_.available, available_);           \
        assert_int_equal(stats_.in_flight, in_flight_);           \
        assert_int_equal(stats_.delayed, delayed_);               \
    } while (0)
