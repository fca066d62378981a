/* The arithmetic of scaling policies, and the back-off for workers that die. All pure. */
#pragma once

#include "base/core.h"

enum { GROUP_SIZE_MAX = 1000 };

static inline int clamp_size(int64_t size, int min, int max) { return (int)MAX(MIN(size, max), min); }

enum adjustment_type { CHANGE_IN_CAPACITY, EXACT_CAPACITY, PERCENT_CHANGE_IN_CAPACITY, ADJUSTMENT_TYPES };

struct adjustment {
    enum adjustment_type type;
    int64_t amount, min_magnitude;
};

/* A group's desired size, and how much of that is still warming up. */
struct capacity {
    int desired, warming;
};

/* Each gives the new desired size, which the caller clamps. */

int64_t size_by_adjustment(int size, struct adjustment adjustment);
/* Workers that are warming up count toward a scale-out, and hold off a scale-in. */
int64_t size_by_step(struct capacity capacity, struct adjustment adjustment);
int64_t size_by_target(struct capacity capacity, double metric, double target);

/* `excess` is the metric less the alarm's threshold. Bounds may be infinite. */
bool step_covers(double lower, double upper, double excess);

/* All zeroes is no delay. */
struct back_off {
    int rounds;
    int64_t failed_ms, until_ms; /* no worker starts before until_ms */
};

/* A worker ended by itself. One that ran for a while is replaced at once. */
void back_off_note(struct back_off *b, int64_t started_ms, int64_t now_ms);
