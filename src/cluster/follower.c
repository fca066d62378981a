#include "cluster/follower.h"

#include <inttypes.h>
#include <time.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/log.h"
#include "journal/journal.h"

/* To the second, rounded down. */
static int64_t parse_time_ms(struct slice text) {
    char terminated[32] = {0};
    struct tm parts = {0};
    put_bytes(terminated, slice_head(text, sizeof terminated - 1));
    return strptime(terminated, "%Y-%m-%dT%H:%M:%S", &parts) ? timegm(&parts) * 1000L : 0;
}

void follower_close(struct follower *f) {
    if (f->copy) copy_close(f->copy);
    buffer_free(&f->frame);
    *f = (struct follower){f->shard, f->disk, f->observer, f->segment_bytes};
}

static const struct value *describe(const struct follower *f, struct arena *a, struct error *error) {
    const struct value *info = stream_describe(&f->shard->stream, a, error);
    if (!info || value_has_members(info)) return info;
    error_set(error, &ERROR_UNAVAILABLE, "the stream has been deleted");
    return NULL;
}

static uint64_t first_sequence(const struct value *info) {
    return (uint64_t)value_int(value_get(info, "state"), "first_seq", 0);
}

/* The copy's last segment is read again, which both finds its place in the stream and proves it to be of it.
 */
static bool resume(struct follower *f, struct error *error) {
    struct arena a = {0};
    struct stream_entry first = {0};
    const struct value *info = describe(f, &a, error);
    f->nats_to_steady_ms = system_steady_ms() - parse_time_ms(value_text(info, "ts"));
    uint64_t first_held = first_sequence(info);
    f->copy = info ? copy_open(f->disk, f->segment_bytes, error) : NULL;
    bool ok = f->copy && (!copy_end(f->copy) ||
                          stream_first_of(&f->shard->stream, &a, copy_last_segment(f->copy), &first, error));
    arena_free(&a);
    f->whole_to = MAX(first.sequence, 1);
    if (ok && !copy_end(f->copy)) f->whole_to = MAX(first_held, 1);
    f->sequence = f->whole_to - 1;
    f->heard_ms = system_steady_ms();
    if (!ok) follower_close(f);
    return ok;
}

static enum copy_result take_lease(struct follower *f, struct slice bytes) {
    struct lease lease;
    if (f->observer) return COPY_OK;
    if (!lease_decode(f->shard, bytes, &lease) || lease.epoch < f->lease.epoch) return COPY_DAMAGED;
    /* An owner that died part-way through a segment's first frame leaves leases before the whole one. */
    if (f->end && lease.end != f->end) return COPY_GAP;
    f->lease = lease;
    return COPY_OK;
}

static enum copy_result take_piece(struct follower *f, const struct stream_entry *entry,
                                   struct error *error) {
    struct reader r = {entry->bytes};
    uint64_t epoch = read_uint(&r, 8), len = read_uint(&r, 4), offset = read_uint(&r, 4);
    if (r.overrun || epoch < f->lease.epoch || len > JOURNAL_SEGMENT_BYTES) return COPY_DAMAGED;
    if (offset == 0) f->frame.len = 0;
    if (offset != f->frame.len) return COPY_GAP;

    struct slice frame = r.rest;
    if (frame.len < len) {
        buffer_add(&f->frame, frame);
        frame = buffer_slice(&f->frame);
        if (frame.len < len) return COPY_OK;
    }
    f->frame.len = 0;
    enum copy_result result = copy_add(f->copy, frame, error);
    if (result != COPY_OK) return result;
    if (f->observer) f->observer->took_frame(f->observer, frame);

    int64_t now_ms = system_steady_ms(),
            stored_ms = parse_time_ms(entry->stored_at) + f->nats_to_steady_ms + 1000;
    f->written_ms = f->caught_up ? now_ms : MIN(now_ms, stored_ms);
    f->end = frame_place_of(frame).next;
    f->whole_to = entry->sequence + 1;
    return COPY_OK;
}

struct reading {
    struct follower *follower;
    enum copy_result result;
    uint64_t sequence;
    struct error *error;
};

static bool take_entry(void *context, const struct stream_entry *entry) {
    struct reading *r = context;
    struct follower *f = r->follower;
    if (f->observer && !f->observer->wants(f->observer, entry->sequence)) return false;
    r->sequence = entry->sequence;
    r->result = entry->is_lease ? take_lease(f, entry->bytes) : take_piece(f, entry, r->error);
    if (r->result != COPY_OK) return false;
    f->sequence = entry->sequence;
    f->heard_ms = system_steady_ms();
    return true;
}

/* Another replica may have it whole. */
static enum follow_result suspect(struct follower *f, const char *fault, uint64_t sequence,
                                  struct error *error) {
    nats_distrust(f->shard->stream.nats);
    error_set(error, &ERROR_INTERNAL, "the stream %s at entry %" PRIu64, fault, sequence);
    return FOLLOW_TROUBLE;
}

/* A gap is harmless only if the stream was trimmed past the copy. */
static enum follow_result cross_gap(struct follower *f, uint64_t sequence, struct error *error) {
    struct arena a = {0};
    const struct value *info = describe(f, &a, error);
    uint64_t first = first_sequence(info);
    arena_free(&a);
    if (!info) return FOLLOW_TROUBLE;
    if (first <= f->whole_to) return suspect(f, "has lost writes", sequence, error);

    if (!f->observer)
        log_info("This node's copy is older than all that the stream holds, and is being rebuilt.");
    bool wiped = copy_wipe(f->copy, error);
    follower_close(f);
    return wiped ? FOLLOW_BEHIND : FOLLOW_TROUBLE;
}

enum follow_result follower_step(struct follower *f, struct error *error) {
    if (!f->copy && !resume(f, error)) return FOLLOW_TROUBLE;
    struct reading r = {f, COPY_OK, .error = error};
    bool more = false,
         answered = stream_read(&f->shard->stream, STREAM_ALL, f->sequence + 1, take_entry, &r, &more, error);
    if (r.result == COPY_FAILED || !copy_flush(f->copy, error)) {
        follower_close(f);
        return FOLLOW_TROUBLE;
    }
    if (r.result == COPY_GAP) return cross_gap(f, r.sequence, error);
    if (r.result == COPY_DAMAGED) return suspect(f, "is damaged", r.sequence, error);
    if (r.result == COPY_DIFFERENT) {
        error_set(
            error, &ERROR_INTERNAL,
            "%s holds writes that the cluster's stream does not: either it was served apart from the "
            "cluster, or NATS has lost them. It is left as it is. To join with what the stream holds, give "
            "this node an empty --data.",
            f->disk->path);
        return FOLLOW_FATAL;
    }
    if (!answered) return FOLLOW_TROUBLE;
    f->caught_up |= !more;
    return more ? FOLLOW_BEHIND : FOLLOW_CAUGHT_UP;
}
