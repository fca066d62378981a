#include "support/test.h"

#include "base/bytes.h"

void check_slice_equal(struct slice actual, const char *expected, const char *file, int line) {
    if (slice_is(actual, expected)) return;
    print_error("\"%.*s\" is not \"%s\"\n", SLICE_ARG(actual), expected);
    _fail(file, line);
}

uint64_t rng_next(struct rng *rng) { return scramble(rng->state += 0x9e3779b97f4a7c15); }

uint64_t rng_below(struct rng *rng, uint64_t limit) { return rng_next(rng) % limit; }

bool rng_one_in(struct rng *rng, uint64_t odds) { return rng_below(rng, odds) == 0; }

void rng_fill(struct rng *rng, void *bytes, size_t len) {
    for (size_t i = 0; i < len; i++) ((uint8_t *)bytes)[i] = (uint8_t)rng_next(rng);
}
