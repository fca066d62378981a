#include "monitor/archive.h"

#include <uv.h>

#include "base/log.h"
#include "monitor/changes.h"

enum {
    PENDING_BYTES_MAX = 4 * MIB,
    PAGE_BYTES_PER_TURN = MIB,
    /* A snapshot is due when the changes have outgrown the last one, and this. */
    SNAPSHOT_DUE_BYTES = 4 * MIB,
    /* At first a restore is tried again and again, for as long as an election may take, while callers wait.
     */
    PATIENCE_MS = 15 * 1000,
    RETRY_MS = 100,
    REST_MS = 2000,
};

static int64_t now_ms(const struct archive *a) { return a->clock->steady_ms(a->clock); }

bool archive_has_time(const struct archive *a, struct error *error) {
    return !a->deadline_ms || now_ms(a) < a->deadline_ms ||
           refuse(error, &ERROR_UNAVAILABLE, "this node is giving shard 0 up");
}

static void forget(struct archive *a) {
    buffer_free(&a->state.open);
    buffer_free(&a->state.pending);
    a->state = (struct archived){0};
}

/* Storing. Each step changes the state as it stages its entry, since nothing else happens before that is
 * settled. */

static bool settle(struct archive *a, struct error *error) {
    if (!archive_has_time(a, error)) return false;
    enum settling result = a->store->settle(a->store, error);
    if (result == SETTLING_FENCED) forget(a);
    return result == SETTLED;
}

static bool tidy(struct archive *a, struct error *error) {
    struct archive_store *store = a->store;
    struct archived *s = &a->state;
    s->untidy = s->untidy && !(store->purge(store, ARCHIVE_ALL, s->base.after, error) &&
                               store->purge(store, pages_subject(!s->base.is_odd), store->sequence, error));
    return !s->untidy;
}

static size_t piece_max(const struct archive *a) { return a->store->entry_max - PLACE_WIDTH; }

static void stage_piece(struct archive *a, enum archive_subject subject, uint64_t place, struct slice bytes) {
    char *entry = allocate(PLACE_WIDTH + bytes.len);
    put_bytes(put_uint(entry, place, PLACE_WIDTH), bytes);
    a->store->stage(a->store, subject, slice_at(entry, PLACE_WIDTH + bytes.len));
    free(entry);
}

/* As far as there is room, which leaves a quarter of the file's cap for what the snapshots cost beside. */
static bool store_changes(struct archive *a, struct error *error) {
    struct archived *s = &a->state;
    const int64_t room = a->db->max_bytes * (ARCHIVE_ROOM_FACTOR - 2) - a->db->max_bytes / 4;
    while (s->pending.len && !s->diverged) {
        struct slice piece = slice_head(buffer_slice(&s->pending), piece_max(a));
        int64_t cost = (int64_t)piece.len + ARCHIVE_ENTRY_OVERHEAD;
        if (s->change_cost + cost > room) break;
        stage_piece(a, ARCHIVE_CHANGES, s->position, piece);
        s->position += piece.len;
        s->change_cost += cost;
        s->pending.len -= piece.len;
        memmove(s->pending.ptr, s->pending.ptr + piece.len, s->pending.len);
        if (!settle(a, error)) return false;
    }
    if (!s->pending.len) buffer_free(&s->pending);
    return true;
}

static bool begin_snapshot_if_due(struct archive *a, struct error *error) {
    struct archived *s = &a->state;
    if (s->uploading) return true;
    /* What is still pending found no room, and the snapshot will have it. */
    s->diverged |= s->pending.len > 0;
    buffer_free(&s->pending);
    if (!s->diverged &&
        s->change_cost < MIN(MAX((int64_t)s->base.size, SNAPSHOT_DUE_BYTES), a->db->max_bytes))
        return true;
    int64_t size;
    if (!database_freeze(a->db, &size, error)) return false;
    s->next = (struct archive_snapshot){a->store->sequence, s->position, (uint64_t)size, !s->base.is_odd};
    s->change_cost_before = s->change_cost;
    s->uploaded = 0;
    s->uploading = true;
    return true;
}

static void end_upload(struct archive *a) {
    database_thaw(a->db);
    a->state.untidy |= a->state.uploading;
    a->state.uploading = false;
}

static bool store_pages(struct archive *a, struct error *error) {
    struct archived *s = &a->state;
    for (uint64_t until = MIN(s->uploaded + PAGE_BYTES_PER_TURN, s->next.size); s->uploaded < until;) {
        size_t len = MIN(piece_max(a), s->next.size - s->uploaded);
        char *pages = allocate(len);
        bool has_read = database_read_frozen(a->db, (int64_t)s->uploaded, pages, len);
        if (has_read) stage_piece(a, pages_subject(s->next.is_odd), s->uploaded, slice_at(pages, len));
        free(pages);
        if (!has_read) return refuse(error, &ERROR_UNAVAILABLE, "the file cannot be read");
        s->uploaded += len;
        if (!settle(a, error)) return false;
    }
    if (s->uploaded < s->next.size) return true;
    archive_stage_snapshot(a, &s->next);
    s->base = s->next;
    s->change_cost -= s->change_cost_before;
    s->diverged = false;
    end_upload(a);
    return settle(a, error) && tidy(a, error) && store_changes(a, error);
}

static void notice_damage(struct archive *a) {
    if (!a->db->began_anew) return;
    a->db->began_anew = false;
    a->state.diverged = true;
    end_upload(a);
}

/* Turns. */

static bool restore_patiently(struct archive *a, struct error *error) {
    while (!a->state.restored && archive_has_time(a, error)) {
        if (archive_restore(a, error)) break;
        forget(a);
        if (error->kind != &ERROR_UNAVAILABLE || now_ms(a) >= a->patient_until_ms) break;
        uv_sleep(RETRY_MS);
    }
    return a->state.restored;
}

static bool advance(struct archive *a, struct error *error) {
    if (!restore_patiently(a, error)) return false;
    notice_damage(a);
    return settle(a, error) && tidy(a, error) && store_changes(a, error) && begin_snapshot_if_due(a, error) &&
           (!a->state.uploading || store_pages(a, error));
}

static bool is_resting(const struct archive *a) { return now_ms(a) < a->resting_until_ms; }

bool archive_take_turn(struct archive *a) {
    if (is_resting(a)) return true;
    struct error error;
    a->db->observer = NULL; /* of its own transactions */
    bool advanced = advance(a, &error);
    a->db->observer = &a->observer;
    if (advanced) {
        a->complained = false;
        return a->state.uploading || a->state.pending.len;
    }
    if (!a->complained && !a->deadline_ms)
        log_warning("Cannot keep %s in step with the cluster: %s. The queues are not affected.", a->db->path,
                    error.message);
    if (a->complained) end_upload(a); /* or the write-ahead log would grow for as long as the trouble lasts */
    a->complained = true;
    a->resting_until_ms = now_ms(a) + REST_MS;
    return true;
}

void archive_flush(struct archive *a) {
    while (archive_take_turn(a) && !is_resting(a) && (a->state.pending.len || a->state.diverged)) continue;
}

/* Watching the database. */

static struct archive *archive_of(struct database_observer *observer) {
    return CONTAINER_OF(observer, struct archive, observer);
}

static bool is_backed_up(const struct archive *a) { return a->state.pending.len > PENDING_BYTES_MAX; }

static bool on_beginning(struct database_observer *observer) {
    struct archive *a = archive_of(observer);
    while ((!a->state.restored || is_backed_up(a)) && !is_resting(a))
        if (archive_take_turn(a)) a->wake(a->context);
    a->refused_writes |= !a->state.restored;
    return a->state.restored;
}

static bool on_change(struct database_observer *observer, const char *sql, const struct parameter *parameters,
                      size_t count) {
    struct archive *a = archive_of(observer);
    change_write(&a->state.open, sql, parameters, count);
    a->refused_writes |= is_backed_up(a);
    return !is_backed_up(a);
}

static void on_ended(struct database_observer *observer, bool committed) {
    struct archive *a = archive_of(observer);
    bool wrote = committed && a->state.open.len;
    if (wrote) transaction_write(&a->state.pending, buffer_slice(&a->state.open));
    buffer_free(&a->state.open);
    if (wrote || a->db->began_anew) a->wake(a->context);
    if (a->deadline_ms) archive_flush(a);
}

void archive_open(struct archive *a, struct database *db, struct archive_store *store,
                  const struct clock *clock, void (*wake)(void *), void *context) {
    *a = (struct archive){{on_beginning, on_change, on_ended}, db, store, clock, wake, context};
    a->patient_until_ms = now_ms(a) + PATIENCE_MS;
    db->observer = &a->observer;
    db->max_bytes = MIN(db->max_bytes, store->room_bytes / ARCHIVE_ROOM_FACTOR);
}

void archive_close(struct archive *a) {
    forget(a);
    a->db->observer = NULL;
    database_close(a->db);
}

void archive_hurry(struct archive *a, int64_t within_ms) { a->deadline_ms = now_ms(a) + within_ms; }
