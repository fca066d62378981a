#include "workers/scaling.h"

#include <math.h>

enum { STEADY_MS = 10 * 1000, FIRST_DELAY_MS = 1000, LONGEST_DELAY_MS = 30 * 1000, ROUNDS_MAX = 16 };

int64_t size_by_adjustment(int size, struct adjustment adjustment) {
    if (adjustment.type == EXACT_CAPACITY) return adjustment.amount;
    if (adjustment.type == CHANGE_IN_CAPACITY) return size + adjustment.amount;
    int64_t magnitude = MAX(labs(size * adjustment.amount / 100), MAX(adjustment.min_magnitude, 1));
    return size + COMPARE(adjustment.amount, 0) * magnitude;
}

static int64_t settle(struct capacity capacity, bool shrinks, int64_t size) {
    if (!shrinks) return MAX(size, capacity.desired);
    return capacity.warming ? capacity.desired : MIN(size, capacity.desired);
}

int64_t size_by_step(struct capacity capacity, struct adjustment adjustment) {
    return settle(capacity, size_by_adjustment(capacity.desired, adjustment) < capacity.desired,
                  size_by_adjustment(capacity.desired - capacity.warming, adjustment));
}

int64_t size_by_target(struct capacity capacity, double metric, double target) {
    double size = ceil((capacity.desired - capacity.warming) * metric / target);
    return settle(capacity, metric < target, (int64_t)fmin(fmax(size, metric > target), GROUP_SIZE_MAX));
}

bool step_covers(double lower, double upper, double excess) {
    return excess >= 0 ? lower <= excess && excess < upper : lower < excess && excess <= upper;
}

void back_off_note(struct back_off *b, int64_t started_ms, int64_t now_ms) {
    /* Workers that were started together fail together, which counts once. */
    if (started_ms <= b->failed_ms || now_ms - started_ms >= STEADY_MS) return;
    b->rounds = now_ms - b->until_ms > STEADY_MS ? 1 : MIN(b->rounds + 1, ROUNDS_MAX);
    b->failed_ms = now_ms;
    b->until_ms = now_ms + MIN((int64_t)FIRST_DELAY_MS << (b->rounds - 1), LONGEST_DELAY_MS);
}
