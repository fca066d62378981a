/* A summary of some measurements. All zeroes is "none". */
#pragma once

#include "base/core.h"

struct point {
    double count, sum, min, max;
};

static inline struct point point_of(double value) { return (struct point){1, value, value, value}; }

static inline void point_merge(struct point *into, struct point more) {
    if (more.count == 0) return;
    *into = into->count == 0 ? more
                             : (struct point){into->count + more.count, into->sum + more.sum,
                                              MIN(into->min, more.min), MAX(into->max, more.max)};
}
