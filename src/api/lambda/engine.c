#include "api/access.h"
#include "api/lambda/runner.h"
#include "base/log.h"
#include "monitor/log_writer.h"
#include "monitor/metrics.h"
#include "workers/scratch.h"

enum { DRAIN_GRACE_MS = 5000 };

static const struct error_kind NOT_FOUND = {"ResourceNotFoundException", "ResourceNotFoundException", 404},
                               RESERVED_LIMIT = {"ReservedFunctionConcurrentInvocationLimitExceeded",
                                                 "TooManyRequestsException", 429},
                               SHARED_LIMIT = {"ConcurrentInvocationLimitExceeded",
                                               "TooManyRequestsException", 429};

/* Runners. */

static int by_name(const void *key, const void *item) {
    return slice_compare(((const struct runner *)key)->name, ((const struct runner *)item)->name);
}

struct runner *runner_get(struct engine *e, struct slice name) {
    struct runner *r = ordered_find(&e->runners, &(struct runner){.name = name}, by_name);
    if (!r) {
        r = allocate_zeroed(sizeof *r + name.len + 1);
        r->engine = e;
        r->name = slice_at(memcpy(r + 1, name.ptr, name.len), name.len);
        ordered_add(&e->runners, r, by_name);
        list_push(&e->turns, &r->turn);
        engine_hold(e);
    }
    r->holds++;
    return r;
}

void runner_release(struct runner *r) {
    if (--r->holds) return;
    struct engine *e = r->engine;
    metrics_forget(e->monitor, SUBJECT_FUNCTION, r->name);
    ordered_remove(&e->runners, r, by_name);
    list_remove(&e->turns, &r->turn);
    free(r);
    engine_release(e);
}

static int64_t deployment_of(const struct document *function) {
    return function ? value_int(function->value, "Deployment", 0) : 0;
}

/* A function's event source holds its runner. */
static void adopt(struct runner *r, const struct document *function, struct arena *holder) {
    bool redeployed = deployment_of(function) != deployment_of(r->function);
    arena_free(&r->holder);
    r->holder = *holder;
    *holder = (struct arena){0};
    r->function = function;
    r->configuration = function ? value_get(function->value, "Configuration") : NULL;
    r->reserved = function ? value_int(function->value, "Reserved", -1) : -1;
    if (redeployed) {
        if (r->deployment) deployment_retire(r->deployment);
        if (r->events) event_source_stop(r->events);
        r->deployment = NULL;
        r->events = function ? event_source_start(r) : NULL;
        triggers_start_over(r);
    }
    runner_review(r);
}

static void follow(struct runner *r) {
    struct arena holder = {0};
    struct engine *e = r->engine;
    const struct document *function =
        e->draining ? NULL : catalog_get(e->server->broker, &holder, FUNCTION_KIND, r->name);
    if (function != r->function) adopt(r, function, &holder);
    arena_free(&holder);
}

void engine_follow_function(struct engine *e, struct slice name) {
    struct runner *r = runner_get(e, name);
    follow(r);
    runner_release(r);
}

bool function_session(struct api *api, struct arena *a, const struct value *configuration,
                      struct identity *session, struct error *error) {
    struct identity service = identity_of_service(LAMBDA_PRINCIPAL, value_text(configuration, "FunctionArn"));
    return access_assume_role(api, a, &service, value_text(configuration, "Role"),
                              value_text(configuration, "FunctionName"), session, error);
}

void runner_call(struct runner *r, const struct value *configuration, struct call *call) {
    struct engine *e = r->engine;
    call->executor = e->executor;
    call->endpoint = slice_of(e->surroundings.endpoint);
    if (!function_session(e->api, call->arena, configuration, &call->caller, &call->error))
        call->caller = (struct identity){IDENTITY_NOBODY};
    e->surroundings.dispatcher->call(e->surroundings.dispatcher, call);
}

void runner_warn(struct runner *r, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    log_warning("function %s: %.*s", r->name.ptr, SLICE_ARG(buffer_slice(&text)));
    buffer_add_char(&text, '\n');
    if (r->function)
        log_write(r->engine->monitor, value_text(value_get(r->configuration, "LoggingConfig"), "LogGroup"),
                  S("sluice"), buffer_slice(&text));
    buffer_free(&text);
}

/* Invoke. */

struct direct_invocation {
    struct invocation invocation, *original;
    struct slot slot;
};

static void end_direct_invocation(struct invocation *invocation) {
    struct direct_invocation *direct = CONTAINER_OF(invocation, struct direct_invocation, invocation);
    invocation->done = direct->original->done;
    *direct->original = *invocation;
    slot_release(direct->slot);
    direct->original->done(direct->original);
}

static bool check_can_start(struct runner *r, struct error *error) {
    if (r->engine->draining) return refuse(error, &ERROR_UNAVAILABLE, "The server is stopping.");
    if (!r->function) return refuse(error, &NOT_FOUND, "Function not found: %s", r->name.ptr);
    if (slots_free(r)) return true;
    metric_record(r->engine->monitor, METRIC_FUNCTION_THROTTLES, r->name, 1);
    return refuse(error, r->reserved >= 0 ? &RESERVED_LIMIT : &SHARED_LIMIT, "Rate Exceeded.");
}

bool engine_invoke(struct engine *e, struct slice name, struct invocation *invocation, struct error *error) {
    struct runner *r = runner_get(e, name);
    if (!r->function) follow(r);
    bool can_start = check_can_start(r, error);
    if (can_start) {
        struct direct_invocation *direct = ARENA_NEW(invocation->arena, struct direct_invocation);
        *direct = (struct direct_invocation){*invocation, invocation, slot_take(r)};
        direct->invocation.done = end_direct_invocation;
        runner_invoke(r, &direct->invocation);
    }
    runner_release(r);
    return can_start;
}

/* Visits. */

static void arrive(struct task *task) {
    struct visit *visit = CONTAINER_OF(task, struct visit, wait.task);
    if (visit->wait.lost)
        visit_end(visit);
    else
        visit->run(visit);
}

bool visit_start(struct request *r, void (*run)(struct visit *)) {
    struct engine *e = service_state(r->api, &LAMBDA_SERVICE);
    if (!e) return false;
    struct visit *visit = ARENA_NEW(r->arena, struct visit);
    *visit = (struct visit){{{arrive}, e->executor, broker_position(r->broker)}, e, r, run};
    broker_await(r->broker, &visit->wait);
    return true;
}

static void come_back(struct task *task) {
    request_finish(CONTAINER_OF(task, struct visit, wait.task)->request);
}

void visit_end(struct visit *visit) {
    struct executor *home = visit->request->call->executor;
    visit->wait.task.run = come_back;
    home->post(home, &visit->wait.task);
}

/* The engine's life. */

void engine_hold(struct engine *e) { e->holds++; }

static void on_grace_closed(uv_handle_t *grace) {
    uv_sem_post(&CONTAINER_OF(grace, struct engine, grace)->drained);
}

void engine_release(struct engine *e) {
    if (--e->holds == 0 && !uv_is_closing((uv_handle_t *)&e->grace))
        uv_close((uv_handle_t *)&e->grace, on_grace_closed);
}

static void follow_all(struct engine *e, const char *kind,
                       void (*follow_one)(struct engine *, struct slice)) {
    struct arena holder = {0};
    struct document_page all = catalog_list(e->server->broker, &holder, kind, NO_SLICE, NO_SLICE, SIZE_MAX);
    for (size_t i = 0; i < all.count; i++) follow_one(e, all.documents[i]->name);
    arena_free(&holder);
}

static void begin(void *engine) {
    struct engine *e = engine;
    uv_timer_init(loop_uv(e->surroundings.loop), &e->grace);
    follow_all(e, FUNCTION_KIND, engine_follow_function);
    follow_all(e, TRIGGER_KIND, engine_follow_trigger);
}

void *engine_start(struct api *api, const struct surroundings *surroundings, UNUSED struct error *error) {
    struct engine *e = NEW(struct engine);
    *e = (struct engine){
        api,       api_options(api), *surroundings, loop_executor(surroundings->loop), api_monitor(api),
        .holds = 1};
    uv_sem_init(&e->drained, 0);
    scratch_sweep(surroundings->data_path);
    loop_run_and_wait(surroundings->loop, begin, e);
    return e;
}

static void end_grace(uv_timer_t *grace) { deployments_abort(CONTAINER_OF(grace, struct engine, grace)); }

static void wind_down(void *engine) {
    struct engine *e = engine;
    e->draining = true;
    triggers_retire_all(e);
    struct arena a = {0};
    size_t count = 0;
    struct runner **all = ARENA_ARRAY(&a, struct runner *, e->runners.count);
    LIST_EACH(link, &e->turns) all[count++] = runner_get(e, CONTAINER_OF(link, struct runner, turn)->name);
    for (size_t i = 0; i < count; i++) {
        follow(all[i]);
        runner_release(all[i]);
    }
    arena_free(&a);
    uv_timer_start(&e->grace, end_grace, DRAIN_GRACE_MS, 0);
    engine_release(e);
}

void engine_drain(void *engine) {
    struct engine *e = engine;
    if (e->draining) return;
    loop_run_and_wait(e->surroundings.loop, wind_down, e);
    uv_sem_wait(&e->drained);
}

void engine_stop(void *engine) {
    struct engine *e = engine;
    engine_drain(e);
    uv_sem_destroy(&e->drained);
    ordered_free(&e->runners);
    ordered_free(&e->triggers);
    arena_free(&e->arena);
    free(e);
}
