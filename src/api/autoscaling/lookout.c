#include "api/autoscaling/lookout.h"

#include <stdatomic.h>

#include "broker/shards.h"

/* Member and field. */
#define BACKLOG_NUMBERS(X)   \
    X("Waiting", waiting)    \
    X("InFlight", in_flight) \
    X("Poison", poison)      \
    X("Lanes", lanes)        \
    X("WaitMs", wait_ms) X("Received", received) X("Deleted", deleted) X("VisibilityTimeout", visibility_s)

/* On the queue's shard. */

struct looking {
    struct backlog_watch watch;
    struct request *request;
    struct task answering;
    atomic_bool is_posted;
};

static void answer(struct task *task) {
    struct looking *l = CONTAINER_OF(task, struct looking, answering);
    struct request *r = l->request;
    r->on_abandoned = NULL;
    broker_unwatch_backlog(r->broker, &l->watch);
    struct backlog backlog = broker_backlog(r->broker, l->watch.queue);
#define ADD(member, field) value_add_int(r->arena, r->output, member, (int64_t)backlog.field);
    BACKLOG_NUMBERS(ADD)
    request_finish(r);
}

static void answer_soon(struct backlog_watch *watch) {
    struct looking *l = CONTAINER_OF(watch, struct looking, watch);
    struct executor *executor = l->request->call->executor;
    if (!atomic_exchange(&l->is_posted, true)) executor->post(executor, &l->answering);
}

static void on_abandoned(struct request *r) { answer_soon(&((struct looking *)r->state)->watch); }

bool scaling_get_backlog(struct request *r) {
    struct looking *l = r->state = ARENA_NEW(r->arena, struct looking);
    *l = (struct looking){{value_text(r->input, "QueueName"), answer_soon}, r, {answer}};
    r->on_abandoned = on_abandoned;
    bool waits = value_bool(r->input, "AwaitMessage", false);
    if (waits) broker_watch_backlog(r->broker, &l->watch);
    if (!waits || broker_has_stopped_waiting(r->broker)) answer_soon(&l->watch);
    return true;
}

/* On the group's. */

static struct broker *broker_of(const struct lookout *l) { return api_options(l->api)->broker; }

static void on_ready(struct backlog_watch *watch) {
    struct lookout *l = CONTAINER_OF(watch, struct lookout, watch);
    l->on_news(l);
}

static void on_answer(struct call *call) {
    struct lookout *l = CONTAINER_OF(call, struct lookout, call);
    bool is_news = l->is_dropped || l->is_waiting || (call->output && !l->is_known);
    if (!l->is_dropped) {
        l->is_known = call->output != NULL;
#define READ(member, field) l->latest.field = (typeof(l->latest.field))value_int(call->output, member, 0);
        BACKLOG_NUMBERS(READ)
    }
    l->is_calling = l->is_dropped = false;
    arena_free(&l->arena);
    if (is_news) l->on_news(l);
}

static void drop_call(struct lookout *l) {
    struct dispatcher *dispatcher = l->surroundings->dispatcher;
    if (!l->is_calling || l->is_dropped) return;
    l->is_dropped = true;
    dispatcher->abandon(dispatcher, &l->call);
}

static void ask(struct lookout *l, bool waits) {
    struct dispatcher *dispatcher = l->surroundings->dispatcher;
    if (l->is_waiting != waits) drop_call(l);
    if (l->is_calling) return;
    struct value *input = value_new(&l->arena, VALUE_OBJECT);
    value_add_text(&l->arena, input, "QueueName", arena_copy(&l->arena, l->watch.queue));
    value_add_bool(&l->arena, input, "AwaitMessage", waits);
    l->call = (struct call){
        &l->arena, loop_executor(l->surroundings->loop), api_self(l->api), S("autoscaling"), S("GetBacklog"),
        input,     .shard = TO_SHARD(l->shard),          .done = on_answer};
    l->is_calling = true;
    l->is_waiting = waits;
    dispatcher->call(dispatcher, &l->call);
}

void lookout_turn_to(struct lookout *l, struct slice queue) {
    broker_unwatch_backlog(broker_of(l), &l->watch);
    if (!slice_equal(queue, l->watch.queue)) {
        drop_call(l);
        l->is_known = false;
    }
    l->watch = (struct backlog_watch){queue, on_ready};
    l->shard = shard_of_queue(queue, api_options(l->api)->sharding.count);
}

bool lookout_read(struct lookout *l, struct backlog *backlog) {
    *backlog = l->shard == HOME_SHARD ? broker_backlog(broker_of(l), l->watch.queue) : l->latest;
    return l->shard == HOME_SHARD || l->is_known;
}

void lookout_prepare(struct lookout *l) {
    if (l->shard != HOME_SHARD) ask(l, false);
}

void lookout_await_message(struct lookout *l) {
    if (l->shard == HOME_SHARD)
        broker_watch_backlog(broker_of(l), &l->watch);
    else
        ask(l, true);
}
