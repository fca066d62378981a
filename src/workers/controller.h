/* How many workers a queue's backlog calls for. Pure: observations and the time go in, a size comes out.
 * It grows at once, and gives a worker up only when that has not been needed for a whole `scale_in_ms`. */
#pragma once

#include "broker/backlog.h"
#include "workers/scaling.h"

enum { CONTROLLER_INTERVAL_MS = 500 };

struct controller_goal {
    int min, max;
    int64_t backlog_per_worker, max_age_ms; /* 0 for none; with both, the one that asks for more wins */
    int64_t messages_per_worker;            /* that one holds in flight at a time */
    int64_t scale_in_ms;
};

/* All zeroes is a new one. */
struct controller {
    int size;
    int64_t needed_ms[GROUP_SIZE_MAX]; /* for each of `size` workers, when it was last needed */
    struct backlog seen;
    int64_t seen_ms, waiting_since_ms, grown_ms;
    double finished, worker_ms; /* fading sums over the time in which workers had no lack of messages */
};

/* The new size. Call it every CONTROLLER_INTERVAL_MS, or oftener, unless it is at rest. `working` is how many
 * workers have been running since the last time. */
int controller_step(struct controller *c, const struct controller_goal *goal, const struct backlog *backlog,
                    int working, int64_t now_ms);
/* Nothing will change until the queue has a message to deliver. */
bool controller_at_rest(const struct controller *c, const struct controller_goal *goal);
/* Somebody else chose a size. The controller goes on from there. */
void controller_resize(struct controller *c, int size, int64_t now_ms);
