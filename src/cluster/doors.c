#include "cluster/doors.h"

#include "base/clock.h"
#include "cluster/voucher.h"
#include "http/limits.h"

enum {
    HOLD_MS = 2000,  /* for an owner to appear: long enough for a handover */
    GRACE_MS = 1000, /* for a former owner, or one that this node is leaving, to answer */
    SILENCE_S = 8,   /* for an owner's machine, which may reach NATS and yet not this one */
    HELD_SWEEP_MS = 20,
    FORWARDED_SWEEP_MS = 250,
    REPLY_BYTES_MAX = 128 * MIB,
};

#define FATE_UNKNOWN \
    "The shard's owner did not answer, so this request may or may not have taken effect. Try again."

struct door {
    struct doors *doors;
    struct loop *loop;
    struct http_client *client; /* from the first use */
    uv_timer_t sweep;           /* runs only while there are visits */
    struct list held, forwarded;
    struct list due; /* during a sweep, whose steps may end or begin other visits */
};

struct doors {
    struct node *node;
    _Atomic bool draining;
    /* Apart from that of the node's own deliveries, or two nodes could each wait for the other to read. */
    struct budget relayed;
    size_t count;
    _Atomic size_t open_count;
    struct door all[];
};

static const struct hmac_key *key_of(const struct visit *v) { return &node_home(v->door->doors->node)->key; }
static uint32_t shard_count(const struct visit *v) { return node_home(v->door->doors->node)->count; }
static struct route route_to(const struct visit *v, uint32_t shard) {
    return seat_route(node_seat(v->door->doors->node, shard));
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

void visit_cancel(struct visit *v) {
    if (v->transfer.in_progress) http_client_cancel(v->door->client, &v->transfer);
    move_to(v, NULL);
}

static void fail(struct visit *v, const char *reason) {
    visit_cancel(v);
    v->kind->fail(v, reason);
}

bool header_is_for_one_hop(struct slice name) {
    static const char *const NAMES[] = {"connection", "keep-alive", "transfer-encoding", "content-length",
                                        "expect",     "upgrade",    "x-sluice-receipt"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (slice_is(name, NAMES[i])) return true;
    return false;
}

static bool has_receipt(const struct visit *v, bool taken) {
    const struct http_transfer *t = &v->transfer;
    const struct http_exchange reply = {.headers = t->reply_headers, .header_count = t->reply_header_count};
    return t->outcome == HTTP_ANSWERED && secret_equal(http_header(&reply, RECEIPT_HEADER),
                                                       receipt_write(key_of(v), t->arena, v->voucher, taken));
}

static void on_answer(struct http_transfer *t) {
    struct visit *v = CONTAINER_OF(t, struct visit, transfer);
    if (has_receipt(v, true)) {
        move_to(v, NULL);
        v->kind->relay(v);
    } else if (t->outcome == HTTP_BROKEN) {
        fail(v, FATE_UNKNOWN);
    } else if (t->outcome == HTTP_ANSWERED && !has_receipt(v, false)) {
        fail(v, "The shard's owner is advertised at a URL where something else answers.");
    } else {
        /* Nothing was done with it, so it may go to the next owner. */
        if (t->outcome != HTTP_ANSWERED)
            v->trouble =
                arena_printf(t->arena, "The shard's owner cannot be reached: %s. Try again.", t->cause).ptr;
        move_to(v, &v->door->held);
    }
}

static struct slice body_of(struct visit *v, const struct http_exchange *x) {
    if (v->kind->body) return v->kind->body(v, &v->arena);
    if (x->body.len) return x->body;
    return http_header(x, S("content-length")).ptr ? S("") : NO_SLICE;
}

static void free_arena(void *arena) { arena_free(arena); }

/* There may be a hundred tries, each with a body of its own. */
static struct arena *begin_try(struct visit *v, struct arena *home) {
    if (!v->voucher.ptr) arena_defer(home, free_arena, &v->arena);
    arena_free(&v->arena);
    v->trouble = NULL;
    v->grace_until_ms = 0;
    return &v->arena;
}

static void forward(struct visit *v, const struct route *route) {
    struct door *door = v->door;
    const struct http_exchange *x = v->kind->request(v);
    struct arena *a = begin_try(v, x->arena);
    struct http_header *headers = ARENA_ARRAY(a, struct http_header, x->header_count + 1), *next = headers;
    v->voucher = voucher_write(key_of(v), a, x);
    *next++ = (struct http_header){VOUCHER_HEADER, v->voucher};
    for (size_t i = 0; i < x->header_count; i++)
        if (!header_is_for_one_hop(x->headers[i].name)) *next++ = x->headers[i];

    v->epoch = route->epoch;
    v->owner_url = arena_copy(a, slice_of(route->url)).ptr;
    v->transfer = (struct http_transfer){
        .arena = a,
        .method = arena_copy(a, x->method).ptr,
        .url = arena_printf(a, "%s%s%.*s%s%.*s", route->url, slice_starts_with(x->path, S("/")) ? "" : "/",
                            SLICE_ARG(x->path), x->query.len ? "?" : "", SLICE_ARG(x->query))
                   .ptr,
        .headers = headers,
        .header_count = (size_t)(next - headers),
        .body = body_of(v, x),
        .reply_bytes_max = REPLY_BYTES_MAX,
        .done = on_answer,
        .at_most_once = true,
        .silence_s = SILENCE_S,
        .reply_budget = x->delivery_budget ? &door->doors->relayed : NULL,
    };
    if (!door->client) door->client = http_client_new(door->loop);
    move_to(v, &door->forwarded);
    http_client_send(door->client, &v->transfer);
}

static const char *explain(const struct visit *v, const struct route *route) {
    switch (route->kind) {
    case ROUTE_HERE: return "The shard's new owner is still starting. Try again.";
    case ROUTE_NO_QUORUM:
        return "The cluster has no quorum of NATS servers that this node can reach. Try again.";
    case ROUTE_ELSEWHERE:
        if (v->trouble) return v->trouble;
        break;
    case ROUTE_NO_OWNER: break;
    }
    return "The shard has no owner at the moment. Try again.";
}

/* At random, to spread the work: first one that this node is about to serve, else one that another does. */
static uint32_t some_live_shard(const struct visit *v) {
    uint32_t count = shard_count(v), first, found = v->shard;
    random_bytes(&first, sizeof first);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t shard = (first % count + i) % count;
        enum route_kind kind = route_to(v, shard).kind;
        if (kind == ROUTE_HERE) return shard;
        if (kind == ROUTE_ELSEWHERE) found = shard;
    }
    return found;
}

static void try_to_place(struct visit *v) {
    move_to(v, NULL);
    if (v->kind->serve(v)) return;
    if (v->to_any_shard) v->shard = some_live_shard(v);
    struct route route = route_to(v, v->shard);
    if (system_steady_ms() >= v->held_until_ms || (v->from_node && route.kind != ROUTE_HERE))
        fail(v, explain(v, &route));
    else if (route.kind == ROUTE_ELSEWHERE)
        forward(v, &route);
    else
        move_to(v, &v->door->held);
}

static bool has_lost_its_owner(const struct visit *v) {
    struct route route = route_to(v, v->shard);
    if (v->epoch == route.epoch && !route.given_up) return false;
    /* The shard only served to choose a node, which goes on with the request as long as it has any. */
    for (uint32_t shard = 0; v->to_any_shard && shard < shard_count(v); shard++) {
        route = route_to(v, shard);
        if (route.kind == ROUTE_ELSEWHERE && strcmp(route.url, v->owner_url) == 0) return false;
    }
    return true;
}

static bool is_past_hope(struct visit *v, int64_t now_ms) {
    bool hopeless = has_lost_its_owner(v) || v->door->doors->draining;
    if (!hopeless || !v->grace_until_ms) v->grace_until_ms = hopeless ? now_ms + GRACE_MS : 0;
    return hopeless && now_ms >= v->grace_until_ms;
}

static void sweep(uv_timer_t *timer) {
    struct door *door = CONTAINER_OF(timer, struct door, sweep);
    int64_t now_ms = system_steady_ms();
    LIST_EACH(link, &door->forwarded) {
        struct visit *v = CONTAINER_OF(link, struct visit, link);
        http_client_resume(&v->transfer);
        if (is_past_hope(v, now_ms)) move_to(v, &door->due);
    }
    LIST_EACH(link, &door->held) move_to(CONTAINER_OF(link, struct visit, link), &door->due);
    while (door->due.first) {
        struct visit *v = CONTAINER_OF(door->due.first, struct visit, link);
        if (v->transfer.in_progress)
            fail(v, FATE_UNKNOWN);
        else
            try_to_place(v);
    }
}

void visit_begin(struct doors *doors, struct executor *executor, struct visit *v) {
    for (v->door = doors->all; loop_executor(v->door->loop) != executor;)
        ASSERT(++v->door < doors->all + doors->count);
    v->held_until_ms = system_steady_ms() + HOLD_MS;
    try_to_place(v);
}

static void open_door(void *context) {
    struct door *door = context;
    uv_timer_init(loop_uv(door->loop), &door->sweep);
}

struct doors *doors_new(struct node *node, struct loop *const *loops, size_t loop_count) {
    struct doors *doors = allocate_zeroed(sizeof *doors + loop_count * sizeof(struct door));
    doors->node = node;
    budget_init(&doors->relayed, HTTP_DELIVERING_BYTES_MAX);
    doors->open_count = doors->count = loop_count;
    for (size_t i = 0; i < loop_count; i++) {
        doors->all[i] = (struct door){doors, loops[i]};
        loop_run_and_wait(loops[i], open_door, &doors->all[i]);
    }
    return doors;
}

void doors_drain(struct doors *doors) { doors->draining = true; }

static void count_closed(uv_handle_t *timer) { CONTAINER_OF(timer, struct door, sweep)->doors->open_count--; }

static void close_door(void *context) {
    struct door *door = context;
    if (door->client) http_client_free(door->client);
    uv_close((uv_handle_t *)&door->sweep, count_closed);
}

void doors_free(struct doors *doors) {
    for (size_t i = 0; i < doors->count; i++)
        loop_run_and_wait(doors->all[i].loop, close_door, &doors->all[i]);
    while (doors->open_count) uv_sleep(1);
    free(doors);
}
