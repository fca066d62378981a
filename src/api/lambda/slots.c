/* Concurrency. A trigger receives only while a slot is free for what it may get, so throttling never raises a
 * message's receive count. A parked receive does not hold that slot, or an idle trigger would throttle
 * everything else: instead, whoever takes the last slot has the other receives abandoned, which puts their
 * messages back untouched. */
#include "api/lambda/runner.h"
#include "monitor/metrics.h"

static size_t room(int64_t limit, size_t used) { return (size_t)MAX(limit - (int64_t)used, 0); }
static size_t shared_room(const struct engine *e) {
    return room(e->server->code->concurrency, e->running_unreserved);
}

size_t slots_free(const struct runner *r) {
    if (!r->function || r->engine->draining) return 0;
    return r->reserved >= 0 ? room(r->reserved, r->running) : shared_room(r->engine);
}

void runner_review(struct runner *r) {
    if (r->events) event_source_review(r->events);
    triggers_review(r);
}

/* A review may reorder the turns, so this goes by a copy. */
static void review_all(struct engine *e) {
    struct arena a = {0};
    size_t count = 0;
    struct runner **all = ARENA_ARRAY(&a, struct runner *, e->runners.count);
    LIST_EACH(link, &e->turns) all[count++] = CONTAINER_OF(link, struct runner, turn);
    for (size_t i = 0; i < count; i++) runner_review(all[i]);
    arena_free(&a);
}

static void count_slot(struct slot slot, int change) {
    struct runner *r = slot.runner;
    struct engine *e = r->engine;
    bool was_full = shared_room(e) == 0;
    r->running += change;
    e->running += change;
    if (slot.unreserved) e->running_unreserved += change;
    metric_record(e->monitor, METRIC_FUNCTION_CONCURRENCY, r->name, (double)r->running);
    if (was_full != (shared_room(e) == 0))
        review_all(e);
    else
        runner_review(r);
}

struct slot slot_take(struct runner *r) {
    ASSERT(slots_free(r));
    struct slot slot = {r, r->reserved < 0};
    r->holds++;
    list_remove(&r->engine->turns, &r->turn);
    list_push(&r->engine->turns, &r->turn);
    count_slot(slot, 1);
    return slot;
}

void slot_release(struct slot slot) {
    count_slot(slot, -1);
    runner_release(slot.runner);
}
