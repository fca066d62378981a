/* One worker, from its launch to its end, and the activities that record both. */
#include <signal.h>

#include "api/access.h"
#include "api/autoscaling/crew.h"
#include "base/encoding.h"
#include "monitor/log_writer.h"

enum { ID_DIGITS = 17 };

static struct broker *broker_of(const struct group_worker *w) { return w->crew->engine->server->broker; }

static void show(struct group_worker *w, enum worker_state state, const struct value *activity) {
    pthread_mutex_lock(&w->crew->engine->lock);
    w->state = state;
    w->activity = activity;
    pthread_mutex_unlock(&w->crew->engine->lock);
}

static const struct value *begin_activity(struct group_worker *w, const char *what, struct slice cause) {
    return activity_new(&w->arena, broker_of(w), w->crew->name, what, w->id, cause);
}

void worker_enter_service(struct group_worker *w) {
    activity_finish(broker_of(w), w->activity, "Successful", NO_SLICE);
    show(w, WORKER_IN_SERVICE, NULL);
}

void worker_stop(struct group_worker *w, struct slice cause, int64_t grace_s) {
    if (w->state == WORKER_PENDING) worker_enter_service(w);
    w->grace_s = grace_s;
    show(w, WORKER_TERMINATING, begin_activity(w, TERMINATING, cause));
    process_stop(w->process, (uint64_t)grace_s * 1000);
}

static void on_line(void *worker, struct slice line) {
    const struct group_worker *w = worker;
    log_write(api_monitor(w->crew->engine->api), w->log_group, w->id, line);
}

static struct slice describe_end(struct group_worker *w, const struct process_end *end) {
    struct arena *a = &w->arena;
    if (end->start_failure) return arena_printf(a, "could not start: %s", end->start_failure);
    if (end->signal == SIGKILL && w->state == WORKER_TERMINATING)
        return arena_printf(a, "was killed after its grace period of %ld seconds", w->grace_s);
    if (end->signal)
        return arena_printf(a, "was ended by signal %d (%s)", end->signal, strsignal(end->signal));
    return arena_printf(a, "exited with status %d", end->status);
}

static void worker_free(struct group_worker *w) {
    struct group_engine *e = w->crew->engine;
    if (w->key_id.ptr) access_withdraw(e->api, w->key_id);
    pthread_mutex_lock(&e->lock);
    list_remove(&w->crew->workers, &w->link);
    pthread_mutex_unlock(&e->lock);
    arena_free(&w->arena);
    free(w);
}

static void record_end(struct group_worker *w, const struct process_end *end) {
    struct arena *a = &w->arena;
    struct slice what = describe_end(w, end);
    const struct value *activity =
        w->activity ? w->activity
                    : begin_activity(w, TERMINATING,
                                     cause_now(a, broker_of(w), arena_printf(a, "the worker %s", what.ptr)));
    activity_finish(broker_of(w), activity, w->state == WORKER_PENDING ? "Failed" : "Successful",
                    arena_printf(a, "The worker %s%s", what.ptr, slice_ends_with(what, S(".")) ? "" : "."));
    if (w->state != WORKER_TERMINATING) crew_note_failure(w->crew, w->id, w->started_ms, what);
}

static void on_end(void *worker, const struct process_end *end) {
    struct group_worker *w = worker;
    record_end(w, end);
    crew_review_soon(w->crew);
    worker_free(w);
}

void worker_launch(struct crew *c) {
    struct group_engine *e = c->engine;
    struct group_worker *w = NEW(struct group_worker);
    *w =
        (struct group_worker){c, .generation = c->generation, .started_ms = broker_now_ms(e->server->broker)};
    w->id = arena_printf(&w->arena, "i-%.*s", ID_DIGITS, hex_random(&w->arena, ID_DIGITS).ptr);
    w->log_group = crew_log_group(&w->arena, c);
    w->activity = begin_activity(w, LAUNCHING, slice_of(c->cause));
    pthread_mutex_lock(&e->lock);
    list_push(&c->workers, &w->link);
    pthread_mutex_unlock(&e->lock);

    struct arena scratch = {0};
    struct error error;
    struct process_options options = {.on_line = on_line, .on_end = on_end, .context = w};
    if (launch_prepare(&scratch, w, &options, &error))
        w->process = process_start(e->surroundings.loop, &options, &error);
    arena_free(&scratch);
    if (w->process) return;
    record_end(w, &(struct process_end){.start_failure = error.message});
    worker_free(w);
}
