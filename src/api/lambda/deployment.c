#include "api/access.h"
#include "api/arn.h"
#include "api/lambda/runner.h"
#include "base/encoding.h"
#include "broker/blob.h"
#include "monitor/log_store.h"
#include "monitor/log_writer.h"
#include "monitor/metrics.h"
#include "workers/instance.h"
#include "workers/scratch.h"

struct deployment {
    struct engine *engine;
    struct runner *runner;
    struct link link;
    struct arena arena;
    const struct value *configuration;
    int64_t code;
    struct installation installation;

    struct task task; /* installs, and later removes */
    bool installing, installed, retired;
    struct error install_error;
    struct list waiting, workers, idle;
};

struct worker {
    struct deployment *deployment;
    struct instance *instance;
    struct arena arena;
    struct identity session;
    struct slice log_group, log_stream, key_id;
    bool may_log;
    uint64_t may_log_as_of; /* a version of the catalog */
    struct link link, idle_here, idle_anywhere;
    bool is_idle;
    struct run *run;
};

/* An invocation on its way through here. */
struct run {
    struct invocation *invocation;
    void (*done)(struct invocation *);
    struct runner *runner;
    struct worker *worker;
    struct link link;
    struct task task;
};

static void dispatch(struct run *run);
static void free_if_unused(struct deployment *d);

/* The end of a run. */

static void end_run(struct run *run) {
    struct invocation *invocation = run->invocation;
    struct measurement measurements[] = {{METRIC_FUNCTION_INVOCATIONS, 1},
                                         {METRIC_FUNCTION_ERRORS, invocation->failed},
                                         {METRIC_FUNCTION_DURATION, invocation->duration_ms}};
    metrics_record(run->runner->engine->monitor, run->runner->name, measurements, COUNT_OF(measurements));
    invocation->done = run->done;
    invocation->done(invocation);
}

static void end_failed_run(struct task *task) { end_run(CONTAINER_OF(task, struct run, task)); }

static void fail_run(struct run *run, const char *cause) {
    struct executor *executor = run->runner->engine->executor;
    runner_warn(run->runner, "Cannot run: %s", cause);
    invocation_fail(run->invocation, "Sandbox.Failure", slice_of(cause));
    run->task.run = end_failed_run;
    executor->post(executor, &run->task);
}

/* Workers. */

static void set_idle(struct worker *w, bool is_idle) {
    struct engine *e = w->deployment->engine;
    if (w->is_idle == is_idle) return;
    w->is_idle = is_idle;
    e->idle_count += is_idle ? 1 : -1;
    (is_idle ? list_push : list_remove)(&w->deployment->idle, &w->idle_here);
    (is_idle ? list_push : list_remove)(&e->idle, &w->idle_anywhere);
}

static void stop_worker(struct worker *w) {
    set_idle(w, false);
    instance_stop(w->instance);
}

static void on_invoked(struct invocation *invocation) {
    struct run *run = invocation->in_progress;
    struct worker *w = run->worker;
    if (w) w->run = NULL;
    if (w && w->deployment->retired)
        stop_worker(w);
    else if (w)
        set_idle(w, true);
    end_run(run);
}

static void review_right_to_log(struct worker *w) {
    const struct engine *e = w->deployment->engine;
    uint64_t version = catalog_version(e->server->broker);
    if (version == w->may_log_as_of) return;
    struct arena a = {0};
    struct slice stream =
        arena_printf(&a, "log-group:%.*s:log-stream:%s", SLICE_ARG(w->log_group), w->log_stream.ptr);
    bool may_log =
        access_admits(e->api, &w->session, "logs:PutLogEvents", arn_make(&a, e->server, "logs", stream),
                      catalog_get(e->server->broker, &a, LOG_GROUP_KIND, w->log_group));
    if (w->may_log && !may_log)
        runner_warn(w->deployment->runner,
                    "Its output is not logged, because its role lacks logs:PutLogEvents on %.*s. "
                    "The policy AWSLambdaBasicExecutionRole grants that.",
                    SLICE_ARG(w->log_group));
    w->may_log = may_log;
    w->may_log_as_of = version;
    arena_free(&a);
}

static void on_line(void *worker, struct slice line) {
    const struct worker *w = worker;
    if (w->may_log) log_write(w->deployment->engine->monitor, w->log_group, w->log_stream, line);
}

static void free_worker(struct worker *w) {
    if (w->key_id.ptr) access_withdraw(w->deployment->engine->api, w->key_id);
    arena_free(&w->arena);
    free(w);
}

static void on_worker_end(void *worker) {
    struct worker *w = worker;
    struct deployment *d = w->deployment;
    if (w->run) w->run->worker = NULL;
    set_idle(w, false);
    list_remove(&d->workers, &w->link);
    free_worker(w);
    free_if_unused(d);
}

static struct value *variables_of(struct arena *a, const struct worker *w,
                                  const struct credentials *credentials) {
    const struct engine *e = w->deployment->engine;
    const struct value *c = w->deployment->configuration,
                       *own = value_get(value_get(c, "Environment"), "Variables");
    const struct {
        const char *name;
        struct slice text;
    } fixed[] = {
        {"_HANDLER", value_text(c, "Handler")},
        {"AWS_REGION", slice_of(e->server->region)},
        {"AWS_DEFAULT_REGION", slice_of(e->server->region)},
        {"AWS_ACCESS_KEY_ID", credentials->key_id},
        {"AWS_SECRET_ACCESS_KEY", credentials->secret},
        {"AWS_SESSION_TOKEN", credentials->token},
        {"AWS_EC2_METADATA_DISABLED", S("true")},
        {"AWS_SDK_JS_SUPPRESS_MAINTENANCE_MODE_MESSAGE", S("1")},
        {"AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED", S("true")},
        {"AWS_EXECUTION_ENV", arena_printf(a, "AWS_Lambda_%.*s", SLICE_ARG(value_text(c, "Runtime")))},
        {"AWS_LAMBDA_FUNCTION_NAME", value_text(c, "FunctionName")},
        {"AWS_LAMBDA_FUNCTION_VERSION", S("$LATEST")},
        {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE", arena_int(a, value_int(c, "MemorySize", 0))},
        {"AWS_LAMBDA_INITIALIZATION_TYPE", S("on-demand")},
        {"AWS_LAMBDA_LOG_GROUP_NAME", w->log_group},
        {"AWS_LAMBDA_LOG_STREAM_NAME", w->log_stream},
    };
    struct value *variables = own ? value_copy(a, own) : value_new(a, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (fixed[i].text.ptr) value_set_text(a, variables, fixed[i].name, fixed[i].text);
    if (!value_get(variables, "AWS_ENDPOINT_URL"))
        value_add_text(a, variables, "AWS_ENDPOINT_URL", slice_of(e->surroundings.endpoint));
    return variables;
}

static struct slice random_hex(struct arena *a, size_t bytes) {
    char *random = arena_alloc(a, bytes);
    random_bytes(random, bytes);
    return hex_encode(a, slice_at(random, bytes));
}

static bool start_instance(struct worker *w, struct arena *a, struct error *error) {
    struct deployment *d = w->deployment;
    struct engine *e = d->engine;
    if (!function_session(e->api, &w->arena, d->configuration, &w->session, error)) return false;
    struct credentials credentials = access_lend(e->api, &w->arena, &w->session);
    char now[ISO_TIME_SIZE];
    iso_time_write(now, broker_wall_ms(e->server->broker));
    w->key_id = credentials.key_id;
    w->log_group = value_text(value_get(d->configuration, "LoggingConfig"), "LogGroup");
    w->log_stream = arena_printf(&w->arena, "%.4s/%.2s/%.2s/[$LATEST]%.*s", now, now + 5, now + 8, 32,
                                 random_hex(a, 16).ptr);
    review_right_to_log(w);

    enum language language = d->installation.language;
    struct instance_options options = {
        runtime_process(a, &d->installation, e->languages[language].interpreter, e->server->code,
                        (int)value_int(d->configuration, "MemorySize", 0), variables_of(a, w, &credentials)),
        language == LANGUAGE_PROVIDED,
        (int)value_int(d->configuration, "Timeout", 0),
        value_text(d->configuration, "Runtime"),
        on_line,
        on_worker_end,
        w};
    options.process.tmp_bytes =
        (uint64_t)value_int(value_get(d->configuration, "EphemeralStorage"), "Size", 0) * MIB;
    w->instance = instance_start(e->surroundings.loop, &options, error);
    return w->instance != NULL;
}

static struct worker *start_worker(struct deployment *d, struct error *error) {
    struct engine *e = d->engine;
    if (e->idle.first && e->idle_count + e->running > (size_t)e->server->code->concurrency)
        stop_worker(CONTAINER_OF(e->idle.first, struct worker, idle_anywhere));
    struct arena a = {0};
    struct worker *w = NEW(struct worker);
    *w = (struct worker){d, .may_log = true, .may_log_as_of = UINT64_MAX};
    bool started = start_instance(w, &a, error);
    arena_free(&a);
    if (!started) {
        free_worker(w);
        return NULL;
    }
    list_push(&d->workers, &w->link);
    return w;
}

/* The one that was idle for the shortest time, so that spare ones get to retire. */
static struct worker *take_worker(struct deployment *d, struct error *error) {
    while (d->idle.last) {
        struct worker *w = CONTAINER_OF(d->idle.last, struct worker, idle_here);
        set_idle(w, false);
        if (instance_is_usable(w->instance)) return w;
    }
    return start_worker(d, error);
}

/* Getting ready: the code is unpacked while the interpreter is sought. */

static bool has_interpreter(const struct deployment *d) {
    return d->installation.language == LANGUAGE_PROVIDED ||
           d->engine->languages[d->installation.language].interpreter;
}

static void run_on(struct deployment *d, struct run *run) {
    struct error error;
    run->worker = take_worker(d, &error);
    if (!run->worker) {
        fail_run(run, error.message);
        return;
    }
    run->worker->run = run;
    review_right_to_log(run->worker);
    instance_invoke(run->worker->instance, run->invocation);
}

/* `failure` is NULL if nothing has gone wrong. */
static void serve_waiting(struct deployment *d, const char *failure) {
    if (!failure && (!d->installed || !has_interpreter(d))) return;
    LIST_EACH(link, &d->waiting) {
        struct run *run = CONTAINER_OF(link, struct run, link);
        list_remove(&d->waiting, link);
        if (!failure)
            run_on(d, run);
        else if (d->retired && d->runner->function)
            dispatch(run); /* its code was replaced before it was read */
        else
            fail_run(run, failure);
    }
    free_if_unused(d);
}

static void on_installed(struct task *task) {
    struct deployment *d = CONTAINER_OF(task, struct deployment, task);
    d->installing = false;
    d->installed = !d->install_error.kind;
    serve_waiting(d, d->installed ? NULL : d->install_error.message);
}

static void remove_files(const struct deployment *d) {
    remove_tree(d->installation.path);
    remove_tree(d->installation.tmp);
}

static void install(struct task *task) {
    struct deployment *d = CONTAINER_OF(task, struct deployment, task);
    const struct api_options *server = d->engine->server;
    struct buffer zip = {0};
    d->install_error.kind = NULL;
    if (!blob_read(server->broker, d->code, &zip, &d->install_error) ||
        !installation_write(&d->installation, buffer_slice(&zip), server->code, &d->install_error))
        remove_files(d);
    buffer_free(&zip);
    task->run = on_installed;
    d->engine->executor->post(d->engine->executor, task);
}

static void on_interpreter(void *engine, enum language language, const struct interpreter *interpreter,
                           const struct error *error) {
    struct engine *e = engine;
    e->languages[language].interpreter = interpreter;
    e->languages[language].searching = false;
    LIST_EACH(link, &e->deployments) {
        struct deployment *d = CONTAINER_OF(link, struct deployment, link);
        if (d->installation.language == language) serve_waiting(d, interpreter ? NULL : error->message);
    }
    engine_release(e);
}

static bool prepare(struct deployment *d, struct error *error) {
    struct engine *e = d->engine;
    enum language language = d->installation.language;
    if (!has_interpreter(d) && !e->languages[language].searching) {
        if (!interpreter_find(e->surroundings.loop, &e->arena, language, on_interpreter, e, error))
            return false;
        e->languages[language].searching = true;
        engine_hold(e);
    }
    if (d->installed || d->installing) return true;
    d->installing = true;
    d->task.run = install;
    e->executor->offload(e->executor, &d->task);
    return true;
}

/* A deployment's life. */

static struct deployment *deployment_new(struct runner *r, struct error *error) {
    struct engine *e = r->engine;
    if (!e->scratch) e->scratch = scratch_open(&e->arena, e->surroundings.data_path, error);
    if (!e->scratch) return NULL;
    struct deployment *d = NEW(struct deployment);
    *d = (struct deployment){e, runner_get(e, r->name), .code = value_int(r->function->value, "Code", 0)};
    d->configuration = value_copy(&d->arena, r->configuration);
    bool is_known = runtime_language(value_text(d->configuration, "Runtime"), &d->installation.language);
    ASSERT(is_known);
    d->installation.path = arena_printf(&d->arena, "%s/%lld", e->scratch,
                                        (long long)value_int(r->function->value, "Deployment", 0))
                               .ptr;
    d->installation.tmp = arena_printf(&d->arena, "%s.tmp", d->installation.path).ptr;
    list_push(&e->deployments, &d->link);
    return d;
}

static void on_removed(struct task *task) {
    struct deployment *d = CONTAINER_OF(task, struct deployment, task);
    runner_release(d->runner);
    arena_free(&d->arena);
    free(d);
}

static void uninstall(struct task *task) {
    struct deployment *d = CONTAINER_OF(task, struct deployment, task);
    remove_files(d);
    task->run = on_removed;
    d->engine->executor->post(d->engine->executor, task);
}

static void free_if_unused(struct deployment *d) {
    if (!d->retired || d->installing || d->workers.first || d->waiting.first) return;
    list_remove(&d->engine->deployments, &d->link);
    d->task.run = uninstall;
    d->engine->executor->offload(d->engine->executor, &d->task);
}

void deployment_retire(struct deployment *d) {
    d->retired = true;
    LIST_EACH(link, &d->idle) stop_worker(CONTAINER_OF(link, struct worker, idle_here));
    free_if_unused(d);
}

void deployments_abort(struct engine *e) {
    LIST_EACH(link, &e->deployments) {
        struct deployment *d = CONTAINER_OF(link, struct deployment, link);
        LIST_EACH(worker, &d->workers) stop_worker(CONTAINER_OF(worker, struct worker, link));
        serve_waiting(d, "The server is stopping.");
    }
}

static void dispatch(struct run *run) {
    struct runner *r = run->runner;
    const char *refusal = r->engine->server->code->refusal;
    struct error error;
    if (!refusal && !r->deployment) r->deployment = deployment_new(r, &error);
    if (refusal || !r->deployment || !prepare(r->deployment, &error)) {
        fail_run(run, refusal ? refusal : error.message);
        return;
    }
    list_push(&r->deployment->waiting, &run->link);
    serve_waiting(r->deployment, NULL);
}

void runner_invoke(struct runner *r, struct invocation *invocation) {
    struct arena *a = invocation->arena;
    struct run *run = invocation->in_progress = ARENA_NEW(a, struct run);
    *run = (struct run){invocation, invocation->done, r};
    invocation->done = on_invoked;
    if (!invocation->request_id.ptr) invocation->request_id = uuid_random(a);
    invocation->function_arn = arena_copy(a, value_text(r->configuration, "FunctionArn"));
    invocation->trace_header = arena_printf(a, "Root=1-%08x-%.24s;Parent=%.16s;Sampled=0",
                                            (unsigned)(broker_wall_ms(r->engine->server->broker) / 1000),
                                            random_hex(a, 12).ptr, random_hex(a, 8).ptr);
    dispatch(run);
}
