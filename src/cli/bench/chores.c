#include "cli/bench/chores.h"

/* Enough to share syncs, and few enough for any server's backlog of connections. */
enum { AT_ONCE = 32 };

struct chore {
    enum step step;
    struct bench_queue *queues;
    struct connection *connections;
    int64_t next, count;
};

struct bench_queue *bench_queues_name(struct arena *a, const struct plan *plan) {
    struct slice stem = plan->queue ? slice_of(plan->queue) : arena_printf(a, "bench-%s", plan->run_id);
    const char *suffix = plan->fifo ? ".fifo" : "";
    if (plan->queue) stem.len -= strlen(suffix);
    struct bench_queue *queues = ARENA_ARRAY(a, struct bench_queue, plan->queues);
    for (int i = 0; i < plan->queues; i++)
        queues[i].name = plan->queues == 1 ? arena_printf(a, "%.*s%s", SLICE_ARG(stem), suffix)
                                           : arena_printf(a, "%.*s-%d%s", SLICE_ARG(stem), i + 1, suffix);
    return queues;
}

static void next_queue(struct connection *c);

static void queue_done(struct connection *c) {
    if (c->exchange.step == STEP_REMOVE_QUEUE) c->exchange.queue->reference = NO_SLICE;
    next_queue(c);
}

static void next_queue(struct connection *c) {
    struct chore *chore = connection_context(c);
    while (chore->next < chore->count) {
        struct bench_queue *queue = &chore->queues[chore->next++];
        if (chore->step == STEP_REMOVE_QUEUE && !queue->reference.ptr) continue;
        c->exchange.step = chore->step;
        c->exchange.queue = queue;
        connection_ask(c, queue_done);
        return;
    }
}

static void next_connection(struct connection *c) {
    struct chore *chore = connection_context(c);
    if (chore->next < chore->count) connection_dial(&chore->connections[chore->next++], next_connection);
}

static bool run(struct network *n, const struct plan *plan, struct chore chore, connection_fn *next) {
    chore.connections = network_connections(n);
    network_set_context(n, &chore);
    for (int i = 0; i < MIN(AT_ONCE, plan->connections); i++) next(&chore.connections[i]);
    return network_run(n);
}

bool bench_queues_create(struct network *n, const struct plan *plan, struct bench_queue *queues) {
    return run(n, plan, (struct chore){STEP_CREATE_QUEUE, queues, .count = plan->queues}, next_queue);
}

bool bench_queues_remove(struct network *n, const struct plan *plan, struct bench_queue *queues) {
    return run(n, plan, (struct chore){STEP_REMOVE_QUEUE, queues, .count = plan->queues}, next_queue);
}

bool bench_connect_all(struct network *n, const struct plan *plan) {
    return run(n, plan, (struct chore){.count = plan->connections + plan->consumers}, next_connection);
}
