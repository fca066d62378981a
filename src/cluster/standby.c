#include "cluster/standby.h"

#include <uv.h>

#include "base/clock.h"
#include "base/log.h"
#include "cluster/probe.h"

enum {
    POLL_MS = 100,
    COMPLAINT_MS = 10 * 1000,
    KEEP_UNUSED_COPY_MS = 10 * 60 * 1000, /* the node that was chosen instead may only be restarting */
};

static void complain_now_and_then(struct standby *s, const char *doing, const struct error *error) {
    int64_t now_ms = system_steady_ms();
    if (s->complained_ms && now_ms - s->complained_ms < COMPLAINT_MS) return;
    s->complained_ms = now_ms;
    log_warning("Cannot %s shard %u: %s.", doing, s->shard->stream.shard, error->message);
}

static bool is_lease_over(const struct standby *s) {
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

bool standby_is_seeding(const struct standby *s) { return s->follower.end < s->shard->seed_end; }

static bool has_whole_journal(const struct standby *s, struct error *error) {
    const struct follower *f = &s->follower;
    uint64_t end = copy_end(f->copy);
    if (standby_is_seeding(s))
        return end == s->shard->seed_end ||
               refuse(error, &ERROR_UNAVAILABLE,
                      "the node that founded the cluster has not uploaded all its data");
    return (end == f->end && f->lease.end <= end) ||
           refuse(error, &ERROR_INTERNAL, "the stream lacks writes that it once acknowledged");
}

bool standby_wipe_copy(struct standby *s, struct error *error) {
    struct journal_copy *copy = copy_open(s->follower.disk, 0, error);
    bool wiped = copy && copy_wipe(copy, error);
    if (copy) copy_close(copy);
    return wiped;
}

/* A plan may change between asking for a shard and being handed it. And if its standbys have not taken a
 * shard over either, every node tries. */
static bool is_needed(struct standby *s) {
    struct route route = watch_route(s->watch);
    return s->told_to_follow || route.offered || route.given_up;
}

static void rest_until_needed(struct standby *s) {
    struct error harmless;
    int64_t wipe_at_ms = system_steady_ms() + KEEP_UNUSED_COPY_MS;
    follower_close(&s->follower);
    s->copied_end = NO_COPY;
    s->caught_up = false;
    for (; !s->leaving && !is_needed(s); uv_sleep(POLL_MS)) {
        if (system_steady_ms() < wipe_at_ms) continue;
        standby_wipe_copy(s, &harmless);
        wipe_at_ms = INT64_MAX;
    }
}

bool standby_await_claim(struct standby *s, struct error *error) {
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
