/* One group as it runs. It keeps a timer only while something is due: an idle group sleeps. */
#include "api/autoscaling/crew.h"

#include <stdio.h>

#include "base/log.h"
#include "monitor/log_writer.h"
#include "monitor/metrics.h"

enum {
    PENDING_MS = 500, /* a worker that dies sooner has failed to launch */
    LAUNCHES_PER_TURN = 16,
    DEFAULT_GRACE_S = 30,
    CUT_OFF_GRACE_S = 1,
    DEFAULT_SCALE_IN_S = 60,
};

#define NOT_DUE INT64_MAX
#define EACH_WORKER(w, c)          \
    LIST_EACH(link, &(c)->workers) \
        for (struct group_worker *w = CONTAINER_OF(link, struct group_worker, link); w; w = NULL)

static struct broker *broker_of(const struct crew *c) { return c->engine->server->broker; }

struct slice crew_log_group(struct arena *a, const struct crew *c) {
    return arena_printf(a, "/sluice/groups/%s", c->name.ptr);
}

static void set_cause(struct crew *c, struct slice cause) {
    snprintf(c->cause, sizeof c->cause, "%.*s", SLICE_ARG(cause));
}

void crew_note_failure(struct crew *c, struct slice worker_id, int64_t started_ms, struct slice what) {
    struct arena a = {0};
    struct slice text = arena_printf(&a, "worker %s %.*s", worker_id.ptr, SLICE_ARG(what));
    log_warning("group %s: %s", c->name.ptr, text.ptr);
    log_write(api_monitor(c->engine->api), crew_log_group(&a, c), worker_id, text);
    set_cause(c,
              cause_now(&a, broker_of(c), arena_printf(&a, "worker %s had to be replaced", worker_id.ptr)));
    back_off_note(&c->back_off, started_ms, broker_now_ms(broker_of(c)));
    arena_free(&a);
}

static void on_news(struct lookout *lookout) {
    struct crew *c = CONTAINER_OF(lookout, struct crew, lookout);
    c->has_news = true;
    uv_async_send(&c->engine->wake);
}

void crew_new(struct group_engine *e, struct slice name) {
    struct crew *c = allocate_zeroed(sizeof *c + name.len + 1);
    c->engine = e;
    c->name = slice_at(memcpy(c + 1, name.ptr, name.len), name.len);
    c->resizes = -1;
    c->lookout = (struct lookout){e->api, &e->surroundings, on_news};
    uv_timer_init(loop_uv(e->surroundings.loop), &c->timer);
    pthread_mutex_lock(&e->lock);
    list_push(&e->crews, &c->link);
    pthread_mutex_unlock(&e->lock);
    crew_review_soon(c);
}

static void on_closed(uv_handle_t *timer) {
    struct crew *c = CONTAINER_OF(timer, struct crew, timer);
    arena_free(&c->holder);
    free(c->controller);
    free(c);
}

static void crew_free(struct crew *c) {
    struct group_engine *e = c->engine;
    metrics_forget(api_monitor(e->api), SUBJECT_GROUP, c->name);
    pthread_mutex_lock(&e->lock);
    list_remove(&e->crews, &c->link);
    pthread_mutex_unlock(&e->lock);
    uv_close((uv_handle_t *)&c->timer, on_closed);
    if (e->draining && !e->crews.first) uv_sem_post(&e->finished);
}

/* The desired size. */

static void set_desired(struct crew *c, int desired, int64_t resizes) {
    pthread_mutex_lock(&c->engine->lock);
    c->desired = desired;
    c->resizes = resizes;
    pthread_mutex_unlock(&c->engine->lock);
}

static void adopt_document(struct crew *c, struct arena *a) {
    struct arena holder = {0};
    const struct document *document = catalog_get(broker_of(c), &holder, GROUP_KIND, c->name);
    const struct value *launch = c->engine->draining ? NULL : group_launch(c->engine->server, document),
                       *follow = launch ? value_get(document->value, "Follow") : NULL;
    struct slice queue = value_text(follow, "Queue");
    lookout_turn_to(&c->lookout, queue);
    /* Workers are told their queue. */
    if (launch != c->launch && (!value_equal(launch, c->launch) || !slice_equal(queue, c->queue))) {
        c->generation++;
        c->back_off = (struct back_off){0};
        set_cause(c, cause_now(a, broker_of(c),
                               c->engine->draining ? S("the server began to stop")
                               : !launch           ? S("the group was taken out of the config file")
                               : c->launch         ? S("the config file changed how workers are run")
                                                   : S("the group started")));
    }
    if (!slice_equal(queue, c->queue)) {
        free(c->controller);
        c->controller = follow ? NEW(struct controller) : NULL;
        if (follow) controller_resize(c->controller, c->desired, broker_now_ms(broker_of(c)));
    }
    arena_free(&c->holder);
    c->holder = holder;
    c->document = document;
    c->launch = launch;
    c->queue = queue;
}

static void adopt_size(struct crew *c, int64_t now_ms) {
    const struct value *group = c->document->value;
    int64_t resizes = value_int(group, "Resizes", 0);
    int desired = (int)value_int(group, "DesiredCapacity", 0);
    bool resized = c->resizes >= 0 && resizes != c->resizes;
    if (resized) set_cause(c, value_text(group, "Cause"));
    if (resized && c->controller) controller_resize(c->controller, desired, now_ms);
    set_desired(c, c->controller ? c->controller->size : desired, resizes);
}

/* Returns when to look again. */
static int64_t follow_queue(struct crew *c, struct arena *a, int working, int64_t now_ms) {
    const struct value *group = c->document->value, *follow = value_get(group, "Follow");
    struct controller_goal goal = {(int)value_int(group, "MinSize", 0),
                                   (int)value_int(group, "MaxSize", 0),
                                   value_int(follow, "BacklogPerWorker", 0),
                                   value_int(follow, "MaxAge", 0) * 1000,
                                   value_int(follow, "MessagesPerWorker", 1),
                                   value_int(follow, "ScaleInDelay", DEFAULT_SCALE_IN_S) * 1000};
    struct backlog backlog;
    if (!lookout_read(&c->lookout, &backlog)) {
        /* Not knowing is no reason to grow or shrink. */
        controller_resize(c->controller, clamp_size(c->desired, goal.min, goal.max), now_ms);
        set_desired(c, c->controller->size, c->resizes);
        lookout_prepare(&c->lookout);
        return now_ms + CONTROLLER_INTERVAL_MS;
    }
    int size = controller_step(c->controller, &goal, &backlog, working, now_ms);
    if (size != c->desired) {
        struct slice why = arena_printf(a, "the queue %.*s had %lu message(s) waiting and %lu in flight",
                                        SLICE_ARG(c->queue), backlog.waiting, backlog.in_flight);
        set_cause(c, resize_cause(a, broker_of(c), why, c->desired, size));
        set_desired(c, size, c->resizes);
    }
    bool rests = controller_at_rest(c->controller, &goal);
    (rests ? lookout_await_message : lookout_prepare)(&c->lookout);
    return rests ? NOT_DUE : now_ms + CONTROLLER_INTERVAL_MS;
}

/* The workers. */

struct census {
    int in_state[WORKER_STATES], active, total;
};

static struct census count_workers(const struct crew *c) {
    struct census census = {0};
    EACH_WORKER(w, c) {
        census.in_state[w->state]++;
        census.active += w->state != WORKER_TERMINATING;
        census.total++;
    }
    return census;
}

/* Nobody knows which worker is in the middle of a job, and a job may take as long as its message stays
 * hidden. */
static int64_t grace_of(const struct crew *c) {
    if (c->engine->cut_off) return CUT_OFF_GRACE_S;
    bool may_wait = c->controller && !c->engine->draining;
    int64_t usual_s = MAX(DEFAULT_GRACE_S, may_wait ? c->controller->seen.visibility_s : 0);
    return value_int(c->document ? c->document->value : NULL, "GracePeriod", usual_s);
}

static void stop_unwanted(struct crew *c, struct arena *a, int64_t grace_s) {
    const struct value *dismissed = c->document ? value_get(c->document->value, "Dismissed") : NULL;
    int kept = 0;
    EACH_WORKER(w, c) {
        if (w->state == WORKER_TERMINATING) continue;
        if (value_find(dismissed, w->id)) {
            set_cause(c, cause_now(a, broker_of(c), S(DISMISSAL)));
        } else if (w->generation == c->generation && kept < c->desired) {
            kept++;
            continue;
        }
        worker_stop(w, slice_of(c->cause), grace_s);
    }
}

/* Workers that are still ending count toward MaxSize, so a group of one never runs two. */
static int64_t launch_missing(struct crew *c, int64_t now_ms) {
    struct census census = count_workers(c);
    int64_t missing =
        MIN(c->desired - census.active, value_int(c->document->value, "MaxSize", 0) - census.total);
    for (int i = 0; i < missing; i++) {
        if (now_ms < c->back_off.until_ms) return c->back_off.until_ms;
        if (i == LAUNCHES_PER_TURN) return now_ms + 1;
        worker_launch(c);
    }
    return missing > 0 && now_ms < c->back_off.until_ms ? c->back_off.until_ms : NOT_DUE;
}

static int64_t promote_pending(struct crew *c, int64_t now_ms) {
    int64_t due_ms = NOT_DUE;
    EACH_WORKER(w, c) {
        if (w->state != WORKER_PENDING) continue;
        if (now_ms - w->started_ms >= PENDING_MS)
            worker_enter_service(w);
        else
            due_ms = MIN(due_ms, w->started_ms + PENDING_MS);
    }
    return due_ms;
}

static void report(const struct crew *c) {
    const struct value *group = c->document ? c->document->value : NULL;
    struct census census = count_workers(c);
    struct measurement levels[] = {{METRIC_GROUP_MIN_SIZE, (double)value_int(group, "MinSize", 0)},
                                   {METRIC_GROUP_MAX_SIZE, (double)value_int(group, "MaxSize", 0)},
                                   {METRIC_GROUP_DESIRED, c->desired},
                                   {METRIC_GROUP_IN_SERVICE, census.in_state[WORKER_IN_SERVICE]},
                                   {METRIC_GROUP_PENDING, census.in_state[WORKER_PENDING]},
                                   {METRIC_GROUP_TERMINATING, census.in_state[WORKER_TERMINATING]},
                                   {METRIC_GROUP_TOTAL, census.total}};
    metrics_record(api_monitor(c->engine->api), c->name, levels, COUNT_OF(levels));
}

static int64_t run_workers(struct crew *c, struct arena *a, int64_t now_ms) {
    adopt_size(c, now_ms);
    int64_t look_ms = c->controller ? follow_queue(c, a, count_workers(c).active, now_ms) : NOT_DUE;
    stop_unwanted(c, a, grace_of(c));
    int64_t launch_ms = launch_missing(c, now_ms), promote_ms = promote_pending(c, now_ms);
    return MIN(look_ms, MIN(launch_ms, promote_ms));
}

/* A server that is stopping does not wait out the longer grace of an earlier scale-in. */
static int64_t end_by_deadline(struct crew *c, int64_t grace_s, int64_t now_ms) {
    if (!c->deadline_ms) c->deadline_ms = now_ms + grace_s * 1000;
    if (now_ms < c->deadline_ms) return c->deadline_ms;
    EACH_WORKER(w, c) process_stop(w->process, 0);
    return NOT_DUE;
}

static void review(uv_timer_t *timer) {
    struct crew *c = CONTAINER_OF(timer, struct crew, timer);
    struct arena a = {0};
    int64_t now_ms = broker_now_ms(broker_of(c)), due_ms = NOT_DUE, grace_s = grace_of(c);
    adopt_document(c, &a);
    if (c->launch) {
        due_ms = run_workers(c, &a, now_ms);
    } else {
        set_desired(c, 0, -1);
        stop_unwanted(c, &a, grace_s);
        if (c->engine->draining) due_ms = end_by_deadline(c, grace_s, now_ms);
    }
    arena_free(&a);
    report(c);
    if (due_ms != NOT_DUE) uv_timer_start(&c->timer, review, (uint64_t)MAX(due_ms - now_ms, 1), 0);
    if (!c->launch && !c->workers.first && !lookout_is_busy(&c->lookout)) crew_free(c);
}

void crew_review_soon(struct crew *c) { uv_timer_start(&c->timer, review, 0, 0); }
