#include "cli/bench/load.h"

#include <inttypes.h>

/* Unpaced producers stay within this many batches each of their consumers, or the run would only measure
 * how fast a backlog grows. */
enum { BATCHES_AHEAD = 4 };

/* What a connection is doing. */
struct client {
    int64_t round_began_ns, step_began_ns;
    int64_t queues_found_empty; /* in a row */
};

struct load {
    struct network *network;
    const struct plan *plan;
    struct bench_queue *queues;
    struct tally *tally;
    struct connection *connections; /* the plan's `connections`, then its `consumers` */
    struct client *clients;
    struct connection **idle; /* a stack of those that may begin a round */
    int64_t idle_count, rounds, open_rounds;
    int64_t claimed; /* messages of the rounds so far */
    int64_t began_ns, deadline_ns, progress_ns, alarm_ns;
};

static int64_t now_ns(void) { return (int64_t)uv_hrtime(); }
static struct client *client_of(struct load *l, struct connection *c) {
    return &l->clients[c - l->connections];
}
static bool sends(const struct plan *plan) { return plan->mode <= MODE_FILL; }
static bool is_consumer(struct load *l, struct connection *c) {
    return c >= l->connections + l->plan->connections;
}

static void step_done(struct connection *c);

static void take_step(struct load *l, struct connection *c, enum step step, int64_t count, int64_t began_ns) {
    c->exchange.step = step;
    c->exchange.count = (int)count;
    client_of(l, c)->step_began_ns = began_ns;
    connection_ask(c, step_done);
}

static void begin_round(struct load *l, struct connection *c, int64_t due_ns) {
    const struct plan *plan = l->plan;
    struct exchange *x = &c->exchange;
    int64_t count = plan->messages ? MIN(plan->batch, plan->messages - l->claimed) : plan->batch;
    /* A receiver stays with its queue until that is empty. */
    if (sends(plan)) x->queue = &l->queues[l->rounds % plan->queues];
    x->serial = l->claimed;
    x->stamp = client_of(l, c)->round_began_ns = due_ns;
    l->claimed += count;
    l->rounds++;
    l->open_rounds++;
    take_step(l, c, sends(plan) ? STEP_SEND : STEP_RECEIVE, count, due_ns);
}

static int64_t next_due_ns(const struct load *l, int64_t now) {
    if (!l->plan->rate) return now;
    return l->began_ns + (int64_t)((double)l->claimed / (double)l->plan->rate * NS_PER_S);
}

static bool all_begun(const struct load *l, int64_t now) {
    return next_due_ns(l, now) >= l->deadline_ns || (l->plan->messages && l->claimed >= l->plan->messages);
}

static bool too_far_ahead(const struct load *l) {
    const struct plan *plan = l->plan;
    return plan->mode == MODE_SPLIT && !plan->rate &&
           l->claimed - l->tally->received >= BATCHES_AHEAD * plan->connections * plan->batch;
}

static void advance(struct load *l, int64_t now);

static void on_alarm(void *load) {
    struct load *l = load;
    l->alarm_ns = INT64_MAX;
    advance(l, now_ns());
}

static void wake_by(struct load *l, int64_t at_ns) {
    if (at_ns >= l->alarm_ns) return;
    l->alarm_ns = at_ns;
    network_set_alarm(l->network, at_ns, on_alarm, l);
}

static void begin_due_rounds(struct load *l, int64_t now) {
    while (l->idle_count && !all_begun(l, now) && !too_far_ahead(l)) {
        int64_t due_ns = next_due_ns(l, now);
        if (due_ns > now) {
            wake_by(l, due_ns);
            return;
        }
        if (now - due_ns > l->plan->timeout_s * NS_PER_S) {
            network_fail(l->network,
                         "The server cannot keep up with --rate %" PRId64 ": sends are %d s late.",
                         l->plan->rate, (int)l->plan->timeout_s);
            return;
        }
        begin_round(l, l->idle[--l->idle_count], due_ns);
    }
}

/* Whether consumers have yet to delete something that was sent. Fails the run if they wait too long. */
static bool awaits_delivery(struct load *l, int64_t now) {
    int64_t missing = l->tally->sent - l->tally->deleted;
    if (l->plan->mode != MODE_SPLIT || missing <= 0) return false;
    int64_t limit_ns = l->progress_ns + (l->plan->timeout_s + l->plan->delay_s) * NS_PER_S;
    if (now >= limit_ns)
        network_fail(l->network, "%" PRId64 " messages were sent, but not delivered in %d s (--timeout).",
                     missing, (int)l->plan->timeout_s);
    wake_by(l, limit_ns);
    return true;
}

/* Long polls would outlast the run, so it ends without them. */
static void abandon_polls(struct load *l) {
    for (struct connection *c = l->connections; c < l->connections + l->plan->connections; c++) {
        if (!c->done || c->exchange.step != STEP_RECEIVE) continue;
        connection_end(c);
        l->open_rounds--;
    }
}

static void advance(struct load *l, int64_t now) {
    begin_due_rounds(l, now);
    if (l->plan->wait_s && !sends(l->plan)) {
        if (now >= l->deadline_ns)
            abandon_polls(l);
        else
            wake_by(l, l->deadline_ns);
    }
    if (awaits_delivery(l, now) || l->open_rounds || (l->idle_count && !all_begun(l, now))) return;
    l->tally->elapsed_ns = now - l->began_ns;
    network_stop(l->network);
}

/* Turns a receiver to the next queue. False once it has found them all empty. */
static bool look_elsewhere(struct load *l, struct connection *c) {
    c->exchange.queue = &l->queues[(c->exchange.queue - l->queues + 1) % l->plan->queues];
    return l->plan->wait_s || ++client_of(l, c)->queues_found_empty < l->plan->queues;
}

static void end_round(struct load *l, struct connection *c, int64_t now) {
    if (is_consumer(l, c)) {
        take_step(l, c, STEP_RECEIVE, l->plan->batch, now);
        return;
    }
    l->open_rounds--;
    if (sends(l->plan) || c->exchange.received || look_elsewhere(l, c)) l->idle[l->idle_count++] = c;
}

static void after_send(struct load *l, struct connection *c, int64_t now) {
    l->tally->sent += c->exchange.count;
    /* The wait for a delivery starts with the first message outstanding. */
    if (l->tally->sent - c->exchange.count <= l->tally->deleted) l->progress_ns = now;
    if (l->plan->mode == MODE_CYCLE)
        take_step(l, c, STEP_RECEIVE, l->plan->batch, now);
    else
        end_round(l, c, now);
}

static void after_receive(struct load *l, struct connection *c, int64_t now) {
    const struct exchange *x = &c->exchange;
    l->tally->received += x->received;
    l->tally->empty_receives += !x->received;
    if (!sends(l->plan)) l->claimed -= x->count - x->received;
    if (x->received) client_of(l, c)->queues_found_empty = 0;
    for (int i = 0; is_consumer(l, c) && i < x->received; i++)
        if (x->stamps[i] >= l->began_ns) /* else an earlier run left it */
            histogram_add(&l->tally->latencies[LATENCY_DELIVERY], now - x->stamps[i]);
    if (x->received && l->plan->mode != MODE_RECEIVE)
        take_step(l, c, STEP_DELETE, x->received, now);
    else
        end_round(l, c, now);
}

static void after_delete(struct load *l, struct connection *c, int64_t now) {
    l->tally->deleted += c->exchange.count;
    l->progress_ns = now;
    if (l->plan->mode == MODE_CYCLE)
        histogram_add(&l->tally->latencies[LATENCY_CYCLE], now - client_of(l, c)->round_began_ns);
    end_round(l, c, now);
}

static void step_done(struct connection *c) {
    static void (*const after[])(struct load *, struct connection *, int64_t) = {
        [STEP_SEND] = after_send, [STEP_RECEIVE] = after_receive, [STEP_DELETE] = after_delete};
    struct load *l = connection_context(c);
    enum step step = c->exchange.step;
    int64_t now = now_ns(), took_ns = now - client_of(l, c)->step_began_ns;
    /* How long a long poll takes says nothing about the server. */
    if (step != STEP_RECEIVE || !l->plan->wait_s) {
        histogram_add(&l->tally->latencies[step], took_ns);
        histogram_add(&l->tally->latencies[LATENCY_REQUEST], took_ns);
    }
    after[step](l, c, now);
    advance(l, now);
}

bool load_run(struct arena *a, struct network *network, const struct plan *plan, struct bench_queue *queues,
              struct tally *tally) {
    int64_t count = plan->connections + plan->consumers, now = now_ns();
    struct load l = {.network = network,
                     .plan = plan,
                     .queues = queues,
                     .tally = tally,
                     .connections = network_connections(network),
                     .clients = ARENA_ARRAY(a, struct client, count),
                     .idle = ARENA_ARRAY(a, struct connection *, count),
                     .began_ns = now,
                     .deadline_ns = plan->seconds ? now + plan->seconds * NS_PER_S : INT64_MAX,
                     .alarm_ns = INT64_MAX};
    network_set_context(network, &l);
    for (int64_t i = 0; i < count; i++) {
        struct connection *c = &l.connections[i];
        c->exchange.queue = &queues[i % plan->queues];
        if (is_consumer(&l, c))
            take_step(&l, c, STEP_RECEIVE, plan->batch, now);
        else
            l.idle[l.idle_count++] = c;
    }
    advance(&l, now_ns());
    return network_run(network);
}
