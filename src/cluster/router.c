#include "cluster/router.h"

#include "api/call_route.h"
#include "api/gateway.h"
#include "cluster/couriers.h"
#include "cluster/sealed_call.h"
#include "cluster/voucher.h"

#define CALL_PATH S("/cluster/call")

enum { CLIENTS = SHARDS_MAX };

struct router {
    struct node *node;
    struct doors *doors;
    struct known_errors known_errors;
    struct entrance {
        struct dispatcher dispatcher;
        struct router *router;
        uint32_t shard; /* whose services use it, or CLIENTS */
    } entrances[CLIENTS + 1];
};

/* A call on its way. Lives in the call's arena. */
struct trip {
    struct visit visit;
    struct router *router;
    struct call *call;
    struct call_route route;
    bool is_visiting;
    struct task finishing;
    struct http_exchange request; /* for another node */

    /* Once a shard of this node has it. */
    struct seat_host *host;
    _Atomic size_t *admitted; /* NULL for the shard's own */
    struct call inner;
    struct sharing_wait sharing;
};

static struct trip *trip_of(struct visit *v) { return CONTAINER_OF(v, struct trip, visit); }
static struct seal seal_of(const struct router *router, struct slice voucher) {
    return (struct seal){&node_home(router->node)->key, voucher};
}

/* On this node. */

static void return_result(struct trip *t) {
    _Atomic size_t *admitted = t->admitted; /* `done` may free the trip */
    t->call->output = t->inner.output;
    t->call->error.kind = NULL;
    if (t->inner.error.kind) t->call->error = t->inner.error;
    t->call->done(t->call);
    if (admitted) --*admitted;
}

static void on_shared(struct task *task) {
    struct trip *t = CONTAINER_OF(task, struct trip, sharing.task);
    const struct error_kind *kind = t->inner.error.kind;
    if (t->sharing.unreached_shard && t->route.edits && !(kind && kind->status >= 500)) {
        t->inner.output = NULL;
        error_set(&t->inner.error, &ERROR_UNAVAILABLE,
                  "Shard %u cannot be reached, so this request may have taken effect everywhere but there. "
                  "Try again.",
                  t->sharing.unreached_shard);
    }
    return_result(t);
}

static void on_served(struct call *inner) {
    struct trip *t = CONTAINER_OF(inner, struct trip, inner);
    struct couriers *couriers = t->admitted && t->route.shared_with ? t->host->couriers : NULL;
    t->sharing = (struct sharing_wait){{on_shared}, inner->executor, t->route.shared_with};
    if (!couriers || !couriers_await_sharing(couriers, &t->sharing)) return_result(t);
}

static void call_host(struct trip *t) {
    t->is_visiting = false;
    t->host = node_host(t->router->node, t->visit.shard);
    t->inner = *t->call;
    t->inner.done = on_served;
    struct dispatcher *api = api_dispatcher(t->host->api);
    api->call(api, &t->inner);
}

static bool serve(struct visit *v) {
    struct trip *t = trip_of(v);
    t->admitted = seat_admit(node_seat(t->router->node, v->shard));
    if (!t->admitted) return false;
    call_host(t);
    return true;
}

/* On another. */

static const struct http_exchange *request(struct visit *v) {
    struct trip *t = trip_of(v);
    t->request = (struct http_exchange){.method = S("POST"),
                                        .path = CALL_PATH,
                                        .client_address = S(""),
                                        .arena = t->call->arena,
                                        .delivery_budget = t->call->delivery_budget};
    return &t->request;
}

static struct slice body(struct visit *v, struct arena *a) {
    return call_seal(seal_of(trip_of(v)->router, v->voucher), a, trip_of(v)->call);
}

static void finish(struct task *task) {
    struct call *call = CONTAINER_OF(task, struct trip, finishing)->call;
    call->done(call);
}

static void finish_later(struct trip *t, struct value *output) {
    t->is_visiting = false;
    t->call->output = output;
    t->finishing.run = finish;
    t->call->executor->post(t->call->executor, &t->finishing);
}

static void fail(struct visit *v, const char *reason) {
    error_set(&trip_of(v)->call->error, &ERROR_UNAVAILABLE, "%s", reason);
    finish_later(trip_of(v), NULL);
}

static void relay(struct visit *v) {
    struct trip *t = trip_of(v);
    struct router *router = t->router;
    const struct http_transfer *answer = &v->transfer;
    t->is_visiting = false;
    if (result_open(seal_of(router, v->voucher), answer->reply, &router->known_errors, t->call))
        t->call->done(t->call);
    else
        fail(v, arena_printf(answer->arena, "The shard's owner refused this node's call with status %d.",
                             answer->status)
                    .ptr);
}

static const struct visit_kind CALL = {serve, request, body, relay, fail};

/* The dispatchers. */

static struct trip *trip_new(struct router *router, struct call *call) {
    struct trip *t = call->in_progress = ARENA_NEW(call->arena, struct trip);
    t->router = router;
    t->call = call;
    t->route = call_route(call, node_home(router->node)->count);
    t->visit.kind = &CALL;
    t->visit.shard = t->route.shard;
    t->is_visiting = true;
    return t;
}

static void route_call(struct dispatcher *dispatcher, struct call *call) {
    const struct entrance *entrance = CONTAINER_OF(dispatcher, struct entrance, dispatcher);
    struct trip *t = trip_new(entrance->router, call);
    if (t->route.shard == entrance->shard)
        call_host(t);
    else
        visit_begin(t->router->doors, call->executor, &t->visit);
}

static void abandon_call(UNUSED struct dispatcher *dispatcher, struct call *call) {
    struct trip *t = call->in_progress;
    if (t->host) {
        struct dispatcher *api = api_dispatcher(t->host->api);
        api->abandon(api, &t->inner);
    } else if (t->is_visiting && (t->route.may_wait || t->visit.from_node)) {
        visit_cancel(&t->visit);
        call->error.kind = NULL;
        if (call->shard || t->visit.from_node)
            fail(&t->visit, "The caller has left.");
        else
            finish_later(t, value_new(call->arena, VALUE_OBJECT));
    }
}

struct router *router_new(struct node *node, struct doors *doors) {
    struct router *router = NEW(struct router);
    router->node = node;
    router->doors = doors;
    for (uint32_t i = 0; i < COUNT_OF(router->entrances); i++)
        router->entrances[i] = (struct entrance){{route_call, abandon_call}, router, i};
    return router;
}

void router_free(struct router *router) {
    known_errors_free(&router->known_errors);
    free(router);
}

struct dispatcher *router_dispatcher(struct router *router) {
    return &router->entrances[CLIENTS].dispatcher;
}
struct dispatcher *router_dispatcher_of(struct router *router, uint32_t shard) {
    return &router->entrances[shard].dispatcher;
}

/* Another node's call. */

struct guest {
    struct call call;
    struct http_exchange *exchange;
};

static void respond(struct call *call) {
    struct http_exchange *x = CONTAINER_OF(call, struct guest, call)->exchange;
    const struct trip *t = call->in_progress;
    struct seal seal = seal_of(t->router, http_header(x, VOUCHER_HEADER));
    http_add_reply_header(x, RECEIPT_HEADER,
                          receipt_write(seal.cluster_key, x->arena, seal.voucher, t->host != NULL));
    result_seal(seal, call, &x->reply);
    http_respond(x, t->host ? 200 : 503);
}

static void on_node_left(struct http_exchange *x) { abandon_call(NULL, x->context); }

bool router_takes(const struct http_exchange *x) { return slice_equal(x->path, CALL_PATH); }

void router_handle(struct router *router, struct http_exchange *x) {
    struct guest *guest = ARENA_NEW(x->arena, struct guest);
    struct call *call = &guest->call;
    *guest =
        (struct guest){{x->arena, x->executor, .delivery_budget = x->delivery_budget, .done = respond}, x};
    struct seal seal = seal_of(router, http_header(x, VOUCHER_HEADER));
    if (!call_open(seal, x->body, call, &call->error)) {
        http_add_reply_header(x, RECEIPT_HEADER,
                              receipt_write(seal.cluster_key, x->arena, seal.voucher, true));
        gateway_reject(NULL, x, 403, call->error.message);
        return;
    }
    struct trip *t = trip_new(router, call);
    t->visit.from_node = true;
    x->context = call;
    x->on_client_left = on_node_left;
    visit_begin(router->doors, x->executor, &t->visit);
}
