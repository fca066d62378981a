#include "cli/bench/histogram.h"
#include "support/test.h"

static int ascending(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

TEST(quantiles_are_never_low_and_at_most_one_percent_high) {
    enum { COUNT = 1024 };
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct rng rng = {seed};
        struct histogram *h = NEW(struct histogram);
        int64_t values[COUNT] = {INT64_MAX, 0};
        for (int i = 2; i < COUNT; i++) values[i] = (int64_t)(rng_next(&rng) >> (1 + rng_below(&rng, 63)));
        for (int i = 0; i < COUNT; i++) histogram_add(h, values[i]);
        qsort(values, COUNT, sizeof *values, ascending);
        for (int i = 0; i < COUNT; i += 31)
            assert_in_range(histogram_quantile(h, (i + 1.0) / COUNT) - values[i], 0, values[i] / 100);
        free(h);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_never_low_and_at_most_one_percent_high)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
