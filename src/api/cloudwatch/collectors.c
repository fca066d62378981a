#include "api/cloudwatch/collectors.h"

#include "base/crypto.h"
#include "broker/shards.h"
#include "monitor/report.h"

/* Between a report and the next question, which is the most that a busy queue's metrics lag by. */
enum { PAUSE_MS = 500 };

/* On the other shard. */

struct taking {
    struct report_wait wait;
    struct request *request;
    uint64_t asker;
    bool abandoned;
};

static void on_news(struct task *task) {
    struct taking *t = CONTAINER_OF(task, struct taking, wait.task);
    struct request *r = t->request;
    r->on_abandoned = NULL;
    if (t->abandoned || t->wait.superseded) {
        error_set(r->error, &ERROR_UNAVAILABLE, "The metrics are kept for a later call.");
    } else {
        struct buffer report = {0};
        report_take(api_monitor(r->api), t->asker, &report);
        value_add(r->arena, r->output, "Report", VALUE_BYTES)->text = arena_take_buffer(r->arena, &report);
    }
    request_finish(r);
}

static void on_abandoned(struct request *r) {
    struct taking *t = r->state;
    t->abandoned = true;
    report_end_wait(api_monitor(r->api), &t->wait);
}

bool cloudwatch_take_metrics(struct request *r) {
    struct taking *t = r->state = ARENA_NEW(r->arena, struct taking);
    *t = (struct taking){{{on_news}, r->call->executor}, r, (uint64_t)value_int(r->input, "Asker", 0)};
    r->on_abandoned = on_abandoned;
    report_await(api_monitor(r->api), t->asker, &t->wait);
    return true;
}

/* On the home shard, on the services' loop. */

struct collector {
    struct collectors *all;
    uint32_t shard;
    int64_t asker; /* 0 after a call that failed, whose report may have been lost */
    uv_timer_t pause;
    bool is_calling;
    struct arena arena;
    struct call call;
};

struct collectors {
    struct api *api;
    struct surroundings surroundings;
    bool is_stopping;
    uv_sem_t closed; /* once for each */
    uint32_t count;
    struct collector each[];
};

static void on_closed(uv_handle_t *pause) {
    uv_sem_post(&CONTAINER_OF(pause, struct collector, pause)->all->closed);
}

static void ask(uv_timer_t *pause);

static void on_report(struct call *call) {
    struct collector *c = CONTAINER_OF(call, struct collector, call);
    bool more = call->output &&
                report_merge(api_monitor(c->all->api), c->shard, api_options(c->all->api)->sharding.count,
                             value_text(call->output, "Report"));
    if (!call->output) c->asker = 0;
    c->is_calling = false;
    arena_free(&c->arena);
    if (c->all->is_stopping)
        uv_close((uv_handle_t *)&c->pause, on_closed);
    else
        uv_timer_start(&c->pause, ask, more ? 0 : PAUSE_MS, 0);
}

static void ask(uv_timer_t *pause) {
    struct collector *c = CONTAINER_OF(pause, struct collector, pause);
    const struct surroundings *around = &c->all->surroundings;
    while (!c->asker) random_bytes(&c->asker, sizeof c->asker);
    struct value *input = value_new(&c->arena, VALUE_OBJECT);
    value_add_int(&c->arena, input, "Asker", c->asker);
    c->call = (struct call){
        &c->arena, loop_executor(around->loop), api_self(c->all->api), S("monitoring"), S("TakeMetrics"),
        input,     .shard = TO_SHARD(c->shard), .done = on_report};
    c->is_calling = true;
    around->dispatcher->call(around->dispatcher, &c->call);
}

static void begin(void *collectors) {
    struct collectors *all = collectors;
    for (uint32_t i = 0; i < all->count; i++) {
        all->each[i] = (struct collector){all, HOME_SHARD + 1 + i};
        uv_timer_init(loop_uv(all->surroundings.loop), &all->each[i].pause);
        uv_timer_start(&all->each[i].pause, ask, 0, 0);
    }
}

struct collectors *collectors_start(struct api *api, const struct surroundings *surroundings) {
    uint32_t count = api_options(api)->sharding.count - 1;
    struct collectors *all = allocate_zeroed(sizeof *all + count * sizeof all->each[0]);
    *all = (struct collectors){api, *surroundings, .count = count};
    uv_sem_init(&all->closed, 0);
    loop_run_and_wait(surroundings->loop, begin, all);
    return all;
}

static void end(void *collectors) {
    struct collectors *all = collectors;
    struct dispatcher *dispatcher = all->surroundings.dispatcher;
    all->is_stopping = true;
    for (struct collector *c = all->each; c < all->each + all->count; c++) {
        if (c->is_calling)
            dispatcher->abandon(dispatcher, &c->call);
        else
            uv_close((uv_handle_t *)&c->pause, on_closed);
    }
}

void collectors_stop(struct collectors *all) {
    loop_run_and_wait(all->surroundings.loop, end, all);
    for (uint32_t i = 0; i < all->count; i++) uv_sem_wait(&all->closed);
    uv_sem_destroy(&all->closed);
    free(all);
}
