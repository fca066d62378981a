#include "cli/bench/histogram.h"

enum { BITS = HISTOGRAM_PRECISION_BITS, STEPS = 1 << BITS };

/* Each doubling is cut into STEPS buckets; values under 2 * STEPS have one each. */
void histogram_add(struct histogram *h, int64_t value) {
    value = MAX(value, 0);
    int shift = 63 - __builtin_clzll(value | STEPS) - BITS;
    h->buckets[shift * STEPS + (value >> shift)]++;
    h->count++;
    h->max = MAX(h->max, value);
}

int64_t histogram_quantile(const struct histogram *h, double share) {
    int64_t seen = 0;
    for (int i = 0; i < (int)COUNT_OF(h->buckets); i++) {
        seen += h->buckets[i];
        if (!seen || (double)seen < share * (double)h->count) continue;
        int shift = MAX(i / STEPS - 1, 0);
        uint64_t highest = ((uint64_t)(i - shift * STEPS + 1) << shift) - 1;
        return MIN((int64_t)highest, h->max);
    }
    return 0;
}
