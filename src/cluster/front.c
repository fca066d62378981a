#include "cluster/front.h"

#include "api/gateway.h"
#include "api/plain_routes.h"
#include "broker/shards.h"
#include "cluster/voucher.h"

/* A request that could not be handled here at once. Lives in its exchange's arena. */
struct request_visit {
    struct visit visit;
    struct front *front;
    struct http_exchange *exchange;
};

static struct request_visit *request_of(struct visit *v) {
    return CONTAINER_OF(v, struct request_visit, visit);
}
static const struct hmac_key *key_of(const struct front *front) { return &node_home(front->node)->key; }

static void add_receipt(const struct front *front, struct http_exchange *x, bool taken) {
    struct slice voucher = http_header(x, VOUCHER_HEADER);
    if (voucher.ptr)
        http_add_reply_header(x, RECEIPT_HEADER, receipt_write(key_of(front), x->arena, voucher, taken));
}

struct admission {
    _Atomic size_t *count; /* NULL if there is none */
    struct gateway *gateway;
};

static struct admission admit(const struct front *front, bool by_any_shard) {
    for (uint32_t shard = HOME_SHARD; shard < (by_any_shard ? node_home(front->node)->count : 1); shard++) {
        _Atomic size_t *count = seat_admit(node_seat(front->node, shard));
        if (count) return (struct admission){count, node_host(front->node, shard)->gateway};
    }
    return (struct admission){0};
}

static bool suits_any_shard(const struct front *front, struct http_exchange *x) {
    return node_home(front->node)->count > 1 && gateway_only_dispatches(x);
}

static bool handle_here(struct front *front, struct http_exchange *x) {
    bool by_any_shard = suits_any_shard(front, x);
    struct admission admission = admit(front, by_any_shard);
    if (!admission.count) return false;
    x->on_client_left = NULL;
    /* A long poll at another shard must not keep this one from being handed over. */
    if (!by_any_shard) x->unanswered = admission.count;
    add_receipt(front, x, true);
    gateway_handle(admission.gateway, x);
    if (by_any_shard) --*admission.count;
    return true;
}

static bool serve(struct visit *v) { return handle_here(request_of(v)->front, request_of(v)->exchange); }
static const struct http_exchange *request(struct visit *v) { return request_of(v)->exchange; }

static void relay(struct visit *v) {
    struct http_exchange *x = request_of(v)->exchange;
    const struct http_transfer *t = &v->transfer;
    for (const struct http_header *h = t->reply_headers; h < t->reply_headers + t->reply_header_count; h++)
        if (!header_is_for_one_hop(h->name) && !slice_is(h->name, "date"))
            http_add_reply_header(x, h->name, h->value);
    buffer_add(&x->reply, t->reply);
    http_respond(x, t->status);
}

static void fail(struct visit *v, const char *reason) {
    add_receipt(request_of(v)->front, request_of(v)->exchange, false);
    gateway_reject(NULL, request_of(v)->exchange, 503, reason);
}

static const struct visit_kind REQUEST = {serve, request, NULL, relay, fail};

static void abandon(struct http_exchange *x) {
    visit_cancel(x->context);
    fail(x->context, "The client has left.");
}

static void begin_visit(struct front *front, struct http_exchange *x, bool from_node) {
    struct request_visit *r = ARENA_NEW(x->arena, struct request_visit);
    *r = (struct request_visit){{&REQUEST, HOME_SHARD, from_node, suits_any_shard(front, x)}, front, x};
    x->context = &r->visit;
    x->on_client_left = abandon;
    visit_begin(front->doors, x->executor, &r->visit);
}

void front_handle(void *context, struct http_exchange *x) {
    struct front *front = context;
    struct slice voucher = http_header(x, VOUCHER_HEADER);
    if (voucher.ptr && !voucher_accept(key_of(front), voucher, x))
        gateway_reject(NULL, x, 403, "Only the cluster's own nodes may send X-Sluice-Forwarded.");
    else if (voucher.ptr && router_takes(x))
        router_handle(front->router, x);
    else if (!voucher.ptr && !front->is_open && is_plain_route(x))
        gateway_reject(NULL, x, 503, "This node has yet to see every shard served.");
    /* A health check is forwarded too, so it says whether this node can get a request served. */
    else if (!handle_here(front, x))
        begin_visit(front, x, voucher.ptr != NULL);
}

static bool is_vouched_for(const struct front *front, const struct http_exchange *x) {
    struct http_exchange unchanged = *x;
    return voucher_accept(key_of(front), http_header(x, VOUCHER_HEADER), &unchanged);
}

size_t front_body_limit(void *context, struct http_exchange *x) {
    struct front *front = context;
    /* A node sends a body at once, and would not hear an early refusal. */
    struct admission admission =
        is_vouched_for(front, x) ? (struct admission){0} : admit(front, suits_any_shard(front, x));
    size_t limit = gateway_body_limit(admission.gateway, x);
    if (admission.count) --*admission.count;
    return limit;
}

void front_reject(void *context, struct http_exchange *x, int status, const char *reason) {
    struct front *front = context;
    if (is_vouched_for(front, x)) add_receipt(front, x, true);
    struct admission admission = admit(front, suits_any_shard(front, x));
    x->unanswered = admission.count;
    gateway_reject(admission.gateway, x, status, reason);
}
