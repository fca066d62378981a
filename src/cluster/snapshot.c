/* A round asks every stream's leader for its last entry, follows each stream to there, and then further while
 * its copy is behind another's. It is spoiled if an owner purges what it has yet to read. */
#include "cluster/snapshot.h"

#include <uv.h>

#include "base/clock.h"
#include "broker/cut.h"
#include "cluster/follower.h"
#include "journal/journal.h"

enum { PATIENCE_MS = 30 * 1000, PAUSE_MS = 20, STALE_REPLICA_MS = 1000, ROUNDS_MAX = 20 };

struct part {
    struct follower_observer observer;
    struct follower follower;
    struct taking *all;
    uint32_t shard;
    uint64_t first_segment, trim_segment; /* of the copy; 0 while it is empty */
    /* The round takes every entry up to the first, and none after the second. */
    uint64_t least, most;
    bool met_later_entry;
};

struct taking {
    const struct snapshot *given;
    struct part parts[SHARDS_MAX];
    struct cut_marks marks[SHARDS_MAX];
    uint64_t done_bytes, total_bytes;
    bool spoiled;
    struct error *error;
};

#define EACH_PART(p, t) for (struct part *p = (t)->parts; p < (t)->parts + (t)->given->count; p++)

static bool is_behind(const struct part *p) {
    return cut_is_behind(p->all->marks, p->all->given->count, p->shard);
}

static bool needs_more(const struct part *p) {
    uint64_t sequence = p->follower.sequence;
    return !p->follower.copy || sequence < p->least || (sequence < p->most && is_behind(p));
}

static bool wants(struct follower_observer *observer, uint64_t sequence) {
    struct part *p = CONTAINER_OF(observer, struct part, observer);
    if (sequence <= p->least) return true;
    p->met_later_entry = p->follower.sequence < p->least || sequence > p->most;
    return !p->met_later_entry && is_behind(p);
}

static void took_frame(struct follower_observer *observer, struct slice frame) {
    struct part *p = CONTAINER_OF(observer, struct part, observer);
    struct frame_place place = frame_place_of(frame);
    if (!p->first_segment) p->first_segment = place.segment;
    p->trim_segment = place.trim_segment;
    p->all->done_bytes += frame.len;
    cut_note_frame(&p->all->marks[p->shard], frame);
}

static bool pause_within_patience(int64_t since_ms) {
    uv_sleep(PAUSE_MS);
    return system_steady_ms() - since_ms < PATIENCE_MS;
}

static bool ask_for_last(struct part *p, uint64_t *sequence) {
    struct taking *t = p->all;
    struct arena a = {0};
    const struct value *info;
    int64_t began_ms = system_steady_ms();
    while (!(info = stream_describe(&p->follower.shard->stream, &a, t->error)) &&
           t->error->kind == &ERROR_UNAVAILABLE && pause_within_patience(began_ms))
        continue;
    const struct value *state = value_get(info, "state");
    *sequence = (uint64_t)value_int(state, "last_seq", 0);
    t->total_bytes += (uint64_t)value_int(state, "bytes", 0);
    bool found =
        info && (state || refuse(t->error, &ERROR_INTERNAL, "NATS has no stream for shard %u.", p->shard));
    arena_free(&a);
    return found;
}

static bool ask_all(struct taking *t, bool for_least) {
    t->total_bytes = 0;
    EACH_PART(p, t) {
        if (!ask_for_last(p, for_least ? &p->least : &p->most)) return false;
    }
    return true;
}

static void show_progress(const struct taking *t) {
    if (t->done_bytes)
        t->given->progress(t->given->context, t->done_bytes, MAX(t->total_bytes, t->done_bytes));
}

/* Until it needs no more, or the round is spoiled. */
static bool follow(struct part *p) {
    struct taking *t = p->all;
    struct follower *f = &p->follower;
    for (int64_t moved_ms = system_steady_ms(), distrusted_ms = moved_ms; !t->spoiled && needs_more(p);) {
        uint64_t before = f->sequence;
        p->met_later_entry = false;
        enum follow_result result = follower_step(f, t->error);
        bool troubled = result == FOLLOW_TROUBLE,
             disk_failed = troubled && !f->copy && t->error->kind != &ERROR_UNAVAILABLE;
        if (result == FOLLOW_FATAL || disk_failed) return false;
        bool wiped = !f->copy && !troubled;
        if (wiped) p->first_segment = 0;
        t->spoiled = wiped || (p->met_later_entry && needs_more(p));
        show_progress(t);

        if (f->sequence != before) moved_ms = distrusted_ms = system_steady_ms();
        if (f->sequence != before || t->spoiled || !needs_more(p)) continue;
        if (!pause_within_patience(moved_ms))
            return refuse(t->error, &ERROR_UNAVAILABLE, "Cannot read shard %u: %s.", p->shard,
                          troubled ? t->error->message : "no NATS server gives its latest entries");
        if (system_steady_ms() - distrusted_ms < STALE_REPLICA_MS) continue;
        nats_distrust(f->shard->stream.nats);
        distrusted_ms = system_steady_ms();
    }
    return true;
}

/* The copies are begun first, so that each starts no later than the round's trim mark. */
static bool begin_copies(struct taking *t) {
    EACH_PART(p, t) {
        p->least = p->most = 0;
        do {
            t->spoiled = false;
            if (!follow(p)) return false;
        } while (!p->follower.copy);
    }
    t->spoiled = false;
    return true;
}

static bool run_round(struct taking *t) {
    if (!begin_copies(t) || !ask_all(t, true) || !ask_all(t, false)) return false;
    for (bool moved = true; moved && !t->spoiled;) {
        moved = false;
        EACH_PART(p, t) {
            moved |= needs_more(p);
            if (!follow(p)) return false;
        }
    }
    EACH_PART(p, t) t->spoiled |= p->first_segment > p->trim_segment;
    return true;
}

static bool check_whole(const struct part *p) {
    struct error *error = p->all->error;
    if (p->follower.end < p->follower.shard->seed_end)
        return refuse(error, &ERROR_UNAVAILABLE,
                      "The node that founded the cluster has not uploaded all its data.");
    return !is_behind(p) ||
           refuse(error, &ERROR_INTERNAL, "The stream of shard %u lacks writes that other shards have seen.",
                  p->shard);
}

static bool run_rounds(struct taking *t) {
    int rounds = 0;
    do {
        if (rounds++ == ROUNDS_MAX)
            return refuse(t->error, &ERROR_UNAVAILABLE,
                          "The cluster trims its streams faster than they can be copied.");
        if (!run_round(t)) return false;
    } while (t->spoiled);
    EACH_PART(p, t) {
        if (!check_whole(p)) return false;
    }
    return true;
}

static bool skip_record(UNUSED void *context, UNUSED const struct journal_record *record,
                        UNUSED struct error *error) {
    return true;
}

/* Recovery syncs the copy, and the final frame lets damage to the one before be told from a torn write. */
static bool finish_copy(struct disk *disk, struct error *error) {
    struct journal *j = journal_open(&(struct journal_options){disk, .replay = skip_record}, error);
    if (!j) return false;
    journal_mark_synced(j, JOURNAL_DRAIN);
    journal_seal(j);
    bool synced = journal_sync(j, error);
    journal_close(j);
    return synced;
}

bool snapshot_take(const struct snapshot *snapshot, struct error *error) {
    struct taking *t = NEW(struct taking);
    t->given = snapshot;
    t->error = error;
    for (uint32_t i = 0; i < snapshot->count; i++)
        t->parts[i] =
            (struct part){{wants, took_frame},
                          {&snapshot->shards[i], snapshot->disks[i], .observer = &t->parts[i].observer},
                          t,
                          i};
    bool taken = run_rounds(t);
    EACH_PART(p, t) {
        follower_close(&p->follower);
        taken = taken && finish_copy(p->follower.disk, error);
    }
    free(t);
    return taken;
}
