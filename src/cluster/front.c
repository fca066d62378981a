#include "cluster/front.h"

#include "base/clock.h"
#include "base/list.h"
#include "cluster/voucher.h"
#include "http/client.h"

enum {
    HOLD_MS = 2000,  /* for an owner to appear: long enough for a handover */
    GRACE_MS = 1000, /* for a former owner, or one that this node is leaving, to answer */
    HELD_SWEEP_MS = 20,
    FORWARDED_SWEEP_MS = 250,
    REPLY_BYTES_MAX = 128 * MIB,
};

/* The front's part on one loop. */
struct door {
    struct front *front;
    struct loop *loop;
    struct http_client *client; /* from the first use */
    uv_timer_t sweep;           /* runs only while there are visits */
    struct list held, forwarded;
};

struct front {
    struct front_options options;
    _Atomic bool draining;
    _Atomic size_t open_doors;
    struct door doors[];
};

/* A request that could not be handled here at once. Lives in its exchange's arena. */
struct visit {
    struct door *door;
    struct http_exchange *exchange;
    struct link link;
    struct list *list; /* that it is in, if any */
    int64_t held_until_ms;
    int64_t grace_until_ms; /* 0 while it is with an owner that may take as long as it likes */
    struct slice voucher;
    bool from_node;
    uint64_t epoch; /* of the owner that it went to */
    const char *trouble;
    struct http_transfer transfer;
};

static const struct hmac_key *key_of(const struct front *front) { return &front->options.shard->key; }

static bool handle_here(struct front *front, struct http_exchange *x, struct slice voucher) {
    x->unanswered = node_admit(front->options.node);
    if (!x->unanswered) return false;
    x->on_client_left = NULL;
    if (voucher.ptr)
        http_add_reply_header(x, RECEIPT_HEADER, receipt_write(key_of(front), x->arena, voucher, true));
    gateway_handle(*front->options.gateway, x);
    return true;
}

static void sweep(uv_timer_t *timer);

static void move_to(struct visit *v, struct list *list) {
    struct door *door = v->door;
    if (v->list) list_remove(v->list, &v->link);
    v->list = list;
    if (list) list_push(list, &v->link);
    uint64_t period_ms = door->held.first ? HELD_SWEEP_MS : FORWARDED_SWEEP_MS;
    if (!door->held.first && !door->forwarded.first)
        uv_timer_stop(&door->sweep);
    else if (!uv_is_active((uv_handle_t *)&door->sweep) || uv_timer_get_repeat(&door->sweep) != period_ms)
        uv_timer_start(&door->sweep, sweep, period_ms, period_ms);
}

static void fail(struct visit *v, const char *reason) {
    struct http_exchange *x = v->exchange;
    if (v->transfer.in_progress) http_client_cancel(v->door->client, &v->transfer);
    move_to(v, NULL);
    if (v->from_node)
        http_add_reply_header(x, RECEIPT_HEADER,
                              receipt_write(key_of(v->door->front), x->arena, v->voucher, false));
    gateway_reject(NULL, x, 503, reason);
}

/* Closing the connection to the owner ends a long poll there. */
static void abandon(struct http_exchange *x) { fail(x->context, "The client has left."); }

#define FATE_UNKNOWN \
    "The cluster's owner did not answer, so this request may or may not have taken effect. Try again."

static bool is_for_one_hop(struct slice name) {
    static const char *const NAMES[] = {"connection", "keep-alive", "transfer-encoding", "content-length",
                                        "expect",     "upgrade",    "x-sluice-receipt"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (slice_is(name, NAMES[i])) return true;
    return false;
}

static void relay_reply(struct visit *v) {
    struct http_exchange *x = v->exchange;
    const struct http_transfer *t = &v->transfer;
    move_to(v, NULL);
    for (const struct http_header *h = t->reply_headers; h < t->reply_headers + t->reply_header_count; h++)
        if (!is_for_one_hop(h->name) && !slice_is(h->name, "date"))
            http_add_reply_header(x, h->name, h->value);
    buffer_add(&x->reply, t->reply);
    http_respond(x, t->status);
}

static bool has_receipt(const struct visit *v, bool taken) {
    const struct http_transfer *t = &v->transfer;
    const struct http_exchange reply = {.headers = t->reply_headers, .header_count = t->reply_header_count};
    return t->outcome == HTTP_ANSWERED &&
           secret_equal(http_header(&reply, RECEIPT_HEADER),
                        receipt_write(key_of(v->door->front), t->arena, v->voucher, taken));
}

static void on_answer(struct http_transfer *t) {
    struct visit *v = CONTAINER_OF(t, struct visit, transfer);
    if (has_receipt(v, true)) {
        relay_reply(v);
    } else if (t->outcome == HTTP_BROKEN) {
        fail(v, FATE_UNKNOWN);
    } else if (t->outcome == HTTP_ANSWERED && !has_receipt(v, false)) {
        fail(v, "The cluster's owner is advertised at a URL where something else answers.");
    } else {
        /* Nothing was done with it, so it may go to the next owner. */
        if (t->outcome != HTTP_ANSWERED)
            v->trouble =
                arena_printf(t->arena, "The cluster's owner cannot be reached: %s. Try again.", t->cause).ptr;
        move_to(v, &v->door->held);
    }
}

static void forward(struct visit *v, const struct route *route) {
    struct door *door = v->door;
    struct http_exchange *x = v->exchange;
    struct http_header *headers = ARENA_ARRAY(x->arena, struct http_header, x->header_count + 1),
                       *next = headers;
    v->voucher = voucher_write(key_of(door->front), x);
    *next++ = (struct http_header){VOUCHER_HEADER, v->voucher};
    for (const struct http_header *h = x->headers; h < x->headers + x->header_count; h++)
        if (!is_for_one_hop(h->name)) *next++ = *h;

    bool has_body = x->body.len || http_header(x, S("content-length")).ptr;
    v->epoch = route->epoch;
    v->transfer = (struct http_transfer){
        .arena = x->arena,
        .method = arena_copy(x->arena, x->method).ptr,
        .url = arena_printf(x->arena, "%s%s%.*s%s%.*s", route->url,
                            slice_starts_with(x->path, S("/")) ? "" : "/", SLICE_ARG(x->path),
                            x->query.len ? "?" : "", SLICE_ARG(x->query))
                   .ptr,
        .headers = headers,
        .header_count = (size_t)(next - headers),
        .body = has_body ? (x->body.len ? x->body : S("")) : NO_SLICE,
        .reply_bytes_max = REPLY_BYTES_MAX,
        .done = on_answer,
    };
    if (!door->client) door->client = http_client_new(door->loop);
    move_to(v, &door->forwarded);
    http_client_send(door->client, &v->transfer);
}

static const char *explain(const struct visit *v, const struct route *route) {
    switch (route->kind) {
    case ROUTE_HERE: return "The cluster's new owner is still starting. Try again.";
    case ROUTE_NO_QUORUM:
        return "The cluster has no quorum of NATS servers that this node can reach. Try again.";
    case ROUTE_ELSEWHERE:
        if (v->trouble) return v->trouble;
        break;
    case ROUTE_NO_OWNER: break;
    }
    return "The cluster has no owner at the moment. Try again.";
}

/* A request goes one hop at most, so it never circles between nodes that disagree. */
static void try_to_place(struct visit *v, const struct route *route, int64_t now_ms) {
    move_to(v, NULL);
    if (handle_here(v->door->front, v->exchange, v->from_node ? v->voucher : NO_SLICE)) return;
    if (now_ms >= v->held_until_ms || (v->from_node && route->kind != ROUTE_HERE))
        fail(v, explain(v, route));
    else if (route->kind == ROUTE_ELSEWHERE)
        forward(v, route);
    else
        move_to(v, &v->door->held);
}

static void sweep(uv_timer_t *timer) {
    struct door *door = CONTAINER_OF(timer, struct door, sweep);
    struct route route = node_route(door->front->options.node);
    int64_t now_ms = system_steady_ms();
    LIST_EACH(link, &door->forwarded) {
        struct visit *v = CONTAINER_OF(link, struct visit, link);
        bool hopeless = v->epoch != route.epoch || route.given_up || door->front->draining;
        if (!hopeless || !v->grace_until_ms) v->grace_until_ms = hopeless ? now_ms + GRACE_MS : 0;
        if (hopeless && now_ms >= v->grace_until_ms) fail(v, FATE_UNKNOWN);
    }
    const struct link *last = door->held.last; /* those that stay go to the back */
    for (bool done = !last; !done;) {
        done = door->held.first == last;
        try_to_place(CONTAINER_OF(door->held.first, struct visit, link), &route, now_ms);
    }
}

static bool is_vouched_for(const struct front *front, const struct http_exchange *x) {
    struct http_exchange unchanged = *x;
    return voucher_accept(key_of(front), http_header(x, VOUCHER_HEADER), &unchanged);
}

void front_handle(void *context, struct http_exchange *x) {
    struct front *front = context;
    struct slice voucher = http_header(x, VOUCHER_HEADER);
    if (voucher.ptr && !voucher_accept(key_of(front), voucher, x)) {
        gateway_reject(NULL, x, 403, "Only the cluster's own nodes may send X-Sluice-Forwarded.");
        return;
    }
    if (handle_here(front, x, voucher)) return;

    /* A health check goes to the owner too, so it says whether this node can get a request served. */
    struct visit *v = ARENA_NEW(x->arena, struct visit);
    struct route route = node_route(front->options.node);
    int64_t now_ms = system_steady_ms();
    *v = (struct visit){&front->doors[x->loop_index], x, .held_until_ms = now_ms + HOLD_MS,
                        .voucher = voucher, .from_node = voucher.ptr != NULL};
    x->context = v;
    x->on_client_left = abandon;
    try_to_place(v, &route, now_ms);
}

size_t front_body_limit(void *context, struct http_exchange *x) {
    struct front *front = context;
    /* A node sends a body at once, and would not hear an early refusal. */
    _Atomic size_t *admitted = is_vouched_for(front, x) ? NULL : node_admit(front->options.node);
    size_t limit = gateway_body_limit(admitted ? *front->options.gateway : NULL, x);
    if (admitted) (*admitted)--;
    return limit;
}

void front_reject(void *context, struct http_exchange *x, int status, const char *reason) {
    struct front *front = context;
    if (is_vouched_for(front, x))
        http_add_reply_header(x, RECEIPT_HEADER,
                              receipt_write(key_of(front), x->arena, http_header(x, VOUCHER_HEADER), true));
    x->unanswered = node_admit(front->options.node);
    gateway_reject(x->unanswered ? *front->options.gateway : NULL, x, status, reason);
}

static void open_door(void *context) {
    struct door *door = context;
    uv_timer_init(loop_uv(door->loop), &door->sweep);
}

struct front *front_new(const struct front_options *options) {
    struct front *front = allocate_zeroed(sizeof *front + options->loop_count * sizeof(struct door));
    front->options = *options;
    front->open_doors = options->loop_count;
    for (size_t i = 0; i < options->loop_count; i++) {
        front->doors[i] = (struct door){front, options->loops[i]};
        loop_run_and_wait(options->loops[i], open_door, &front->doors[i]);
    }
    return front;
}

void front_drain(struct front *front) { front->draining = true; }

static void count_closed(uv_handle_t *timer) { CONTAINER_OF(timer, struct door, sweep)->front->open_doors--; }

static void close_door(void *context) {
    struct door *door = context;
    if (door->client) http_client_free(door->client);
    uv_close((uv_handle_t *)&door->sweep, count_closed);
}

void front_free(struct front *front) {
    for (size_t i = 0; i < front->options.loop_count; i++)
        loop_run_and_wait(front->doors[i].loop, close_door, &front->doors[i]);
    while (front->open_doors) uv_sleep(1);
    free(front);
}
