#include "cluster/node.h"

#include <pthread.h>
#include <uv.h>

#include "base/clock.h"
#include "base/threads.h"
#include "broker/shards.h"
#include "cluster/roster.h"

enum { PLAN_MS = 100, FORGET_MS = 60 * 60 * 1000 };

struct node {
    const struct shard *shards;
    uint32_t count;
    struct seat_host *const *hosts;
    struct seat *seats[SHARDS_MAX];
    struct roster *roster;
    pthread_t planner;
    bool planning;
    uint32_t wish; /* the planner's */
    _Atomic bool leaving, freeing;
};

/* Returns whether a shard is on its way in or out, so that no other should go yet. */
static bool describe_self(const struct node *n, struct member *self) {
    bool is_busy = false;
    *self = (struct member){.run = n->shards->run, .asks_for = NO_SHARD, .is_leaving = n->leaving};
    memcpy(self->url, n->shards->url, strlen(n->shards->url));
    for (uint32_t shard = 0; shard < n->count; shard++) {
        struct seat_state state = seat_state(n->seats[shard]);
        self->ends[shard] = state.end;
        if (state.owns) self->owned |= shard_bit(shard);
        if (shard == n->wish && state.is_caught_up && !state.owns) self->asks_for = shard;
        is_busy |= state.is_yielding || state.owns != state.serves;
    }
    return is_busy;
}

static bool is_settled(struct seat *seat, uint32_t shard, const struct member *members, size_t count) {
    struct route route = seat_route(seat);
    for (const struct member *m = members; route.kind == ROUTE_ELSEWHERE && m < members + count; m++)
        if (strcmp(m->url, route.url) == 0) return m->owned & shard_bit(shard) && !m->is_leaving;
    return false;
}

static void plan_once(struct node *n) {
    struct member self;
    bool is_busy = describe_self(n, &self);
    roster_exchange(n->roster, &self);

    struct arena a = {0};
    size_t count;
    const struct member *alive = roster_list(n->roster, &a, lease_doubt_ms(n->shards->lease_ms), &count);
    struct plan plan = placement_plan(alive, count, n->count);
    n->wish = plan.wish;
    for (uint32_t shard = 0; shard < n->count; shard++)
        seat_give_orders(n->seats[shard],
                         (struct seat_orders){plan.follow & shard_bit(shard),
                                              is_settled(n->seats[shard], shard, alive, count),
                                              self.owned & shard_bit(HOME_SHARD)});
    if (plan.yield != NO_SHARD && !is_busy) seat_yield(n->seats[plan.yield], plan.successor);
    arena_free(&a);
}

static void *keep_planning(void *node) {
    struct node *n = node;
    pthread_setname_np(pthread_self(), "placement");
    for (; !n->freeing; uv_sleep(PLAN_MS)) plan_once(n);
    return NULL;
}

struct node *node_new(const struct shard *shards, struct seat_host *const *hosts) {
    struct node *n = NEW(struct node);
    *n = (struct node){shards, shards->count, hosts, .roster = roster_new(shards), .wish = NO_SHARD};
    for (uint32_t shard = 0; shard < n->count; shard++)
        n->seats[shard] = seat_new(&shards[shard], hosts[shard]);
    return n;
}

void node_start(struct node *n) {
    for (uint32_t shard = 0; shard < n->count; shard++) seat_start(n->seats[shard]);
    n->planner = thread_start(keep_planning, n);
    n->planning = true;
}

void node_stop(struct node *n) {
    n->leaving = true;
    for (uint32_t shard = 0; shard < n->count; shard++) seat_leave(n->seats[shard]);
    for (uint32_t shard = 0; shard < n->count; shard++) seat_await_leaving(n->seats[shard]);
}

void node_free(struct node *n) {
    node_stop(n);
    n->freeing = true;
    if (n->planning) pthread_join(n->planner, NULL);
    for (uint32_t shard = 0; shard < n->count; shard++) seat_free(n->seats[shard]);
    roster_free(n->roster);
    free(n);
}

const struct shard *node_home(const struct node *n) { return n->shards; }
struct seat *node_seat(const struct node *n, uint32_t shard) {
    return n->seats[shard];
}
struct seat_host *node_host(const struct node *n, uint32_t shard) {
    return n->hosts[shard];
}

bool node_is_ready(const struct node *n) {
    for (uint32_t shard = 0; shard < n->count; shard++)
        if (!seat_state(n->seats[shard]).serves && seat_route(n->seats[shard]).kind != ROUTE_ELSEWHERE)
            return false;
    return true;
}

static void describe_standbys(struct arena *a, uint32_t shard, const struct member *members, size_t count,
                              struct value *list) {
    uint64_t end = 0;
    for (const struct member *m = members; m < members + count; m++)
        if (m->ends[shard] != NO_COPY) end = MAX(end, m->ends[shard]);
    for (const struct member *m = members; m < members + count; m++) {
        if (m->ends[shard] == NO_COPY || m->owned & shard_bit(shard) || m->is_leaving) continue;
        struct value *standby = value_add(a, list, NULL, VALUE_OBJECT);
        value_add_text(a, standby, "Url", slice_of(m->url));
        value_add_int(a, standby, "LagBytes", (int64_t)(end - m->ends[shard]));
    }
}

void node_describe(struct node *n, struct arena *a, struct value *out) {
    value_add_text(a, out, "Name", slice_of(n->shards->stream.name));
    struct value *shards = value_add(a, out, "Shards", VALUE_LIST),
                 *nodes = value_add(a, out, "Nodes", VALUE_LIST);
    size_t count;
    struct member *members = roster_list(n->roster, a, lease_doubt_ms(n->shards->lease_ms), &count);
    for (uint32_t shard = 0; shard < n->count; shard++) {
        struct value *described = value_add(a, shards, NULL, VALUE_OBJECT);
        seat_describe(n->seats[shard], a, described);
        members->ends[shard] = seat_state(n->seats[shard]).end; /* as it is now, not as last reported */
        describe_standbys(a, shard, members, count, value_add(a, described, "Standbys", VALUE_LIST));
    }
    members = roster_list(n->roster, a, FORGET_MS, &count);
    for (const struct member *m = members; m < members + count; m++) {
        struct value *node = value_add(a, nodes, NULL, VALUE_OBJECT),
                     *owned = value_add(a, node, "Shards", VALUE_LIST);
        value_add_text(a, node, "Url", slice_of(m->url));
        value_add_int(a, node, "LastSeenMsAgo", members->heard_ms - m->heard_ms);
        VALUE_EACH(shard, shards) {
            if (slice_is(value_text(shard, "Owner"), m->url))
                value_add_int(a, owned, NULL, value_int(shard, "Id", 0));
        }
    }
}
