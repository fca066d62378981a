/* Delays that are as long as the retention period. */
#include "support/scenario.h"

#define LONG_DELAYS "LongDelaysEnabled=true MessageRetentionPeriod=3600"

SCENARIO(retention_starts_when_a_long_delay_ends) {
    given_queue(w, "q", LONG_DELAYS);
    send_bodies(w, "q", "first second", .delay_s = 3600);
    send_bodies(w, "q", "plain");
    cut_power_and_restart(w);
    advance_s(w, 3599);
    expect_counts(w, "q", 1, 0, 2);
    advance_s(w, 2);
    expect_counts(w, "q", 2, 0, 0);
    advance_s(w, 3597);
    expect_receive(w, "q", "first", .max = 1);
    advance_s(w, 3);
    expect_counts(w, "q", 0, 0, 0);
}

SCENARIO(a_shorter_retention_does_not_cut_a_delay_short) {
    given_queue(w, "q", LONG_DELAYS);
    send_bodies(w, "q", "later", .delay_s = 3600);
    given_queue(w, "q", "LongDelaysEnabled=false MessageRetentionPeriod=60");
    advance_s(w, 3599);
    assert_int_equal(stats_of(w, "q").oldest_age_ms, 0);
    advance_s(w, 1);
    expect_receive(w, "q", "later");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scenario(retention_starts_when_a_long_delay_ends),
        scenario(a_shorter_retention_does_not_cut_a_delay_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
