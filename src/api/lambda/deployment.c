#include "api/lambda/deployment.h"

#include "base/encoding.h"
#include "broker/blob.h"
#include "monitor/metrics.h"
#include "workers/instance.h"
#include "workers/scratch.h"

static void dispatch(struct run *run);

/* The end of a run. */

void run_end(struct run *run) {
    struct invocation *invocation = run->invocation;
    struct measurement measurements[] = {{METRIC_FUNCTION_INVOCATIONS, 1},
                                         {METRIC_FUNCTION_ERRORS, invocation->failed},
                                         {METRIC_FUNCTION_DURATION, invocation->duration_ms}};
    metrics_record(run->runner->engine->monitor, run->runner->name, measurements, COUNT_OF(measurements));
    invocation->done = run->done;
    invocation->done(invocation);
}

static void end_failed_run(struct task *task) { run_end(CONTAINER_OF(task, struct run, task)); }

void run_fail(struct run *run, const char *cause) {
    struct executor *executor = run->runner->engine->executor;
    runner_warn(run->runner, "Cannot run: %s", cause);
    invocation_fail(run->invocation, "Sandbox.Failure", slice_of(cause));
    run->task.run = end_failed_run;
    executor->post(executor, &run->task);
}

/* Getting ready: the code is unpacked while the interpreter is sought. */

static bool has_interpreter(const struct deployment *d) {
    return d->installation.language == LANGUAGE_PROVIDED ||
           d->engine->languages[d->installation.language].interpreter;
}

/* `failure` is NULL if nothing has gone wrong. */
static void serve_waiting(struct deployment *d, const char *failure) {
    if (!failure && (!d->installed || !has_interpreter(d))) return;
    LIST_EACH(link, &d->waiting) {
        struct run *run = CONTAINER_OF(link, struct run, link);
        list_remove(&d->waiting, link);
        if (!failure)
            run_in_sandbox(d, run);
        else if (d->retired && d->runner->function)
            dispatch(run); /* its code was replaced before it was read */
        else
            run_fail(run, failure);
    }
    deployment_free_if_unused(d);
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

void deployment_free_if_unused(struct deployment *d) {
    if (!d->retired || d->installing || d->sandboxes.first || d->waiting.first) return;
    list_remove(&d->engine->deployments, &d->link);
    d->task.run = uninstall;
    d->engine->executor->offload(d->engine->executor, &d->task);
}

void deployment_retire(struct deployment *d) {
    d->retired = true;
    sandboxes_stop_idle(d);
    deployment_free_if_unused(d);
}

void deployments_abort(struct engine *e) {
    LIST_EACH(link, &e->deployments) {
        struct deployment *d = CONTAINER_OF(link, struct deployment, link);
        sandboxes_stop_all(d);
        serve_waiting(d, "The server is stopping.");
    }
}

static void dispatch(struct run *run) {
    struct runner *r = run->runner;
    const char *refusal = r->engine->server->code->refusal;
    struct error error;
    if (!refusal && !r->deployment) r->deployment = deployment_new(r, &error);
    if (refusal || !r->deployment || !prepare(r->deployment, &error)) {
        run_fail(run, refusal ? refusal : error.message);
        return;
    }
    list_push(&r->deployment->waiting, &run->link);
    serve_waiting(r->deployment, NULL);
}

void runner_invoke(struct runner *r, struct invocation *invocation) {
    struct arena *a = invocation->arena;
    struct run *run = invocation->in_progress = ARENA_NEW(a, struct run);
    *run = (struct run){invocation, invocation->done, r};
    if (!invocation->request_id.ptr) invocation->request_id = uuid_random(a);
    invocation->function_arn = arena_copy(a, value_text(r->configuration, "FunctionArn"));
    invocation->trace_header = arena_printf(a, "Root=1-%08x-%.24s;Parent=%.16s;Sampled=0",
                                            (unsigned)(broker_wall_ms(r->engine->server->broker) / 1000),
                                            hex_random(a, 12).ptr, hex_random(a, 8).ptr);
    dispatch(run);
}
