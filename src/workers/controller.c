#include "workers/controller.h"

#include <math.h>

enum {
    MEMORY_MS = 60 * 1000, /* of the workers' speed */
    START_UP_MS = 10 * 1000,
    DOUBLING_MS = 2000, /* by age: new workers must start before it shows whether they suffice */
};

/* The backlog is to be gone within this much of the maximum age. Once that is past, within this much more. */
static const double AIM = 0.8, LATE_AIM = 0.1;

static int64_t divide_up(uint64_t count, int64_t share) { return ((int64_t)count + share - 1) / share; }

static void learn_speed(struct controller *c, const struct backlog *now, int working, int64_t now_ms) {
    if (!c->seen.waiting || !now->waiting || now->deleted < c->seen.deleted) return;
    double elapsed_ms = (double)(now_ms - c->seen_ms), fading = MEMORY_MS / (MEMORY_MS + elapsed_ms);
    c->finished = c->finished * fading + (double)(now->deleted - c->seen.deleted);
    /* A new worker that holds no message is still starting. */
    uint64_t able = now_ms - c->grown_ms < START_UP_MS ? MAX(now->in_flight, 1) : now->lanes;
    c->worker_ms = c->worker_ms * fading + elapsed_ms * (double)MIN((uint64_t)working, able);
}

static int64_t needed_by_age(const struct controller *c, const struct controller_goal *goal,
                             const struct backlog *now, int64_t now_ms) {
    /* A message that was delayed or in flight has waited for less than its age. */
    double waited_ms = (double)MIN(now->wait_ms, now_ms - c->waiting_since_ms),
           left_ms = MAX((double)goal->max_age_ms * AIM - waited_ms, (double)goal->max_age_ms * LATE_AIM),
           half_done = (double)MIN(now->in_flight, (uint64_t)c->size) / 2,
           each_ms = c->worker_ms / (c->finished + MAX(half_done, 1)),
           needed = (double)now->waiting * each_ms / left_ms;
    int64_t most = MIN(now_ms - c->grown_ms < DOUBLING_MS ? c->size : c->size * 2L,
                       (int64_t)now->waiting + MIN((int64_t)now->in_flight, c->size));
    return (int64_t)ceil(MIN(needed, (double)most));
}

static int needed_now(const struct controller *c, const struct controller_goal *goal,
                      const struct backlog *now, int64_t now_ms) {
    int64_t needed = goal->max_age_ms ? needed_by_age(c, goal, now, now_ms) : 0;
    if (goal->backlog_per_worker)
        needed = MAX(needed, divide_up(now->waiting + now->in_flight, goal->backlog_per_worker));
    /* Messages in flight keep workers but add none, since they already have theirs. */
    needed = MAX(needed, MIN(divide_up(now->in_flight, goal->messages_per_worker), c->size));
    needed = MIN(needed, (int64_t)now->lanes);
    /* Work that came and went between two looks counts too. */
    bool has_work =
        now->waiting || now->in_flight || now->poison || (c->size && now->received != c->seen.received);
    return clamp_size(MAX(needed, has_work), goal->min, goal->max);
}

void controller_resize(struct controller *c, int size, int64_t now_ms) {
    c->size = size;
    for (int i = 0; i < size; i++) c->needed_ms[i] = now_ms;
}

int controller_step(struct controller *c, const struct controller_goal *goal, const struct backlog *backlog,
                    int working, int64_t now_ms) {
    learn_speed(c, backlog, working, now_ms);
    if (c->seen_ms && !c->seen.waiting) c->waiting_since_ms = now_ms;
    int needed = needed_now(c, goal, backlog, now_ms);
    for (int i = 0; i < needed; i++) c->needed_ms[i] = now_ms;
    if (needed > c->size) c->grown_ms = now_ms;
    c->size = clamp_size(c->size, needed, goal->max);
    while (c->size > needed && now_ms - c->needed_ms[c->size - 1] >= goal->scale_in_ms) c->size--;
    c->seen = *backlog;
    c->seen_ms = now_ms;
    return c->size;
}

bool controller_at_rest(const struct controller *c, const struct controller_goal *goal) {
    return c->size == goal->min && !c->seen.waiting && !c->seen.in_flight && !c->seen.poison;
}
