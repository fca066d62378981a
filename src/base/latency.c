#include "base/latency.h"

#include <uv.h>

const uint32_t LATENCY_BOUND_US[LATENCY_BOUNDS] = {100,   250,   500,    1000,   2500,    5000,    10000,
                                                   25000, 50000, 100000, 250000, 1000000, 5000000, 25000000};

uint64_t latency_start(void) { return uv_hrtime(); }

void latency_end(struct latency *latency, uint64_t started) {
    uint64_t took_ns = uv_hrtime() - started;
    size_t bucket = 0;
    while (bucket < LATENCY_BOUNDS && took_ns > LATENCY_BOUND_US[bucket] * 1000UL) bucket++;
    atomic_fetch_add_explicit(&latency->buckets[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&latency->total_ns, took_ns, memory_order_relaxed);
}
