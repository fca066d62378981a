/* A trigger keeps one long poll parked. While receives come back full it asks with several at once, and while
 * all that it may run is busy it is allowed one more at Amazon's pace, unless its handler is so quick that
 * more processes would only compete for the cores. */
#include "api/lambda/trigger.h"

#include "broker/messages.h"

enum { GROW_EVERY_MS = 200, SLOW_HANDLER_MS = 10, REST_MS = 2000, CONCURRENCY_DEFAULT = 1000 };

static const void *compile_settings(struct arena *a, const struct document *document) {
    const struct value *mapping = value_get(document->value, "Mapping");
    struct trigger_settings *s = ARENA_NEW(a, struct trigger_settings);
    *s = (struct trigger_settings){
        .queue = value_text(document->value, "Queue"),
        .queue_arn = value_text(mapping, "EventSourceArn"),
        .enabled = slice_is(value_text(mapping, "State"), "Enabled"),
        .reports_failures = value_count(value_get(mapping, "FunctionResponseTypes")) > 0,
        .batch_size = (size_t)value_int(mapping, "BatchSize", BATCH_MAX),
        .concurrency =
            (size_t)value_int(value_get(mapping, "ScalingConfig"), "MaximumConcurrency", CONCURRENCY_DEFAULT),
        .window_s = (int)value_int(mapping, "MaximumBatchingWindowInSeconds", 0)};
    size_t count = 0;
    struct error ignored;
    VALUE_EACH(filter, value_get(value_get(mapping, "FilterCriteria"), "Filters"))
        s->filters[count++] = pattern_compile(a, value_text(filter, "Pattern"), &ignored);
    return s;
}

static uint64_t now_ms(const struct trigger *t) { return uv_now(t->timer.loop); }
static size_t limit_of(const struct trigger *t) { return MIN(t->allowed, t->settings->concurrency); }

void trigger_note_receive(struct trigger *t, const struct error *error, size_t received, size_t asked) {
    /* A window's messages are to gather in one batch. */
    t->eagerness = received == asked && !t->settings->window_s ? MIN(t->eagerness * 2, limit_of(t)) : 1;
    if (!received && !t->busy) t->allowed = TRIGGER_FIRST_ALLOWANCE;
    if (error->kind) t->rest_until_ms = now_ms(t) + REST_MS;
    if (error->kind && error->kind != t->problem && !t->retired)
        runner_warn(t->runner, "The trigger on %.*s cannot receive, and keeps trying: %s",
                    SLICE_ARG(t->settings->queue), error->message);
    t->problem = error->kind;
}

void trigger_note_invocation(struct trigger *t, const struct invocation *invocation) {
    t->finished_at_ms = now_ms(t);
    t->last_duration_ms = invocation->duration_ms;
    if (invocation->failed && invocation->duration_ms == 0)
        t->rest_until_ms = now_ms(t) + REST_MS; /* it never ran */
    if (invocation->failed && !t->settings->reports_failures)
        t->allowed = MAX(t->allowed / 2, TRIGGER_FIRST_ALLOWANCE);
}

/* Returns when to try again. */
static uint64_t grow(struct trigger *t) {
    uint64_t now = now_ms(t);
    if (t->busy < t->allowed || t->allowed >= t->settings->concurrency) {
        t->grew_at_ms = t->last_duration_ms >= SLOW_HANDLER_MS ? t->grew_at_ms : now;
        return UINT64_MAX;
    }
    bool is_slow = t->last_duration_ms >= SLOW_HANDLER_MS || now >= t->finished_at_ms + GROW_EVERY_MS;
    if (is_slow && now >= t->grew_at_ms + GROW_EVERY_MS) {
        t->allowed++;
        t->grew_at_ms = now;
    }
    return now + GROW_EVERY_MS / 4;
}

static void on_closed(uv_handle_t *timer) {
    struct trigger *t = CONTAINER_OF(timer, struct trigger, timer);
    runner_release(t->runner);
    arena_free(&t->holder);
    free(t);
}

static void on_timer(uv_timer_t *timer) { trigger_review(CONTAINER_OF(timer, struct trigger, timer)); }

void trigger_review(struct trigger *t) {
    struct runner *r = t->runner;
    if (t->retired && !t->batches) {
        uv_close((uv_handle_t *)&t->timer, on_closed);
        return;
    }
    bool active = !t->retired && t->settings->enabled && r->function && !r->engine->server->code->refusal;
    uint64_t now = now_ms(t), due_ms = batches_review(t, active);
    if (active && slots_free(r)) {
        uint64_t wake_ms = now < t->rest_until_ms ? t->rest_until_ms : grow(t);
        bool is_filling = t->settings->window_s && t->gathering.first;
        due_ms = MIN(due_ms, wake_ms);
        while (now >= t->rest_until_ms && !is_filling && t->asking < MIN(t->eagerness, slots_free(r)) &&
               t->asking + t->busy < limit_of(t))
            batch_start(t);
    }
    if (due_ms == UINT64_MAX)
        uv_timer_stop(&t->timer);
    else
        uv_timer_start(&t->timer, on_timer, due_ms - MIN(due_ms, now), 0);
}

void triggers_review(struct runner *r) {
    LIST_EACH(link, &r->triggers) trigger_review(CONTAINER_OF(link, struct trigger, link));
}

/* Receives that are under way were made with the old role and settings. */
static void start_over(struct trigger *t) {
    const char *refusal = t->runner->engine->server->code->refusal;
    if (refusal && t->runner->function)
        runner_warn(t->runner, "The trigger on %.*s takes nothing: %s", SLICE_ARG(t->settings->queue),
                    refusal);
    batches_review(t, false);
    t->rest_until_ms = 0;
    t->eagerness = 1;
}

void triggers_start_over(struct runner *r) {
    LIST_EACH(link, &r->triggers) start_over(CONTAINER_OF(link, struct trigger, link));
}

static int by_uuid(const void *key, const void *item) {
    return slice_compare(((const struct trigger *)key)->uuid, ((const struct trigger *)item)->uuid);
}

static void retire(struct trigger *t) {
    t->retired = true;
    ordered_remove(&t->runner->engine->triggers, t, by_uuid);
    list_remove(&t->runner->triggers, &t->link);
    trigger_review(t);
}

void triggers_retire_all(struct engine *e) {
    for (struct trigger *t; (t = ordered_first(&e->triggers));) retire(t);
}

static struct trigger *trigger_new(struct engine *e, const struct document *document) {
    struct trigger *t = NEW(struct trigger);
    *t = (struct trigger){runner_get(e, value_text(document->value, "Function")), .uuid = document->name,
                          .allowed = TRIGGER_FIRST_ALLOWANCE};
    uv_timer_init(loop_uv(e->surroundings.loop), &t->timer);
    list_push(&t->runner->triggers, &t->link);
    ordered_add(&e->triggers, t, by_uuid);
    return t;
}

void engine_follow_trigger(struct engine *e, struct slice uuid) {
    struct arena holder = {0};
    const struct document *document =
        e->draining ? NULL : catalog_get(e->server->broker, &holder, TRIGGER_KIND, uuid);
    struct trigger *t = ordered_find(&e->triggers, &(struct trigger){.uuid = uuid}, by_uuid);
    if (t && (!document || !slice_equal(value_text(document->value, "Function"), t->runner->name))) {
        retire(t);
        t = NULL;
    }
    if (!document) return;
    if (!t) t = trigger_new(e, document);
    arena_free(&t->holder);
    t->holder = holder;
    t->uuid = document->name;
    t->settings = document_compiled(document, compile_settings);
    start_over(t);
    trigger_review(t);
}
