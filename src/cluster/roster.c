/* A report is, under the cluster's signature: run and owned (8 bytes each), asks_for and is_leaving (1 each),
 * an end (8) for each shard, and the URL. */
#include "cluster/roster.h"

#include <pthread.h>

#include "base/bytes.h"
#include "base/clock.h"

#define PURPOSE S("report")

struct roster {
    const struct shard *home;
    char subject[STREAM_NAME_MAX + sizeof ".nodes"];
    int64_t reported_ms;

    pthread_mutex_t mutex; /* of all below */
    struct member self, *others;
    size_t count;
};

struct roster *roster_new(const struct shard *home) {
    struct roster *r = NEW(struct roster);
    r->home = home;
    put_bytes(put_bytes(r->subject, slice_of(home->stream.name)), S(".nodes"));
    pthread_mutex_init(&r->mutex, NULL);
    r->others = allocate(NODES_MAX * sizeof *r->others);
    return r;
}

void roster_free(struct roster *r) {
    pthread_mutex_destroy(&r->mutex);
    free(r->others);
    free(r);
}

static void report(const struct roster *r, const struct member *m) {
    char bytes[sizeof *m], *at = put_uint(put_uint(bytes, m->run, 8), m->owned, 8);
    at = put_uint(put_uint(at, m->asks_for, 1), m->is_leaving, 1);
    for (uint32_t shard = 0; shard < r->home->count; shard++) at = put_uint(at, m->ends[shard], 8);
    at = put_bytes(at, slice_of(m->url));
    struct arena a = {0};
    nats_announce(r->home->stream.nats, r->subject,
                  cluster_sign(r->home, &a, PURPOSE, slice_at(bytes, (size_t)(at - bytes))));
    arena_free(&a);
}

static bool read_report(const struct roster *r, struct slice bytes, struct member *m) {
    struct reader reader = {cluster_verify(r->home, PURPOSE, bytes)};
    *m = (struct member){.heard_ms = system_steady_ms()};
    m->run = read_uint(&reader, 8);
    m->owned = read_uint(&reader, 8);
    m->asks_for = (uint32_t)read_uint(&reader, 1);
    m->is_leaving = read_uint(&reader, 1);
    for (uint32_t shard = 0; shard < r->home->count; shard++) m->ends[shard] = read_uint(&reader, 8);
    put_bytes(m->url, slice_head(reader.rest, NODE_URL_MAX));
    return !reader.overrun && strcmp(m->url, r->home->url) != 0;
}

static void note(struct roster *r, const struct member *heard) {
    struct member *place = r->others, *stalest = place, *end = place + r->count;
    for (; place < end && strcmp(place->url, heard->url) != 0; place++)
        if (place->heard_ms < stalest->heard_ms) stalest = place;
    if (place == end || place->run != heard->run) r->reported_ms = 0; /* a newcomer need not wait a beat */
    if (place == end && r->count == NODES_MAX) place = stalest;
    if (place == end) r->count++;
    *place = *heard;
}

void roster_exchange(struct roster *r, const struct member *self) {
    int64_t now_ms = system_steady_ms();
    if (self->owned != r->self.owned || self->asks_for != r->self.asks_for ||
        self->is_leaving != r->self.is_leaving ||
        now_ms - r->reported_ms >= lease_beat_ms(r->home->lease_ms)) {
        report(r, self);
        r->reported_ms = now_ms;
    }
    pthread_mutex_lock(&r->mutex);
    r->self = *self;
    pthread_mutex_unlock(&r->mutex);

    struct nats_message message;
    struct member heard;
    while (nats_hear(r->home->stream.nats, r->subject, &message)) {
        if (!read_report(r, message.body, &heard)) continue;
        pthread_mutex_lock(&r->mutex);
        note(r, &heard);
        pthread_mutex_unlock(&r->mutex);
    }
}

struct member *roster_list(struct roster *r, struct arena *a, int64_t within_ms, size_t *count) {
    int64_t now_ms = system_steady_ms();
    pthread_mutex_lock(&r->mutex);
    struct member *list = arena_alloc(a, (1 + r->count) * sizeof *list);
    list[0] = r->self;
    list[0].heard_ms = now_ms;
    *count = 1;
    for (const struct member *m = r->others; m < r->others + r->count; m++)
        if (now_ms - m->heard_ms < within_ms) list[(*count)++] = *m;
    pthread_mutex_unlock(&r->mutex);
    return list;
}
