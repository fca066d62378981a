#include "cluster/owner.h"

#include <pthread.h>
#include <stdatomic.h>
#include <uv.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/log.h"
#include "journal/copy.h"

enum {
    RETRY_PAUSE_MS = 25,
    /* Removing leases makes JetStream read the whole stream, so there must be enough of them to pay for that.
     */
    LEASES_PER_PURGE = 512,
    STREAM_BYTES_PER_LEASE = 4 * KIB,
};

struct owner {
    struct replica replica;
    const struct shard *shard;

    pthread_mutex_t appending; /* all below change under it */
    uint64_t sequence, trim_segment, successor;
    int64_t renewed_ms;
    struct buffer piece;
    _Atomic bool holds;
    _Atomic uint64_t epoch, end;
    _Atomic int64_t since_wall_ms;
    _Atomic int64_t confirmed_ms; /* when the latest append that succeeded was first sent */
    /* As of the latest lease, so that no purge takes that. */
    _Atomic uint64_t lease_sequence, lease_trim_segment;

    _Atomic int64_t hurry_ms;
    _Atomic uint64_t unpurged_leases;
    uint64_t purged_segment;
};

/* Trying again is safe: at most one try passes the fence, and the others find it there. */
static bool append(struct owner *o, uint64_t subject, struct slice bytes, struct error *error) {
    int64_t sent_ms = system_steady_ms(), until_ms = o->confirmed_ms + lease_give_up_ms(o->shard->lease_ms);
    enum append_result result;
    while ((result = stream_append(&o->shard->stream, &o->sequence, subject, bytes, error)) ==
               APPEND_UNKNOWN &&
           system_steady_ms() < MIN(until_ms, o->hurry_ms))
        uv_sleep(RETRY_PAUSE_MS);
    if (result == APPEND_DURABLE) {
        o->confirmed_ms = sent_ms;
        return true;
    }
    if (atomic_exchange(&o->holds, false))
        log_warning("This node no longer owns shard %u: %s.", o->shard->stream.shard, error->message);
    error->kind = &ERROR_UNAVAILABLE;
    return false;
}

static bool append_lease(struct owner *o, bool released, struct error *error) {
    const struct shard *shard = o->shard;
    struct lease lease = lease_of(shard, o->epoch, o->end);
    lease.since_wall_ms = o->since_wall_ms;
    lease.released = released;
    lease.successor = released ? o->successor : 0;
    struct arena a = {0};
    bool appended = append(o, STREAM_LEASES, lease_encode(shard, &a, &lease), error);
    arena_free(&a);
    if (!appended) return false;
    o->renewed_ms = o->confirmed_ms;
    o->lease_sequence = o->sequence;
    o->lease_trim_segment = o->trim_segment;
    o->unpurged_leases++;
    return true;
}

static bool append_frame(struct owner *o, struct slice frame, struct error *error) {
    struct frame_place place = frame_place_of(frame);
    size_t piece_max = stream_entry_max(&o->shard->stream) - PIECE_HEADER_BYTES;
    for (size_t offset = 0; offset < frame.len; offset += piece_max) {
        struct slice part = slice_head(slice_skip(frame, offset), piece_max);
        char *piece = buffer_room(&o->piece, PIECE_HEADER_BYTES + part.len);
        put_bytes(put_uint(put_uint(put_uint(piece, o->epoch, 8), frame.len, 4), offset, 4), part);
        if (!append(o, place.segment, slice_at(piece, PIECE_HEADER_BYTES + part.len), error)) return false;
    }
    o->end = place.next;
    o->trim_segment = place.trim_segment;
    return true;
}

static bool is_renewal_due(const struct owner *o) {
    return system_steady_ms() - o->renewed_ms >= lease_beat_ms(o->shard->lease_ms);
}

static bool check_holds(const struct owner *o, struct error *error) {
    return o->holds || refuse(error, &ERROR_UNAVAILABLE, "this node no longer owns the shard");
}

/* Under load the mutex is never free, so the commits see to the lease. One also follows each trim, which
 * can then be purged at once. */
static bool commit(struct replica *replica, struct slice frame, struct error *error) {
    struct owner *o = CONTAINER_OF(replica, struct owner, replica);
    pthread_mutex_lock(&o->appending);
    bool ok = check_holds(o, error) && append_frame(o, frame, error);
    if (ok && (is_renewal_due(o) || o->trim_segment > MAX(o->lease_trim_segment, 1)))
        ok = append_lease(o, false, error);
    pthread_mutex_unlock(&o->appending);
    return ok;
}

static bool confirm(struct replica *replica, struct error *error) {
    struct owner *o = CONTAINER_OF(replica, struct owner, replica);
    pthread_mutex_lock(&o->appending);
    bool ok = check_holds(o, error) && append_lease(o, false, error);
    pthread_mutex_unlock(&o->appending);
    return ok;
}

struct owner *owner_new(const struct shard *shard) {
    struct owner *o = NEW(struct owner);
    *o = (struct owner){{commit, confirm}, shard, PTHREAD_MUTEX_INITIALIZER, .hurry_ms = INT64_MAX};
    return o;
}

void owner_free(struct owner *o) {
    buffer_free(&o->piece);
    free(o);
}

struct replica *owner_replica(struct owner *o) {
    return &o->replica;
}

bool owner_claim(struct owner *o, uint64_t sequence, uint64_t end, struct error *error) {
    pthread_mutex_lock(&o->appending);
    o->sequence = sequence;
    o->epoch = sequence + 1;
    o->end = end;
    o->trim_segment = 0;
    o->since_wall_ms = system_wall_ms();
    o->hurry_ms = INT64_MAX;
    o->confirmed_ms = 0; /* so there is one try: the stream will show what became of it */
    bool claimed = append_lease(o, false, error);
    o->holds = claimed;
    pthread_mutex_unlock(&o->appending);
    return claimed;
}

void owner_renew(struct owner *o) {
    struct error logged;
    if (pthread_mutex_trylock(&o->appending)) return;
    if (o->holds && is_renewal_due(o)) append_lease(o, false, &logged);
    pthread_mutex_unlock(&o->appending);
}

void owner_release(struct owner *o, uint64_t successor) {
    struct error logged;
    pthread_mutex_lock(&o->appending);
    o->successor = successor;
    if (o->holds) append_lease(o, true, &logged);
    o->holds = false;
    pthread_mutex_unlock(&o->appending);
}

static bool purge_frames(struct owner *o, uint64_t trim_segment, struct error *error) {
    struct arena a = {0};
    struct stream_entry first;
    const struct stream *stream = &o->shard->stream;
    bool purged = stream_first_of(stream, &a, trim_segment, &first, error) &&
                  stream_purge(stream, STREAM_ALL, first.sequence, error);
    arena_free(&a);
    return purged;
}

/* No fence is needed: a trim mark that is in the stream holds for every later owner too. */
void owner_purge(struct owner *o, uint64_t stream_bytes) {
    struct error tried_again_later;
    uint64_t trim_segment = o->lease_trim_segment;
    if (trim_segment > MAX(o->purged_segment, 1) && purge_frames(o, trim_segment, &tried_again_later)) {
        o->purged_segment = trim_segment;
    } else if (o->unpurged_leases > MAX(LEASES_PER_PURGE, stream_bytes / STREAM_BYTES_PER_LEASE) &&
               stream_purge(&o->shard->stream, STREAM_LEASES, o->lease_sequence, &tried_again_later)) {
        o->unpurged_leases = 0;
    }
}

void owner_hurry(struct owner *o, int64_t steady_ms) { o->hurry_ms = steady_ms; }
bool owner_holds(const struct owner *o) { return o->holds; }

bool owner_is_sure(const struct owner *o) {
    return o->holds && system_steady_ms() - o->confirmed_ms < lease_doubt_ms(o->shard->lease_ms);
}

uint64_t owner_epoch(const struct owner *o) { return o->epoch; }
int64_t owner_since_wall_ms(const struct owner *o) { return o->since_wall_ms; }
uint64_t owner_end(const struct owner *o) { return o->end; }
