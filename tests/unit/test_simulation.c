/* With no arguments, a fixed set of seeds. `test_simulation FIRST_SEED CRASHES` runs from any seed, for any
 * length. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "support/simulation.h"
#include "support/world.h"

static uint64_t first_seed = 1, crashes_wanted = 3000;
static char seed_line[32];

/* For a failed assertion in the broker, which aborts. */
static void name_the_seed(UNUSED int signal_number) {
    UNUSED ssize_t written = write(STDERR_FILENO, seed_line, strlen(seed_line));
}

TEST(no_crash_or_disk_fault_breaks_a_promise) {
    struct simulation_result total = {0};
    uint64_t seed = first_seed;
    signal(SIGABRT, name_the_seed);
    print_message("from seed %lu, for %lu crashes\n", first_seed, crashes_wanted);
    fflush(stdout);
    for (; total.crashes < crashes_wanted; seed++) {
        snprintf(seed_line, sizeof seed_line, "in seed %lu\n", seed);
        struct simulation_result run = simulate(seed, SABOTAGE_NONE);
        if (run.broken[0]) fail_msg("seed %lu: %s", seed, run.broken);
#define ADD(event) total.event += run.event;
        SIMULATION_EVENTS(ADD)
    }
    print_message("seeds %lu to %lu\n", first_seed, seed - 1);
#define SHOW(event) print_message("%12lu " #event "\n", total.event);
    SIMULATION_EVENTS(SHOW)
#define EXPECT_SOME(event) assert_true(total.event >= crashes_wanted / 200);
    SIMULATION_EVENTS(EXPECT_SOME)
}

static void expect_caught(enum sabotage sabotage) {
    int caught = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) caught += simulate(seed, sabotage).broken[0] != '\0';
    assert_in_range(caught, 8, 10);
}

TEST(a_removed_sync_is_caught) { expect_caught(SABOTAGE_SKIP_SYNCS); }
TEST(a_reply_sent_early_is_caught) { expect_caught(SABOTAGE_REPLY_EARLY); }

int main(int argc, char **argv) {
    if (argc == 3) {
        first_seed = strtoull(argv[1], NULL, 10);
        crashes_wanted = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_crash_or_disk_fault_breaks_a_promise),
        cmocka_unit_test(a_removed_sync_is_caught),
        cmocka_unit_test(a_reply_sent_early_is_caught),
    };
    world_hush_log();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
