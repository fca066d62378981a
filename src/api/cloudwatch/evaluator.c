/* Evaluates the alarms on the monitor's loop, just after their periods end. With no alarms it never wakes. */
#include <math.h>

#include "api/cloudwatch/alarm.h"
#include "api/cloudwatch/collectors.h"
#include "base/json.h"
#include "base/log.h"
#include "monitor/alarm_events.h"
#include "monitor/monitor.h"

enum { MINUTE_S = 60, SETTLE_MS = 200, ALARMS_PER_PAGE = 100 };

struct evaluator {
    struct api *api;
    struct broker *broker;
    struct loop *loop;
    struct dispatcher *dispatcher;
    const char *endpoint;
    struct task beginning;
    uv_timer_t timer;
    int64_t evaluated_s; /* the end of the latest slot that it has seen */
    size_t unfinished;   /* calls, and the timer until it has closed */
    bool stopping;
    uv_sem_t stopped;
    struct collectors *collectors; /* of what it evaluates */
};

struct action_run {
    struct call call;
    struct arena arena;
    struct evaluator *evaluator;
    struct slice alarm, arn;
    bool is_repeat;
};

void record_alarm_event(struct api *api, const struct value *item) {
    struct monitor *m = api_monitor(api);
    series_begin(m);
    alarm_event_add(m, value_text(item, "AlarmName"), broker_wall_ms(api_options(api)->broker), item);
    series_end(m, NULL);
}

static void finish_one(struct evaluator *e) {
    if (--e->unfinished == 0) uv_sem_post(&e->stopped);
}

static void on_action_done(struct call *call) {
    struct action_run *run = CONTAINER_OF(call, struct action_run, call);
    struct evaluator *e = run->evaluator;
    struct arena *a = &run->arena;
    bool failed = call->error.kind;
    if (!run->is_repeat) {
        struct value *data = value_new(a, VALUE_OBJECT);
        value_add_text(a, data, "actionState", failed ? S("Failed") : S("Succeeded"));
        value_add_text(a, data, "notificationResource", run->arn);
        value_add_text(a, data, "error", failed ? slice_of(call->error.message) : NO_SLICE);
        struct slice summary = arena_printf(
            a, "%s action %s", failed ? "Failed to execute" : "Successfully executed", run->arn.ptr);
        record_alarm_event(e->api, history_item(a, run->alarm, "Action", summary, data));
        if (failed) log_warning("alarm %s: %s: %s", run->alarm.ptr, summary.ptr, call->error.message);
    }
    arena_free(a);
    free(run);
    finish_one(e);
}

static void run_actions(struct evaluator *e, const struct transition *t, bool is_repeat) {
    const struct value *definition = alarm_of(t->alarm)->definition;
    if (e->stopping || !value_bool(definition, "ActionsEnabled", true)) return;
    VALUE_EACH(arn, value_get(definition, ACTION_LISTS[t->state])) {
        struct action_run *run = NEW(struct action_run);
        *run = (struct action_run){{.arena = &run->arena,
                                    .executor = loop_executor(e->loop),
                                    .endpoint = slice_of(e->endpoint),
                                    .done = on_action_done},
                                   .evaluator = e,
                                   .is_repeat = is_repeat};
        run->alarm = arena_copy(&run->arena, t->alarm->name);
        run->arn = arena_copy(&run->arena, arn->text);
        if (prepare_alarm_action(e->api, run->arn, t, is_repeat, &run->call)) {
            e->unfinished++;
            e->dispatcher->call(e->dispatcher, &run->call);
        } else {
            arena_free(&run->arena);
            free(run);
        }
    }
}

static struct value *describe_state(struct arena *a, enum alarm_state state, struct slice reason,
                                    struct slice reason_data) {
    struct error error;
    struct value *shown = value_new(a, VALUE_OBJECT),
                 *data = reason_data.len ? json_parse(a, reason_data, &error) : NULL;
    value_add_text(a, shown, "stateValue", slice_of(STATE_NAMES[state]));
    value_add_text(a, shown, "stateReason", reason);
    if (data) value_append(shown, S("stateReasonData"), data);
    return shown;
}

static void record_transition(struct evaluator *e, struct arena *a, const struct transition *t) {
    const struct value *old = value_get(t->alarm->value, "State");
    enum alarm_state before = alarm_state_of(t->alarm);
    struct value *data = value_new(a, VALUE_OBJECT);
    value_append(data, S("oldState"), describe_state(a, before, value_text(old, "Reason"), NO_SLICE));
    value_append(data, S("newState"), describe_state(a, t->state, t->reason, t->reason_data));
    struct slice summary =
        arena_printf(a, "Alarm updated from %s to %s", STATE_NAMES[before], STATE_NAMES[t->state]);
    record_alarm_event(e->api, history_item(a, t->alarm->name, "StateUpdate", summary, data));
}

/* Into the alarm as it is now, which may have been edited or deleted since it was read. */
static bool store_state(struct broker *broker, struct arena *a, const struct transition *t,
                        struct error *error) {
    const struct document *now = catalog_get(broker, a, ALARM_KIND, t->alarm->name);
    if (!now) return true;
    struct value *alarm = value_copy(a, now->value), *state = value_get(alarm, "State");
    if (alarm_state_of(now) != t->state) value_set_int(a, state, "Transitioned", t->time_ms);
    value_set_int(a, state, "Updated", t->time_ms);
    value_set_text(a, state, "Value", slice_of(STATE_NAMES[t->state]));
    value_set_text(a, state, "Reason", t->reason);
    value_remove(state, value_get(state, "ReasonData"));
    value_add_text(a, state, "ReasonData", t->reason_data);
    return catalog_put(broker, ALARM_KIND, now->name, alarm, error);
}

/* The actions go first, so that a crash between the two repeats a notification rather than lose it. */
bool evaluator_apply(struct evaluator *e, const struct transition *t, struct error *error) {
    struct arena a = {0};
    bool is_new = t->state != alarm_state_of(t->alarm);
    if (is_new) run_actions(e, t, false);
    catalog_lock(e->broker);
    bool stored = store_state(e->broker, &a, t, error);
    catalog_unlock(e->broker);
    if (stored && is_new) record_transition(e, &a, t);
    arena_free(&a);
    return stored;
}

static bool has_each_period(const struct alarm_rule *rule, const double *values) {
    for (size_t age = 1; age <= rule->periods; age++)
        if (isnan(values[alarm_range(rule) - age])) return false;
    return true;
}

static void evaluate(struct evaluator *e, const struct document *document, int64_t end_s, bool on_minute) {
    const struct alarm *alarm = alarm_of(document);
    struct monitor *m = api_monitor(e->api);
    struct window w = {.period_s = alarm->watched->period_s, .count = alarm_range(&alarm->rule)};
    w.from_s = end_s - w.period_s * (int64_t)w.count;
    struct arena a = {0};
    series_begin(m);
    const double *values = query_evaluate(m, &a, &alarm->queries, alarm->watched, w);
    /* If history fails, the latest levels still count, but what it would have said is not missing data. */
    if (!series_end(m, NULL) && !has_each_period(&alarm->rule, values)) {
        arena_free(&a);
        return;
    }

    enum alarm_state before = alarm_state_of(document);
    struct verdict verdict = alarm_judge(&alarm->rule, values, before);
    struct transition t = {document, verdict.state, .time_ms = broker_wall_ms(e->broker), .latest = NAN};
    for (size_t i = w.count; i-- > 0 && isnan(t.latest);) t.latest = values[i];
    if (t.state != before) {
        struct error error;
        explain_transition(&a, &t, w, values, verdict);
        if (!evaluator_apply(e, &t, &error) && on_minute)
            log_warning("alarm %.*s: its state cannot be stored. %s", SLICE_ARG(document->name),
                        error.message);
    } else if (on_minute) {
        run_actions(e, &t, true);
    }
    arena_free(&a);
}

static void on_timer(uv_timer_t *timer) { evaluator_run(CONTAINER_OF(timer, struct evaluator, timer)); }

static void wake_after_next(struct evaluator *e, int64_t interval_s) {
    int64_t now_ms = broker_wall_ms(e->broker),
            due_ms = (round_down(e->evaluated_s, interval_s) + interval_s) * 1000;
    uv_update_time(e->timer.loop);
    uv_timer_start(&e->timer, on_timer, (uint64_t)MIN(MAX(due_ms - now_ms, 0), interval_s * 1000) + SETTLE_MS,
                   0);
}

void evaluator_run(struct evaluator *e) {
    int64_t end_s = round_down(broker_wall_ms(e->broker) / 1000, SLOT_S),
            minute_s = round_down(end_s, MINUTE_S);
    bool on_slot = end_s != e->evaluated_s, on_minute = minute_s != round_down(e->evaluated_s, MINUTE_S);
    int64_t interval_s = 0;
    e->evaluated_s = end_s;

    struct arena names = {0};
    struct slice after = NO_SLICE;
    for (bool more = true; more;) {
        struct arena holder = {0};
        struct document_page page =
            catalog_list(e->broker, &holder, ALARM_KIND, NO_SLICE, after, ALARMS_PER_PAGE);
        for (size_t i = 0; i < page.count; i++) {
            bool is_quick = alarm_of(page.documents[i])->watched->period_s < MINUTE_S;
            interval_s = is_quick || interval_s == SLOT_S ? SLOT_S : MINUTE_S;
            if (is_quick ? on_slot : on_minute)
                evaluate(e, page.documents[i], is_quick ? end_s : minute_s, on_minute);
        }
        more = page.more;
        if (more) after = arena_copy(&names, page.documents[page.count - 1]->name);
        arena_free(&holder);
    }
    arena_free(&names);
    if (interval_s) wake_after_next(e, interval_s);
}

void evaluator_wake(struct evaluator *e) {
    if (e->stopping) return;
    if (!uv_is_active((uv_handle_t *)&e->timer))
        e->evaluated_s = round_down(broker_wall_ms(e->broker) / 1000, SLOT_S);
    int64_t due_in_ms = SLOT_S * 1000L - broker_wall_ms(e->broker) % (SLOT_S * 1000L) + SETTLE_MS;
    if (!uv_is_active((uv_handle_t *)&e->timer) || uv_timer_get_due_in(&e->timer) > (uint64_t)due_in_ms)
        uv_timer_start(&e->timer, on_timer, (uint64_t)due_in_ms, 0);
}

static void begin(struct task *task) {
    struct evaluator *e = CONTAINER_OF(task, struct evaluator, beginning);
    struct arena holder = {0};
    uv_timer_init(loop_uv(e->loop), &e->timer);
    if (catalog_list(e->broker, &holder, ALARM_KIND, NO_SLICE, NO_SLICE, 1).count) evaluator_wake(e);
    arena_free(&holder);
}

void *evaluator_start(struct api *api, const struct surroundings *surroundings, UNUSED struct error *error) {
    struct evaluator *e = NEW(struct evaluator);
    *e = (struct evaluator){api,
                            api_options(api)->broker,
                            monitor_loop(api_monitor(api)),
                            surroundings->dispatcher,
                            surroundings->endpoint,
                            .beginning = {begin},
                            .unfinished = 1};
    uv_sem_init(&e->stopped, 0);
    e->collectors = collectors_start(api, surroundings);
    /* Without waiting, since that loop may be busy fetching a cluster's history. */
    loop_executor(e->loop)->post(loop_executor(e->loop), &e->beginning);
    return e;
}

static void on_closed(uv_handle_t *timer) { finish_one(CONTAINER_OF(timer, struct evaluator, timer)); }

static void end(void *evaluator) {
    struct evaluator *e = evaluator;
    e->stopping = true;
    uv_close((uv_handle_t *)&e->timer, on_closed);
}

void evaluator_stop(void *evaluator) {
    struct evaluator *e = evaluator;
    collectors_stop(e->collectors);
    loop_run_and_wait(e->loop, end, e);
    uv_sem_wait(&e->stopped);
    uv_sem_destroy(&e->stopped);
    free(e);
}
