/* A call's way: find the action, fit the input, locate the resource, handle, then wait until the result is
 * durable. */
#include "api/access/guard.h"
#include "api/autoscaling/autoscaling.h"
#include "api/cloudwatch/cloudwatch.h"
#include "api/console/console.h"
#include "api/iam/iam.h"
#include "api/lambda/lambda.h"
#include "api/logs/logs.h"
#include "api/sns/sns.h"
#include "api/sqs/sqs.h"
#include "api/sts/sts.h"
#include "broker/shards.h"
#include "monitor/monitor.h"

/* Alarms act on groups, and workers may invoke functions, so those stop in that order. */
static const struct service *const SERVICES[] = {
    &SQS_SERVICE,  &SNS_SERVICE,    &IAM_SERVICE,         &STS_SERVICE,        &CONSOLE_SERVICE,
    &LOGS_SERVICE, &LAMBDA_SERVICE, &AUTOSCALING_SERVICE, &CLOUDWATCH_SERVICE,
};

struct api {
    struct dispatcher dispatcher;
    struct api_options options;
    struct surroundings surroundings;
    struct monitor *monitor;
    struct access *access;
    void *states[COUNT_OF(SERVICES)];
    struct action_record *records[COUNT_OF(SERVICES)];
};

struct running_call {
    struct request request;
    struct call *call;
    struct commit_wait wait;
    int64_t patient_until_ms; /* 0 until it finds the disk full */
    uint64_t started;
};

const struct service_wire *api_service_wire(size_t index) {
    return index < COUNT_OF(SERVICES) ? &SERVICES[index]->wire : NULL;
}

const struct service *api_service(size_t index) {
    return index < COUNT_OF(SERVICES) ? SERVICES[index] : NULL;
}

const struct action *api_find_action(const struct call *call, const struct service **service) {
    for (size_t i = 0; i < COUNT_OF(SERVICES); i++) {
        if (!slice_is(call->service, SERVICES[i]->wire.name)) continue;
        *service = SERVICES[i];
        for (const struct action *action = SERVICES[i]->actions; action->name; action++)
            if (slice_is(call->action, action->name)) return action;
    }
    return NULL;
}

static size_t index_of_service(const struct service *service) {
    size_t i = 0;
    while (SERVICES[i] != service) i++;
    return i;
}

struct action_record *api_action_record(const struct api *api, const struct service *service,
                                        const struct action *action) {
    return &api->records[index_of_service(service)][action - service->actions];
}

static void record_call(const struct running_call *running) {
    const struct request *r = &running->request;
    if (!r->action) return;
    struct action_record *record = api_action_record(r->api, r->service, r->action);
    latency_end(&record->latency, running->started);
    if (r->error->kind)
        record->failures[r->error->kind->status >= 500]++;
    else if (r->service->succeeded)
        r->service->succeeded(r);
}

static void return_result(struct task *task) {
    struct running_call *running = CONTAINER_OF(task, struct running_call, wait.task);
    struct call *call = running->call;
    if (running->wait.lost)
        error_set(&call->error, &ERROR_UNAVAILABLE,
                  "The cluster changed owner or lost its quorum, so this request may or may not have taken "
                  "effect. Try again.");
    record_call(running);
    call->output = call->error.kind ? NULL : running->request.output;
    call->done(call);
}

static void try_again(struct task *task) {
    struct request *r = &CONTAINER_OF(task, struct running_call, wait.task)->request;
    r->error->kind = NULL;
    request_restart(r);
}

static bool await_room(struct running_call *running) {
    const int64_t patience_ms = 20L * 1000; /* as long as a long poll, which every client allows for */
    struct request *r = &running->request;
    if (r->error->kind != &ERROR_UNAVAILABLE || !r->action || !(r->action->flags & ACTION_DRAINS))
        return false;
    int64_t now_ms = broker_now_ms(r->broker);
    if (!running->patient_until_ms) running->patient_until_ms = now_ms + patience_ms;
    running->wait = (struct commit_wait){{try_again}, r->call->executor};
    return now_ms < running->patient_until_ms && broker_await_room(r->broker, &running->wait);
}

/* Errors wait too: "no such queue" must not outrun the deletion that it reflects. */
void request_finish(struct request *r) {
    struct running_call *running = CONTAINER_OF(r, struct running_call, request);
    if (await_room(running)) return;
    if (r->action && !r->error->kind && r->action->flags & ACTION_AUDITED) audit_change(r);
    running->wait = (struct commit_wait){
        {return_result}, r->call->executor, r->position ? r->position : broker_position(r->broker)};
    broker_await(r->broker, &running->wait);
}

static bool locate_and_handle(struct request *r) {
    const struct resource_type *type = r->action->resource;
    r->catalog_version = catalog_version(r->broker);
    if ((type && type->locate && !type->locate(r)) || !access_guard(r)) return false;
    if (type && !r->resource && type->missing) return type->missing(r);
    return r->action->handle(r);
}

static void run(struct request *r) {
    unsigned flags = r->action->flags;
    r->output = flags & ACTION_NO_RESULT ? NULL : value_new(r->arena, VALUE_OBJECT);
    if (flags & ACTION_EDITS_CATALOG) catalog_lock(r->broker);
    bool handled = locate_and_handle(r);
    if (flags & ACTION_EDITS_CATALOG) {
        bool changed = catalog_version(r->broker) != r->catalog_version;
        catalog_unlock(r->broker);
        if (changed && !(flags & ACTION_AUDITED)) audit_change(r);
    }
    ASSERT(handled || r->error->kind);
    if (!handled || !(flags & ACTION_DEFERRED)) request_finish(r);
}

void request_restart(struct request *r) {
    r->position = 0;
    r->on_abandoned = NULL;
    run(r);
}

static void start_call(struct dispatcher *dispatcher, struct call *call) {
    struct api *api = CONTAINER_OF(dispatcher, struct api, dispatcher);
    struct running_call *running = call->in_progress = ARENA_NEW(call->arena, struct running_call);
    struct request *r = &running->request;
    running->call = call;
    running->started = latency_start();
    call->error.kind = NULL;
    *r = (struct request){api, &api->options, api->options.broker, NULL, call, call->arena, &call->error};
    r->action = api_find_action(call, &r->service);

    if (!r->action)
        error_set(r->error, &ERROR_INVALID_ACTION, "The action %.*s is not valid for this endpoint.",
                  SLICE_ARG(call->action));
    else
        r->input = shape_fit(r->arena, r->action->input, call->input, call->dialect, r->error);
    if (r->action && r->input)
        run(r);
    else
        request_finish(r);
}

static void abandon_call(UNUSED struct dispatcher *dispatcher, struct call *call) {
    struct running_call *running = call->in_progress;
    if (running->request.on_abandoned) running->request.on_abandoned(&running->request);
}

struct api *api_new(const struct api_options *options) {
    struct api *api = NEW(struct api);
    *api = (struct api){{start_call, abandon_call}, *options};
    api->options.sharding.count = MAX(options->sharding.count, 1);
    api->monitor = monitor_new(options->broker);
    for (size_t i = 0; i < COUNT_OF(SERVICES); i++) {
        size_t count = 0;
        while (SERVICES[i]->actions[count++].name) continue;
        api->records[i] = allocate_zeroed(count * sizeof(struct action_record));
    }
    api->access = access_new(&api->options);
    move_tasks_set_guard(options->broker, sqs_move_task_may_go_on, api);
    return api;
}

void api_free(struct api *api) {
    move_tasks_set_guard(api->options.broker, NULL, NULL);
    access_free(api->access);
    monitor_free(api->monitor);
    for (size_t i = 0; i < COUNT_OF(SERVICES); i++) free(api->records[i]);
    free(api);
}

bool api_start(struct api *api, const struct surroundings *surroundings, struct error *error) {
    api->surroundings = *surroundings;
    bool is_home = api->options.sharding.index == HOME_SHARD;
    if (is_home) monitor_start(api->monitor, surroundings->data_path, surroundings->history);
    for (size_t i = 0; i < COUNT_OF(SERVICES); i++) {
        if (!SERVICES[i]->start || !(is_home || SERVICES[i]->on_every_shard)) continue;
        api->states[i] = SERVICES[i]->start(api, surroundings, error);
        if (!api->states[i]) return false;
    }
    return true;
}

void api_drain(struct api *api) {
    for (size_t i = COUNT_OF(SERVICES); i-- > 0;)
        if (api->states[i] && SERVICES[i]->drain) SERVICES[i]->drain(api->states[i]);
    monitor_hand_over(api->monitor);
}

void api_stop(struct api *api) {
    for (size_t i = COUNT_OF(SERVICES); i-- > 0;) {
        if (api->states[i]) SERVICES[i]->stop(api->states[i]);
        api->states[i] = NULL;
    }
    monitor_stop(api->monitor);
}

void *service_state(const struct api *api, const struct service *service) {
    return api->states[index_of_service(service)];
}

struct access *api_access(const struct api *api) {
    return api->access;
}
const struct api_options *api_options(const struct api *api) { return &api->options; }

const struct surroundings *api_surroundings(const struct api *api) { return &api->surroundings; }

struct monitor *api_monitor(const struct api *api) {
    return api->monitor;
}

struct dispatcher *api_dispatcher(struct api *api) {
    return &api->dispatcher;
}
struct identity api_root(const struct api *api) {
    return (struct identity){IDENTITY_ROOT, slice_of(api->options.account)};
}

struct identity api_self(const struct api *api) {
    return (struct identity){IDENTITY_SERVER, slice_of(api->options.account)};
}
