/* A seat has two threads. One follows, takes over and runs the host, any of which may take long. The other
 * keeps the lease renewed or the route current meanwhile. */
#include "cluster/seat.h"

#include <inttypes.h>
#include <pthread.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/threads.h"

enum {
    POLL_MS = 100,
    /* A handover waits this long for the requests under way, and then this long for NATS. */
    HANDOVER_REQUESTS_MS = 500,
    HANDOVER_NATS_MS = 1000,
};

struct seat {
    const struct shard *shard;
    struct seat_host *host;
    struct owner *owner;
    struct watch *watch;
    pthread_t runner, watcher;
    bool running, watching;

    struct standby standby; /* the runner's, as is the next */
    bool rebuilt;           /* since the last replay that succeeded */

    _Atomic bool freeing, serving;
    _Atomic bool settled, told_to_survey;
    _Atomic uint64_t successor;
    _Atomic size_t admitted;
};

static bool upload_frame(void *seat, struct slice frame, struct error *error) {
    struct seat *s = seat;
    struct replica *replica = owner_replica(s->owner);
    if (s->standby.leaving) return refuse(error, &ERROR_UNAVAILABLE, "the node is stopping");
    return replica->commit(replica, frame, error);
}

static bool rebuild_copy(struct seat *s, const struct error *cause, struct error *error) {
    log_warning("This node's copy of shard %u is unfit, and is being rebuilt from the stream: %s",
                s->shard->stream.shard, cause->message);
    s->rebuilt = true;
    return standby_wipe_copy(&s->standby, error);
}

static void serve(struct seat *s) {
    int64_t due_ms = 0;
    uint64_t stream_bytes = UINT64_MAX;
    s->serving = true;
    log_info("This node owns shard %u, from epoch %" PRIu64 ".", s->shard->stream.shard,
             owner_epoch(s->owner));
    for (; !s->standby.leaving && !s->successor && owner_holds(s->owner); uv_sleep(POLL_MS / 2)) {
        owner_purge(s->owner, stream_bytes);
        if (system_steady_ms() < due_ms) continue;
        stream_bytes = watch_quorum(s->watch);
        watch_prefer_leader(s->watch);
        due_ms = system_steady_ms() + lease_beat_ms(s->shard->lease_ms);
    }
}

static void hand_over(struct seat *s) {
    s->host->end_children(s->host);
    s->serving = false;
    owner_hurry(s->owner, system_steady_ms() + HANDOVER_REQUESTS_MS + HANDOVER_NATS_MS);
    s->host->end_waits(s->host);
    for (int waited_ms = 0; s->admitted && waited_ms < HANDOVER_REQUESTS_MS; waited_ms++) uv_sleep(1);
    s->host->checkpoint(s->host);
}

static void step_down(struct seat *s) {
    s->serving = false;
    s->host->end_waits(s->host);
    s->host->end_children(s->host);
}

/* From a claim to the end of the tenure. False if the node cannot go on. */
static bool own(struct seat *s, struct error *error) {
    struct follower *f = &s->standby.follower;
    struct seat_host *host = s->host;
    struct error cause = {0};
    bool seeding = standby_is_seeding(&s->standby);
    int64_t written_ms = seeding ? 0 : f->written_ms;
    if (seeding) log_info("Uploading this node's data to the stream of shard %u.", s->shard->stream.shard);
    bool uploaded = !seeding || copy_each_frame(f->copy, f->end, upload_frame, s, &cause);
    follower_close(f);
    s->standby.caught_up = false;
    s->successor = 0;

    int64_t stopped_ms_max = written_ms ? MAX(system_steady_ms() - written_ms, 1) : 0;
    bool replayed = uploaded && host->replay(host, owner_replica(s->owner), stopped_ms_max, &cause);
    bool started = replayed && host->start(host, &cause);
    if (started) serve(s);
    bool deposed = !owner_holds(s->owner);
    if (started) (deposed ? step_down : hand_over)(s);
    s->standby.copied_end = owner_end(s->owner);
    owner_release(s->owner, s->successor);
    while (s->admitted) uv_sleep(1);
    host->close(host);

    if (replayed) s->rebuilt = false;
    if (started || deposed || s->standby.leaving) return true;
    if (!replayed && !seeding && !s->rebuilt) return rebuild_copy(s, &cause, error);
    return *error = cause, false;
}

static void *run(void *seat) {
    struct seat *s = seat;
    struct error error = {0};
    pthread_setname_np(pthread_self(), "seat");
    while (standby_await_claim(&s->standby, &error) && own(s, &error)) error.kind = NULL;
    follower_close(&s->standby.follower);
    if (error.kind) s->host->failed(s->host, &error);
    return NULL;
}

static void *keep_watch(void *seat) {
    struct seat *s = seat;
    int64_t due_ms = 0;
    pthread_setname_np(pthread_self(), "lease");
    for (; !s->freeing; uv_sleep(POLL_MS)) {
        if (owner_holds(s->owner)) {
            owner_renew(s->owner);
            continue;
        }
        bool is_due = system_steady_ms() >= due_ms;
        if (is_due) due_ms = system_steady_ms() + lease_beat_ms(s->shard->lease_ms);
        if (is_due || !s->settled) watch_owner(s->watch);
        if (is_due && s->told_to_survey && watch_route(s->watch).kind != ROUTE_NO_QUORUM)
            watch_quorum(s->watch);
    }
    return NULL;
}

struct seat *seat_new(const struct shard *shard, struct seat_host *host) {
    struct seat *s = NEW(struct seat);
    *s = (struct seat){shard, host, owner_new(shard), watch_new(shard)};
    s->standby = (struct standby){shard, s->owner, s->watch, {shard, host->disk}, .told_to_follow = true};
    return s;
}

void seat_start(struct seat *s) {
    s->runner = thread_start(run, s);
    s->watcher = thread_start(keep_watch, s);
    s->running = s->watching = true;
}

void seat_leave(struct seat *s) { s->standby.leaving = true; }

void seat_await_leaving(struct seat *s) {
    if (s->running) pthread_join(s->runner, NULL);
    s->running = false;
}

void seat_free(struct seat *s) {
    s->freeing = true;
    if (s->watching) pthread_join(s->watcher, NULL);
    watch_free(s->watch);
    owner_free(s->owner);
    free(s);
}

void seat_give_orders(struct seat *s, struct seat_orders orders) {
    s->standby.told_to_follow = orders.follow;
    s->settled = orders.is_settled;
    s->told_to_survey = orders.survey;
}

void seat_yield(struct seat *s, uint64_t successor) { s->successor = successor; }

struct seat_state seat_state(struct seat *s) {
    bool owns = owner_holds(s->owner);
    return (struct seat_state){owns, s->serving, owns && s->successor, s->standby.caught_up,
                               owns ? owner_end(s->owner) : s->standby.copied_end};
}

_Atomic size_t *seat_admit(struct seat *s) {
    if (!s->serving) return NULL;
    /* Counted first, so that whoever ends `serving` and then finds no count has missed nobody. */
    s->admitted++;
    if (s->serving && owner_is_sure(s->owner)) return &s->admitted;
    s->admitted--;
    return NULL;
}

struct route seat_route(struct seat *s) {
    if (!owner_holds(s->owner)) return watch_route(s->watch);
    return (struct route){owner_is_sure(s->owner) ? ROUTE_HERE : ROUTE_NO_QUORUM, owner_epoch(s->owner),
                          .since_wall_ms = owner_since_wall_ms(s->owner)};
}

void seat_describe(struct seat *s, struct arena *a, struct value *out) {
    struct route route = seat_route(s);
    value_add_int(a, out, "Id", s->shard->stream.shard);
    value_add_int(a, out, "Epoch", (int64_t)route.epoch);
    if (route.kind == ROUTE_HERE || route.kind == ROUTE_ELSEWHERE) {
        value_add_text(a, out, "Owner",
                       arena_copy(a, slice_of(route.kind == ROUTE_HERE ? s->shard->url : route.url)));
        value_add_int(a, out, "OwnedSinceMs", route.since_wall_ms);
    }
    watch_describe(s->watch, a, out);
}
