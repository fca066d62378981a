/* A seat has two threads. One follows, takes over and runs the host, any of which may take long. The other
 * keeps the lease renewed or the route current meanwhile. */
#include "cluster/seat.h"

#include <inttypes.h>
#include <pthread.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/threads.h"
#include "cluster/follower.h"
#include "cluster/owner.h"
#include "cluster/probe.h"

enum {
    POLL_MS = 100,
    COMPLAINT_MS = 10 * 1000,
    KEEP_UNUSED_COPY_MS = 10 * 60 * 1000, /* the node that was chosen instead may only be restarting */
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

    struct follower follower; /* the runner's, as are the next two */
    int64_t complained_ms;
    bool rebuilt; /* since the last replay that succeeded */

    _Atomic bool leaving, freeing, serving, caught_up;
    _Atomic bool told_to_follow, settled, told_to_survey;
    _Atomic uint64_t successor;
    _Atomic size_t admitted;
    _Atomic uint64_t copied_end;
};

/* Following, and deciding when to take over. */

static void complain_now_and_then(struct seat *s, const char *doing, const struct error *error) {
    int64_t now_ms = system_steady_ms();
    if (s->complained_ms && now_ms - s->complained_ms < COMPLAINT_MS) return;
    s->complained_ms = now_ms;
    log_warning("Cannot %s shard %u: %s.", doing, s->shard->stream.shard, error->message);
}

static bool is_lease_over(const struct seat *s) {
    const struct follower *f = &s->follower;
    const struct lease *lease = &f->lease;
    int64_t lease_ms = lease->epoch ? lease->lease_ms : s->shard->lease_ms;
    int64_t silent_ms = system_steady_ms() - f->heard_ms;
    if (lease->released)
        return !lease->successor || lease->successor == s->shard->run ||
               silent_ms >= lease_doubt_ms(lease_ms);
    if (f->sequence == 0 || lease->run == s->shard->run || silent_ms >= lease_ms) return true;
    return lease->epoch && silent_ms >= lease_doubt_ms(lease_ms) &&
           (strcmp(lease->url, s->shard->url) == 0 || refuses_connections(lease->url, POLL_MS));
}

/* The journal that the cluster was founded with is not all in the stream yet. */
static bool is_seeding(const struct seat *s) { return s->follower.end < s->shard->seed_end; }

static bool has_whole_journal(const struct seat *s, struct error *error) {
    const struct follower *f = &s->follower;
    uint64_t end = copy_end(f->copy);
    if (is_seeding(s))
        return end == s->shard->seed_end ||
               refuse(error, &ERROR_UNAVAILABLE,
                      "the node that founded the cluster has not uploaded all its data");
    return (end == f->end && f->lease.end <= end) ||
           refuse(error, &ERROR_INTERNAL, "the stream lacks writes that it once acknowledged");
}

static bool wipe_copy(struct seat *s, struct error *error) {
    struct journal_copy *copy = copy_open(s->follower.disk, 0, error);
    bool wiped = copy && copy_wipe(copy, error);
    if (copy) copy_close(copy);
    return wiped;
}

/* A plan may change between asking for a shard and being handed it. And if its standbys have not taken a
 * shard over either, every node tries. */
static bool is_needed(struct seat *s) {
    struct route route = watch_route(s->watch);
    return s->told_to_follow || route.offered || route.given_up;
}

static void rest_until_needed(struct seat *s) {
    struct error harmless;
    int64_t wipe_at_ms = system_steady_ms() + KEEP_UNUSED_COPY_MS;
    follower_close(&s->follower);
    s->copied_end = NO_COPY;
    s->caught_up = false;
    for (; !s->leaving && !is_needed(s); uv_sleep(POLL_MS)) {
        if (system_steady_ms() < wipe_at_ms) continue;
        wipe_copy(s, &harmless);
        wipe_at_ms = INT64_MAX;
    }
}

/* True once this node has the shard. False when it is stopping, or with *error set if it cannot go on. */
static bool follow_until_owner(struct seat *s, struct error *error) {
    struct follower *f = &s->follower;
    struct error trouble;
    while (!s->leaving) {
        if (!is_needed(s)) {
            rest_until_needed(s);
            continue;
        }
        enum follow_result result = follower_step(f, &trouble);
        s->copied_end = f->end;
        s->caught_up = result == FOLLOW_CAUGHT_UP;
        if (result == FOLLOW_FATAL) return *error = trouble, false;
        if (result == FOLLOW_BEHIND) continue;
        if (result == FOLLOW_TROUBLE) complain_now_and_then(s, "follow", &trouble);
        if (watch_sees_twin(s->watch))
            return refuse(error, &ERROR_INTERNAL,
                          "Another node runs with --advertise %s. Each needs a URL of its own.",
                          s->shard->url);
        if (result == FOLLOW_CAUGHT_UP && is_lease_over(s) && !s->leaving) {
            if (has_whole_journal(s, &trouble) && owner_claim(s->owner, f->sequence, f->end, &trouble))
                return true;
            complain_now_and_then(s, "take over", &trouble);
        }
        uv_sleep(POLL_MS);
    }
    return false;
}

/* Owning. */

static bool upload_frame(void *seat, struct slice frame, struct error *error) {
    struct seat *s = seat;
    struct replica *replica = owner_replica(s->owner);
    if (s->leaving) return refuse(error, &ERROR_UNAVAILABLE, "the node is stopping");
    return replica->commit(replica, frame, error);
}

static bool rebuild_copy(struct seat *s, const struct error *cause, struct error *error) {
    log_warning("This node's copy of shard %u is unfit, and is being rebuilt from the stream: %s",
                s->shard->stream.shard, cause->message);
    s->rebuilt = true;
    return wipe_copy(s, error);
}

static void serve(struct seat *s) {
    int64_t due_ms = 0;
    uint64_t stream_bytes = UINT64_MAX;
    s->serving = true;
    log_info("This node owns shard %u, from epoch %" PRIu64 ".", s->shard->stream.shard,
             owner_epoch(s->owner));
    for (; !s->leaving && !s->successor && owner_holds(s->owner); uv_sleep(POLL_MS / 2)) {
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
    struct follower *f = &s->follower;
    struct seat_host *host = s->host;
    struct error cause = {0};
    bool seeding = is_seeding(s);
    int64_t written_ms = seeding ? 0 : f->written_ms;
    if (seeding) log_info("Uploading this node's data to the stream of shard %u.", s->shard->stream.shard);
    bool uploaded = !seeding || copy_each_frame(f->copy, f->end, upload_frame, s, &cause);
    follower_close(f);
    s->caught_up = false;
    s->successor = 0;

    int64_t stopped_ms_max = written_ms ? MAX(system_steady_ms() - written_ms, 1) : 0;
    bool replayed = uploaded && host->replay(host, owner_replica(s->owner), stopped_ms_max, &cause);
    bool started = replayed && host->start(host, &cause);
    if (started) serve(s);
    bool deposed = !owner_holds(s->owner);
    if (started) (deposed ? step_down : hand_over)(s);
    s->copied_end = owner_end(s->owner);
    owner_release(s->owner, s->successor);
    while (s->admitted) uv_sleep(1);
    host->close(host);

    if (replayed) s->rebuilt = false;
    if (started || deposed || s->leaving) return true;
    if (!replayed && !seeding && !s->rebuilt) return rebuild_copy(s, &cause, error);
    return *error = cause, false;
}

static void *run(void *seat) {
    struct seat *s = seat;
    struct error error = {0};
    pthread_setname_np(pthread_self(), "seat");
    while (follow_until_owner(s, &error) && own(s, &error)) error.kind = NULL;
    follower_close(&s->follower);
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
    *s = (struct seat){shard,
                       host,
                       owner_new(shard),
                       watch_new(shard),
                       .follower = {shard, host->disk},
                       .told_to_follow = true};
    return s;
}

void seat_start(struct seat *s) {
    s->runner = thread_start(run, s);
    s->watcher = thread_start(keep_watch, s);
    s->running = s->watching = true;
}

void seat_leave(struct seat *s) { s->leaving = true; }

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
    s->told_to_follow = orders.follow;
    s->settled = orders.is_settled;
    s->told_to_survey = orders.survey;
}

void seat_yield(struct seat *s, uint64_t successor) { s->successor = successor; }

struct seat_state seat_state(struct seat *s) {
    bool owns = owner_holds(s->owner);
    return (struct seat_state){owns, s->serving, owns && s->successor, s->caught_up,
                               owns ? owner_end(s->owner) : s->copied_end};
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
