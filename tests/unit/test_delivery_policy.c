#include "api/sns/delivery_policy.h"
#include "support/test.h"

static void expect_schedule(struct retry_policy retry, const char *expected) {
    struct buffer delays = {0};
    for (uint32_t attempt = 1; retry_delay_s(&retry, attempt) != NO_MORE_RETRIES; attempt++)
        buffer_printf(&delays, "%s%d", attempt > 1 ? " " : "", retry_delay_s(&retry, attempt));
    assert_slice_equal(buffer_slice(&delays), expected);
    buffer_free(&delays);
}

TEST(retries_pass_through_four_phases) {
    expect_schedule((struct retry_policy){1, 61, .retries = 0}, "");
    expect_schedule((struct retry_policy){1, 61, 9, .max_delay_retries = 2, .no_delay_retries = 2,
                                          .min_delay_retries = 1},
                    "0 0 1 1 21 41 61 61 61");
    expect_schedule((struct retry_policy){1, 61, 4, .backoff = BACKOFF_ARITHMETIC}, "1 11 31 61");
    expect_schedule((struct retry_policy){1, 27, 4, .backoff = BACKOFF_GEOMETRIC}, "1 3 9 27");
    expect_schedule((struct retry_policy){1, 71, 4, .backoff = BACKOFF_EXPONENTIAL}, "1 11 31 71");
}

TEST(any_accepted_policy_reads_back_and_never_shortens_its_delays) {
    struct rng rng = {3};
    int accepted = 0;
    for (int round = 0; round < 2000; round++) {
        struct arena a = {0};
        struct error error;
        struct retry_policy retry = {(int)rng_below(&rng, 20),  (int)rng_below(&rng, 90),
                                     (int)rng_below(&rng, 105), (int)rng_below(&rng, 9),
                                     (int)rng_below(&rng, 9),   (int)rng_below(&rng, 9),
                                     rng_below(&rng, BACKOFFS)};
        enum policy_owner owner = rng_below(&rng, 2);
        struct delivery_policy read;
        if (delivery_policy_read(&a, delivery_policy_write(&a, &(struct delivery_policy){&retry}, owner),
                                 owner, &read, &error)) {
            accepted++;
            assert_memory_equal(read.retry, &retry, sizeof retry);
            for (uint32_t attempt = 2; attempt <= (uint32_t)retry.retries; attempt++)
                assert_in_range(retry_delay_s(&retry, attempt), retry_delay_s(&retry, attempt - 1),
                                retry.max_delay_s);
        }
        arena_free(&a);
    }
    assert_in_range(accepted, 500, 1900);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retries_pass_through_four_phases),
        cmocka_unit_test(any_accepted_policy_reads_back_and_never_shortens_its_delays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
