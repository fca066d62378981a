/* One process of a function, with its session, its variables and its log stream. */
#include "api/access.h"
#include "api/arn.h"
#include "api/lambda/deployment.h"
#include "base/encoding.h"
#include "monitor/log_store.h"
#include "monitor/log_writer.h"
#include "workers/instance.h"

struct sandbox {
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

static void set_idle(struct sandbox *s, bool is_idle) {
    struct engine *e = s->deployment->engine;
    if (s->is_idle == is_idle) return;
    s->is_idle = is_idle;
    e->idle_count += is_idle ? 1 : -1;
    (is_idle ? list_push : list_remove)(&s->deployment->idle, &s->idle_here);
    (is_idle ? list_push : list_remove)(&e->idle, &s->idle_anywhere);
}

static void stop_sandbox(struct sandbox *s) {
    set_idle(s, false);
    instance_stop(s->instance);
}

static void on_invoked(struct invocation *invocation) {
    struct run *run = invocation->in_progress;
    struct sandbox *s = run->sandbox;
    if (s) s->run = NULL;
    if (s && s->deployment->retired)
        stop_sandbox(s);
    else if (s)
        set_idle(s, true);
    run_end(run);
}

static void review_right_to_log(struct sandbox *s) {
    const struct engine *e = s->deployment->engine;
    uint64_t version = catalog_version(e->server->broker);
    if (version == s->may_log_as_of) return;
    struct arena a = {0};
    struct slice stream =
        arena_printf(&a, "log-group:%.*s:log-stream:%s", SLICE_ARG(s->log_group), s->log_stream.ptr);
    bool may_log =
        access_admits(e->api, &s->session, "logs:PutLogEvents", arn_make(&a, e->server, "logs", stream),
                      catalog_get(e->server->broker, &a, LOG_GROUP_KIND, s->log_group));
    if (s->may_log && !may_log)
        runner_warn(s->deployment->runner,
                    "Its output is not logged, because its role lacks logs:PutLogEvents on %.*s. "
                    "The policy AWSLambdaBasicExecutionRole grants that.",
                    SLICE_ARG(s->log_group));
    s->may_log = may_log;
    s->may_log_as_of = version;
    arena_free(&a);
}

static void on_line(void *sandbox, struct slice line) {
    const struct sandbox *s = sandbox;
    if (s->may_log) log_write(s->deployment->engine->monitor, s->log_group, s->log_stream, line);
}

static void free_sandbox(struct sandbox *s) {
    if (s->key_id.ptr) access_withdraw(s->deployment->engine->api, s->key_id);
    arena_free(&s->arena);
    free(s);
}

static void on_sandbox_end(void *sandbox) {
    struct sandbox *s = sandbox;
    struct deployment *d = s->deployment;
    if (s->run) s->run->sandbox = NULL;
    set_idle(s, false);
    list_remove(&d->sandboxes, &s->link);
    free_sandbox(s);
    deployment_free_if_unused(d);
}

static struct value *variables_of(struct arena *a, const struct sandbox *s,
                                  const struct credentials *credentials) {
    const struct engine *e = s->deployment->engine;
    const struct value *c = s->deployment->configuration,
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
        {"AWS_LAMBDA_LOG_GROUP_NAME", s->log_group},
        {"AWS_LAMBDA_LOG_STREAM_NAME", s->log_stream},
    };
    struct value *variables = own ? value_copy(a, own) : value_new(a, VALUE_MAP);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (fixed[i].text.ptr) value_set_text(a, variables, fixed[i].name, fixed[i].text);
    if (!value_get(variables, "AWS_ENDPOINT_URL"))
        value_add_text(a, variables, "AWS_ENDPOINT_URL", slice_of(e->surroundings.endpoint));
    return variables;
}

static bool start_instance(struct sandbox *s, struct arena *a, struct error *error) {
    struct deployment *d = s->deployment;
    struct engine *e = d->engine;
    if (!function_session(e->api, &s->arena, d->configuration, &s->session, error)) return false;
    struct credentials credentials = access_lend(e->api, &s->arena, &s->session);
    char now[ISO_TIME_SIZE];
    iso_time_write(now, broker_wall_ms(e->server->broker));
    s->key_id = credentials.key_id;
    s->log_group = value_text(value_get(d->configuration, "LoggingConfig"), "LogGroup");
    s->log_stream = arena_printf(&s->arena, "%.4s/%.2s/%.2s/[$LATEST]%.*s", now, now + 5, now + 8, 32,
                                 hex_random(a, 16).ptr);
    review_right_to_log(s);

    enum language language = d->installation.language;
    struct instance_options options = {
        runtime_process(a, &d->installation, e->languages[language].interpreter, e->server->code,
                        (int)value_int(d->configuration, "MemorySize", 0), variables_of(a, s, &credentials)),
        language == LANGUAGE_PROVIDED,
        (int)value_int(d->configuration, "Timeout", 0),
        value_text(d->configuration, "Runtime"),
        on_line,
        on_sandbox_end,
        s};
    options.process.tmp_bytes =
        (uint64_t)value_int(value_get(d->configuration, "EphemeralStorage"), "Size", 0) * MIB;
    s->instance = instance_start(e->surroundings.loop, &options, error);
    return s->instance != NULL;
}

static struct sandbox *start_sandbox(struct deployment *d, struct error *error) {
    struct engine *e = d->engine;
    if (e->idle.first && e->idle_count + e->running > (size_t)e->server->code->concurrency)
        stop_sandbox(CONTAINER_OF(e->idle.first, struct sandbox, idle_anywhere));
    struct arena a = {0};
    struct sandbox *s = NEW(struct sandbox);
    *s = (struct sandbox){d, .may_log = true, .may_log_as_of = UINT64_MAX};
    bool started = start_instance(s, &a, error);
    arena_free(&a);
    if (!started) {
        free_sandbox(s);
        return NULL;
    }
    list_push(&d->sandboxes, &s->link);
    return s;
}

/* The one that was idle for the shortest time, so that spare ones get to retire. */
static struct sandbox *take_sandbox(struct deployment *d, struct error *error) {
    while (d->idle.last) {
        struct sandbox *s = CONTAINER_OF(d->idle.last, struct sandbox, idle_here);
        set_idle(s, false);
        if (instance_is_usable(s->instance)) return s;
    }
    return start_sandbox(d, error);
}

void run_in_sandbox(struct deployment *d, struct run *run) {
    struct error error;
    run->sandbox = take_sandbox(d, &error);
    if (!run->sandbox) {
        run_fail(run, error.message);
        return;
    }
    run->sandbox->run = run;
    run->invocation->done = on_invoked;
    review_right_to_log(run->sandbox);
    instance_invoke(run->sandbox->instance, run->invocation);
}

void sandboxes_stop_idle(struct deployment *d) {
    LIST_EACH(link, &d->idle) stop_sandbox(CONTAINER_OF(link, struct sandbox, idle_here));
}

void sandboxes_stop_all(struct deployment *d) {
    LIST_EACH(link, &d->sandboxes) stop_sandbox(CONTAINER_OF(link, struct sandbox, link));
}
