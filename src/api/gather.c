#include "api/gather.h"

#include "broker/shards.h"

struct gathering {
    struct task begun;
    struct request *request;
    const struct gathered *shards;
    size_t unfinished;
    void (*next)(struct request *, const struct gathered *);
};

static void finish_one(struct gathering *all) {
    if (--all->unfinished == 0) all->next(all->request, all->shards);
}

static void on_begun(struct task *task) { finish_one(CONTAINER_OF(task, struct gathering, begun)); }
static void on_answer(struct call *call) { finish_one(CONTAINER_OF(call, struct gathered, call)->all); }

struct gathered *gather_prepare(struct request *r) {
    return ARENA_ARRAY(r->arena, struct gathered, r->server->sharding.count);
}

void gather(struct request *r, struct gathered *shards, const char *action,
            void (*next)(struct request *, const struct gathered *)) {
    struct gathering *all = ARENA_NEW(r->arena, struct gathering);
    *all = (struct gathering){{on_begun}, r, shards, 1, next};
    for (uint32_t i = 0; i < r->server->sharding.count; i++) {
        struct value *input = shards[i].call.input;
        if (!input) continue;
        shards[i] =
            (struct gathered){{r->arena, r->call->executor, api_self(r->api), slice_of(r->service->wire.name),
                               slice_of(action), input, .shard = TO_SHARD(i), .done = on_answer},
                              all};
        all->unfinished++;
        struct dispatcher *dispatcher = api_surroundings(r->api)->dispatcher;
        dispatcher->call(dispatcher, &shards[i].call);
    }
    r->call->executor->post(r->call->executor, &all->begun);
}
