/* A node has two threads. One follows, takes over and runs the host, any of which may take long. The other
 * keeps the lease renewed or the route current meanwhile. */
#include "cluster/node.h"

#include <inttypes.h>
#include <pthread.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/follower.h"
#include "cluster/owner.h"
#include "cluster/probe.h"
#include "cluster/watch.h"

enum {
    POLL_MS = 100,
    COMPLAINT_MS = 10 * 1000,
    /* A handover waits this long for the requests under way, and then this long for NATS. */
    HANDOVER_REQUESTS_MS = 500,
    HANDOVER_NATS_MS = 1000,
};

struct node {
    const struct shard *shard;
    struct node_host *host;
    struct owner *owner;
    struct watch *watch;
    pthread_t runner, watcher;
    bool running, watching;

    struct follower follower; /* the runner's, as are the next two */
    int64_t complained_ms;
    bool rebuilt; /* since the last replay that succeeded */

    _Atomic bool stopping, freeing, serving;
    _Atomic size_t admitted;
    _Atomic uint64_t copied_end;
    _Atomic int64_t owned_since_ms;
};

/* Following, and deciding when to take over. */

static void complain_now_and_then(struct node *n, const char *doing, const struct error *error) {
    int64_t now_ms = system_steady_ms();
    if (n->complained_ms && now_ms - n->complained_ms < COMPLAINT_MS) return;
    n->complained_ms = now_ms;
    log_warning("Cannot %s: %s.", doing, error->message);
}

static bool is_lease_over(const struct node *n) {
    const struct follower *f = &n->follower;
    const struct lease *lease = &f->lease;
    if (f->sequence == 0 || lease->released || lease->run == n->shard->run) return true;
    int64_t lease_ms = lease->epoch ? lease->lease_ms : n->shard->lease_ms;
    int64_t silent_ms = system_steady_ms() - f->heard_ms;
    if (silent_ms >= lease_ms) return true;
    return lease->epoch && silent_ms >= lease_doubt_ms(lease_ms) &&
           (strcmp(lease->url, n->shard->url) == 0 || refuses_connections(lease->url, POLL_MS));
}

/* The journal that the cluster was founded with is not all in the stream yet. */
static bool is_seeding(const struct node *n) { return n->follower.end < n->shard->seed_end; }

static bool has_whole_journal(const struct node *n, struct error *error) {
    const struct follower *f = &n->follower;
    uint64_t end = copy_end(f->copy);
    if (is_seeding(n))
        return end == n->shard->seed_end ||
               refuse(error, &ERROR_UNAVAILABLE,
                      "the node that founded the cluster has not uploaded all its data");
    return (end == f->end && f->lease.end <= end) ||
           refuse(error, &ERROR_INTERNAL, "the stream lacks writes that it once acknowledged");
}

/* True once this node has the shard. False when it is stopping, or with *error set if it cannot go on. */
static bool follow_until_owner(struct node *n, struct error *error) {
    struct follower *f = &n->follower;
    struct error trouble;
    while (!n->stopping) {
        enum follow_result result = follower_step(f, &trouble);
        n->copied_end = f->end;
        if (result == FOLLOW_FATAL) return *error = trouble, false;
        if (result == FOLLOW_BEHIND) continue;
        if (result == FOLLOW_TROUBLE) complain_now_and_then(n, "follow the cluster's stream", &trouble);
        if (watch_sees_twin(n->watch))
            return refuse(error, &ERROR_INTERNAL,
                          "Another node runs with --advertise %s. Each needs a URL of its own.",
                          n->shard->url);
        if (result == FOLLOW_CAUGHT_UP && is_lease_over(n) && !n->stopping) {
            if (has_whole_journal(n, &trouble) && owner_claim(n->owner, f->sequence, f->end, &trouble))
                return true;
            complain_now_and_then(n, "take the shard over", &trouble);
        }
        uv_sleep(POLL_MS);
    }
    return false;
}

/* Owning. */

static bool upload_frame(void *node, struct slice frame, struct error *error) {
    struct node *n = node;
    struct replica *replica = owner_replica(n->owner);
    if (n->stopping) return refuse(error, &ERROR_UNAVAILABLE, "the node is stopping");
    return replica->commit(replica, frame, error);
}

static bool rebuild_copy(struct node *n, const struct error *cause, struct error *error) {
    log_warning("This node's copy is unfit, and is being rebuilt from the stream: %s", cause->message);
    struct journal_copy *copy = copy_open(n->follower.disk, 0, error);
    bool wiped = copy && copy_wipe(copy, error);
    if (copy) copy_close(copy);
    n->rebuilt = true;
    return wiped;
}

static void serve(struct node *n) {
    int64_t due_ms = 0;
    uint64_t stream_bytes = UINT64_MAX;
    n->owned_since_ms = system_wall_ms();
    n->serving = true;
    log_info("This node owns the shard, from epoch %" PRIu64 ".", owner_epoch(n->owner));
    for (; !n->stopping && owner_holds(n->owner); uv_sleep(POLL_MS / 2)) {
        owner_purge(n->owner, stream_bytes);
        if (system_steady_ms() < due_ms) continue;
        stream_bytes = watch_quorum(n->watch);
        due_ms = system_steady_ms() + lease_beat_ms(n->shard->lease_ms);
    }
}

static void hand_over(struct node *n) {
    n->host->end_children(n->host);
    n->serving = false;
    owner_hurry(n->owner, system_steady_ms() + HANDOVER_REQUESTS_MS + HANDOVER_NATS_MS);
    n->host->end_waits(n->host);
    for (int waited_ms = 0; n->admitted && waited_ms < HANDOVER_REQUESTS_MS; waited_ms++) uv_sleep(1);
    n->host->checkpoint(n->host);
}

static void step_down(struct node *n) {
    n->serving = false;
    n->host->end_waits(n->host);
    n->host->end_children(n->host);
}

/* From a claim to the end of the tenure. False if the node cannot go on. */
static bool own(struct node *n, struct error *error) {
    struct follower *f = &n->follower;
    struct node_host *host = n->host;
    struct error cause = {0};
    bool seeding = is_seeding(n);
    int64_t written_ms = seeding ? 0 : f->written_ms;
    if (seeding) log_info("Uploading this node's data to the cluster's stream.");
    bool uploaded = !seeding || copy_each_frame(f->copy, f->end, upload_frame, n, &cause);
    follower_close(f);

    int64_t stopped_ms_max = written_ms ? MAX(system_steady_ms() - written_ms, 1) : 0;
    bool replayed = uploaded && host->replay(host, owner_replica(n->owner), stopped_ms_max, &cause);
    bool started = replayed && host->start(host, &cause);
    if (started) serve(n);
    bool deposed = !owner_holds(n->owner);
    if (started) (deposed ? step_down : hand_over)(n);
    owner_release(n->owner);
    while (n->admitted) uv_sleep(1);
    host->close(host);

    if (replayed) n->rebuilt = false;
    if (started || deposed || n->stopping) return true;
    if (!replayed && !seeding && !n->rebuilt) return rebuild_copy(n, &cause, error);
    return *error = cause, false;
}

static void *run(void *node) {
    struct node *n = node;
    struct error error = {0};
    pthread_setname_np(pthread_self(), "node");
    while (follow_until_owner(n, &error) && own(n, &error)) error.kind = NULL;
    follower_close(&n->follower);
    if (error.kind) n->host->failed(n->host, &error);
    return NULL;
}

static void *keep_watch(void *node) {
    struct node *n = node;
    int64_t report_due_ms = 0;
    pthread_setname_np(pthread_self(), "lease");
    for (; !n->freeing; uv_sleep(POLL_MS)) {
        watch_take_reports(n->watch);
        if (owner_holds(n->owner)) {
            owner_renew(n->owner);
            continue;
        }
        watch_owner(n->watch);
        if (n->stopping || system_steady_ms() < report_due_ms) continue;
        watch_report(n->watch, n->copied_end);
        report_due_ms = system_steady_ms() + lease_beat_ms(n->shard->lease_ms);
    }
    return NULL;
}

struct node *node_new(const struct shard *shard, struct disk *disk, struct node_host *host) {
    struct node *n = NEW(struct node);
    *n = (struct node){shard, host, owner_new(shard), watch_new(shard), .follower = {shard, disk}};
    return n;
}

void node_start(struct node *n) {
    int failure =
        pthread_create(&n->runner, NULL, run, n) || pthread_create(&n->watcher, NULL, keep_watch, n);
    ASSERT(!failure);
    n->running = n->watching = true;
}

void node_stop(struct node *n) {
    n->stopping = true;
    if (n->running) pthread_join(n->runner, NULL);
    n->running = false;
}

void node_free(struct node *n) {
    node_stop(n);
    n->freeing = true;
    if (n->watching) pthread_join(n->watcher, NULL);
    watch_free(n->watch);
    owner_free(n->owner);
    free(n);
}

_Atomic size_t *node_admit(struct node *n) {
    if (!n->serving) return NULL;
    /* Counted first, so that whoever ends `serving` and then finds no count has missed nobody. */
    n->admitted++;
    if (n->serving && owner_is_sure(n->owner)) return &n->admitted;
    n->admitted--;
    return NULL;
}

struct route node_route(struct node *n) {
    if (!owner_holds(n->owner)) return watch_route(n->watch);
    return (struct route){owner_is_sure(n->owner) ? ROUTE_HERE : ROUTE_NO_QUORUM, owner_epoch(n->owner)};
}

bool node_is_ready(struct node *n) { return n->serving || node_route(n).kind == ROUTE_ELSEWHERE; }

void node_describe(struct node *n, struct arena *a, struct value *out) {
    struct value *shard = value_add(a, value_add(a, out, "Shards", VALUE_LIST), NULL, VALUE_OBJECT);
    value_add_int(a, shard, "Id", 0);
    value_add_text(a, shard, "Owner", slice_of(n->shard->url));
    value_add_int(a, shard, "Epoch", (int64_t)owner_epoch(n->owner));
    value_add_int(a, shard, "OwnedSinceMs", n->owned_since_ms);
    value_add_text(a, out, "Name", slice_of(n->shard->stream.name));
    watch_describe(n->watch, a, owner_end(n->owner), out);
}
