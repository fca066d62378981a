/* A histogram of durations that any thread may add to. All zeroes is an empty one. */
#pragma once

#include <stdatomic.h>

#include "base/core.h"

enum { LATENCY_BOUNDS = 14 };
extern const uint32_t LATENCY_BOUND_US[LATENCY_BOUNDS];

struct latency {
    _Atomic uint64_t buckets[LATENCY_BOUNDS + 1]; /* the last is for all that is longer */
    _Atomic uint64_t total_ns;
};

uint64_t latency_start(void);
void latency_end(struct latency *latency, uint64_t started);
