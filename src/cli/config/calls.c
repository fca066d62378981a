#include "cli/config/calls.h"

#include <pthread.h>

#include "cli/config/tree.h"

enum { UNDER_WAY_MAX = 1024 };

struct pending {
    struct call call;
    struct config_call asked;
    struct config_calls *calls;
    struct pending *next;
};

struct config_calls {
    struct executor executor; /* the calling thread, while it waits */
    pthread_mutex_t lock;     /* of the tasks */
    pthread_cond_t posted;
    struct task *tasks, **tasks_end;

    struct api *api;
    struct broker *broker;
    struct arena arena; /* of the calls under way */
    struct pending *pending, **pending_end;
    size_t started, finished;
    struct error failure;
};

static void post(struct executor *executor, struct task *task) {
    struct config_calls *c = CONTAINER_OF(executor, struct config_calls, executor);
    pthread_mutex_lock(&c->lock);
    task->next = NULL;
    *c->tasks_end = task;
    c->tasks_end = &task->next;
    pthread_cond_signal(&c->posted);
    pthread_mutex_unlock(&c->lock);
}

static void run_posted_tasks(struct config_calls *c) {
    pthread_mutex_lock(&c->lock);
    while (!c->tasks) pthread_cond_wait(&c->posted, &c->lock);
    struct task *task = c->tasks;
    c->tasks = NULL;
    c->tasks_end = &c->tasks;
    pthread_mutex_unlock(&c->lock);
    while (task) {
        struct task *next = task->next;
        task->run(task);
        task = next;
    }
}

struct config_calls *config_calls_new(struct api *api, struct broker *broker) {
    struct config_calls *c = NEW(struct config_calls);
    *c = (struct config_calls){.executor = {.post = post, .offload = post, .compute = post},
                               .tasks_end = &c->tasks,
                               .api = api,
                               .broker = broker,
                               .pending_end = &c->pending};
    pthread_mutex_init(&c->lock, NULL);
    pthread_cond_init(&c->posted, NULL);
    return c;
}

void config_calls_free(struct config_calls *c) {
    ASSERT(!c->pending);
    pthread_cond_destroy(&c->posted);
    pthread_mutex_destroy(&c->lock);
    arena_free(&c->arena);
    free(c);
}

struct arena *config_calls_arena(struct config_calls *c) {
    return &c->arena;
}

/* Of several that the message holds, the longest: "RedrivePolicy" holds "Policy". */
static const struct value *member_named_in(const struct value *mapping, const char *message) {
    const struct value *named = NULL;
    VALUE_EACH(member, mapping) {
        if (strcasestr(message, member->key.ptr) && (!named || member->key.len > named->key.len))
            named = member;
    }
    return named ? named : mapping;
}

static void take_result(struct config_calls *c, const struct pending *p) {
    const struct config_call *asked = &p->asked;
    const struct error *error = &p->call.error;
    if (!error->kind) {
        if (asked->on_output) asked->on_output(asked->context, p->call.output);
    } else if (!asked->harmless_error || strcmp(error->kind->code, asked->harmless_error) != 0) {
        if (!asked->source) {
            c->failure = *error;
            return;
        }
        const struct value *source =
            asked->blame_member ? member_named_in(asked->source, error->message) : asked->source;
        tree_blame(&c->failure, source, "%s", error->message);
    }
}

static void settle(struct config_calls *c) {
    while (c->finished < c->started) {
        broker_flush(c->broker);
        run_posted_tasks(c);
    }
    for (const struct pending *p = c->pending; p && !c->failure.kind; p = p->next) take_result(c, p);
    arena_free(&c->arena);
    c->pending = NULL;
    c->pending_end = &c->pending;
    c->started = c->finished = 0;
}

static void on_done(struct call *call) { CONTAINER_OF(call, struct pending, call)->calls->finished++; }

void config_call(struct config_calls *c, struct config_call call) {
    if (c->failure.kind) return;
    struct pending *p = ARENA_NEW(&c->arena, struct pending);
    p->call = (struct call){.arena = &c->arena,
                            .executor = &c->executor,
                            .caller = api_self(c->api),
                            .service = slice_of(call.service),
                            .action = slice_of(call.action),
                            .input = call.input,
                            .dialect = DIALECT_CONFIG,
                            .endpoint = S("http://localhost"),
                            .done = on_done};
    p->asked = call;
    p->calls = c;
    *c->pending_end = p;
    c->pending_end = &p->next;
    c->started++;
    struct dispatcher *dispatcher = api_dispatcher(c->api);
    dispatcher->call(dispatcher, &p->call);
    if (c->started == UNDER_WAY_MAX) settle(c);
}

bool config_calls_wait(struct config_calls *c, struct error *error) {
    settle(c);
    if (c->failure.kind) *error = c->failure;
    return !c->failure.kind;
}
