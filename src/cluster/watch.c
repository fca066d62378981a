#include "cluster/watch.h"

#include <pthread.h>

#include "base/clock.h"

enum { SURVEY_MS = 30 * 1000 };

struct watch {
    const struct shard *shard;
    struct arena leader_arena;
    struct slice leader_name, leader_id;
    int64_t surveyed_ms;

    pthread_mutex_t mutex; /* of all below */
    struct lease lease;
    uint64_t lease_sequence;
    int64_t renewed_ms; /* when that lease was first seen */
    bool has_quorum;
    _Atomic int twin_renewals;
    struct arena quorum_arena;
    struct value *quorum;
};

struct watch *watch_new(const struct shard *shard) {
    struct watch *w = NEW(struct watch);
    w->shard = shard;
    w->has_quorum = true;
    pthread_mutex_init(&w->mutex, NULL);
    return w;
}

void watch_free(struct watch *w) {
    arena_free(&w->quorum_arena);
    arena_free(&w->leader_arena);
    pthread_mutex_destroy(&w->mutex);
    free(w);
}

void watch_owner(struct watch *w) {
    struct arena a = {0};
    struct stream_entry entry;
    struct lease lease;
    struct error shown_by_route;
    bool answered = stream_last_of(&w->shard->stream, &a, STREAM_LEASES, &entry, &shown_by_route);
    pthread_mutex_lock(&w->mutex);
    w->has_quorum = answered;
    if (answered && entry.sequence > w->lease_sequence && lease_decode(w->shard, entry.bytes, &lease)) {
        bool is_twins = lease.run != w->shard->run && strcmp(lease.url, w->shard->url) == 0;
        w->twin_renewals = is_twins ? w->twin_renewals + 1 : 0;
        w->lease = lease;
        w->lease_sequence = entry.sequence;
        w->renewed_ms = system_steady_ms();
    }
    pthread_mutex_unlock(&w->mutex);
    arena_free(&a);
}

/* The first is from this node's last run, and so may be a second that was still on its way. */
bool watch_sees_twin(struct watch *w) { return w->twin_renewals > 2; }

struct route watch_route(struct watch *w) {
    pthread_mutex_lock(&w->mutex);
    const struct lease *lease = &w->lease;
    int64_t silent_ms = system_steady_ms() - w->renewed_ms;
    bool is_another = lease->epoch && strcmp(lease->url, w->shard->url) != 0;
    struct route route = {w->has_quorum ? ROUTE_NO_OWNER : ROUTE_NO_QUORUM, lease->epoch,
                          .since_wall_ms = lease->since_wall_ms,
                          .given_up = silent_ms > lease_give_up_ms(lease->lease_ms),
                          .offered = lease->released && lease->successor == w->shard->run};
    if (is_another && !lease->released && silent_ms < lease_doubt_ms(lease->lease_ms))
        route.kind = ROUTE_ELSEWHERE;
    memcpy(route.url, lease->url, sizeof route.url);
    pthread_mutex_unlock(&w->mutex);
    return route;
}

/* An append that goes straight to the leader is copied once less. */
static void move_to_leader(struct watch *w, struct slice name) {
    struct nats *nats = w->shard->stream.nats;
    int64_t now_ms = system_steady_ms();
    if (slice_equal(name, w->leader_name) &&
        (nats_prefer(nats, w->leader_id) || now_ms - w->surveyed_ms < SURVEY_MS))
        return;
    w->surveyed_ms = now_ms;
    arena_free(&w->leader_arena);
    w->leader_name = arena_copy(&w->leader_arena, name);
    w->leader_id = NO_SLICE;
    VALUE_EACH(answer, nats_survey(nats, &w->leader_arena, &WHO_IS_THERE, 1)) {
        const struct value *server = value_get(answer, "server");
        if (slice_equal(value_text(server, "name"), name)) w->leader_id = value_text(server, "id");
    }
    nats_prefer(nats, w->leader_id);
}

void watch_prefer_leader(struct watch *w) {
    struct arena a = {0};
    pthread_mutex_lock(&w->mutex);
    struct slice name = arena_copy(&a, value_text(w->quorum, "Leader"));
    pthread_mutex_unlock(&w->mutex);
    if (name.len) move_to_leader(w, name);
    arena_free(&a);
}

/* NATS itself takes minutes to say so. A silence of 0 means that this leader has never heard from it. */
static bool is_offline(const struct value *replica) {
    const int64_t limit_ns = INT64_C(5) * 1000 * 1000 * 1000, silence_ns = value_int(replica, "active", 0);
    return value_bool(replica, "offline", false) || silence_ns > limit_ns ||
           (replica && silence_ns == 0 && !value_bool(replica, "current", false));
}

static void add_server(struct arena *a, struct value *servers, struct slice name,
                       const struct value *replica) {
    struct value *server = value_add(a, servers, NULL, VALUE_OBJECT);
    value_add_text(a, server, "Name", arena_copy(a, name));
    value_add_bool(a, server, "Current", !replica || value_bool(replica, "current", false));
    value_add_bool(a, server, "Offline", is_offline(replica));
    value_add_int(a, server, "Lag", value_int(replica, "lag", 0));
}

static struct value *describe_quorum(struct arena *a, const struct value *group) {
    struct value *quorum = value_new(a, VALUE_OBJECT), *servers = value_add(a, quorum, "Servers", VALUE_LIST);
    struct slice leader = arena_copy(a, value_text(group, "leader"));
    bool healthy = true;
    add_server(a, servers, leader, NULL);
    VALUE_EACH(replica, value_get(group, "replicas")) {
        add_server(a, servers, value_text(replica, "name"), replica);
        healthy &= !is_offline(replica);
    }
    value_add_text(a, quorum, "Leader", leader);
    value_add_bool(a, quorum, "Healthy", healthy);
    return quorum;
}

uint64_t watch_quorum(struct watch *w) {
    struct arena a = {0};
    struct error shown_by_route;
    const struct value *info = stream_describe(&w->shard->stream, &a, &shown_by_route);
    const struct value *group = value_get(info, "cluster");
    if (value_text(group, "leader").len) {
        pthread_mutex_lock(&w->mutex);
        arena_free(&w->quorum_arena);
        w->quorum = describe_quorum(&w->quorum_arena, group);
        pthread_mutex_unlock(&w->mutex);
    }
    uint64_t bytes = (uint64_t)value_int(value_get(info, "state"), "bytes", -1);
    arena_free(&a);
    return bytes;
}

void watch_describe(struct watch *w, struct arena *a, struct value *out) {
    pthread_mutex_lock(&w->mutex);
    if (w->quorum) value_append(out, S("Quorum"), value_copy(a, w->quorum));
    pthread_mutex_unlock(&w->mutex);
}
