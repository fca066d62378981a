/* What every unit test includes: cmocka, a short way to declare a test, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/slice.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_slice_equal(actual, expected) check_slice_equal(actual, expected, __FILE__, __LINE__)
void check_slice_equal(struct slice actual, const char *expected, const char *file, int line);

struct rng {
    uint64_t state; /* the seed, to begin with */
};

uint64_t rng_next(struct rng *rng);
uint64_t rng_below(struct rng *rng, uint64_t limit);
bool rng_one_in(struct rng *rng, uint64_t odds);
void rng_fill(struct rng *rng, void *bytes, size_t len);
