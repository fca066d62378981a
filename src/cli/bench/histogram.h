/* Counts durations in constant memory, to within 1%. All zeroes is an empty one. */
#pragma once

#include "base/core.h"

enum { HISTOGRAM_PRECISION_BITS = 7 };

struct histogram {
    int64_t count, max;
    int64_t buckets[(64 - HISTOGRAM_PRECISION_BITS) << HISTOGRAM_PRECISION_BITS];
};

void histogram_add(struct histogram *h, int64_t value); /* a negative value counts as 0 */
/* The least value that this share of those added do not exceed, rounded up. */
int64_t histogram_quantile(const struct histogram *h, double share);
