#include "monitor/mirrored.h"

#include "base/crypto.h"
#include "base/log.h"
#include "monitor/row.h"

enum {
    TRAIL_BYTES_MAX = 32 * MIB,
    TRAIL_MS = 30 * 1000,
    /* A transfer that stands still for this long is given up, and one that fails is not tried again sooner.
     */
    STALLED_MS = 5 * 1000,
    ABSENT_MS = 1000,
    /* A transaction stands for the time since the one before, up to this. */
    RECORDED_MS_MAX = SLOT_S * 1000,
    /* Any takeover may leave a transaction behind, which is not worth all that was recorded since. */
    CLEARLY_MORE_MS = RECORDED_MS_MAX * 3 / 2,
};

static int64_t now_ms(const struct mirrored *f) { return f->clock->steady_ms(f->clock); }

static uint64_t random_id(void) {
    uint64_t id;
    random_bytes(&id, sizeof id);
    return id | 1;
}

static bool read_lineage(struct mirrored *f, struct lineage *lineage) {
    database_begin(f->db);
    *lineage = lineage_read(f->db);
    return database_end(f->db, NULL);
}

/* A transfer that the writes outrun is given up before the log fills the disk. */
static bool is_snapshot_over(struct mirrored *f) {
    struct frozen_size size = database_frozen_size(f->db);
    int64_t log_bytes = size.all - size.file;
    return now_ms(f) - f->snapshot_read_ms >= STALLED_MS || log_bytes > f->db->max_bytes ||
           !database_has_room_beside(f->db, log_bytes);
}

static void tidy(struct mirrored *f) {
    int64_t now = now_ms(f);
    trail_trim(&f->trail, now - TRAIL_MS, TRAIL_BYTES_MAX);
    if (f->db->frozen && is_snapshot_over(f)) database_thaw(f->db);
    if (now - f->downloaded_ms >= STALLED_MS) download_drop(&f->download);
}

/* Recording. */

static struct mirrored *observed(struct database_observer *observer) {
    return CONTAINER_OF(observer, struct mirrored, observer);
}

static void on_change(struct database_observer *observer, const char *sql, const struct parameter *parameters,
                      size_t count) {
    trail_note(&observed(observer)->trail, sql, parameters, count);
}

static void on_ending(struct database_observer *observer) {
    struct mirrored *f = observed(observer);
    if (!f->trail.open.len) return;
    struct lineage before = lineage_read(f->db);
    int64_t elapsed_ms = MIN(now_ms(f) - f->written_ms, RECORDED_MS_MAX);
    f->written_ms = now_ms(f);
    f->trail.open_from = before.mark;
    f->trail.open_to = lineage_advance(f->db, before.recorded_ms + elapsed_ms);
}

static void on_ended(struct database_observer *observer, bool committed) {
    struct mirrored *f = observed(observer);
    bool wrote = committed && f->trail.open.len;
    trail_close(&f->trail, committed, now_ms(f));
    if (!wrote) return;
    f->began_empty |= !f->trail.open_from;
    tidy(f);
}

void mirrored_own(struct mirrored *f) {
    f->observer = (struct database_observer){on_change, on_ending, on_ended};
    f->db->observer = &f->observer;
    f->trail_id = random_id();
    f->written_ms = now_ms(f);
}

void mirrored_close(struct mirrored *f) {
    database_close(f->db);
    f->db->observer = NULL;
    download_drop(&f->download);
    trail_free(&f->trail);
    buffer_free(&f->unfinished);
    *f = (struct mirrored){f->db, f->clock};
}

/* Whole files, in either direction. */

static struct note give_piece(struct mirrored *f, uint64_t snapshot, int64_t offset, size_t piece_bytes,
                              struct buffer *room) {
    if (!snapshot && !f->db->frozen) database_freeze(f->db, random_id());
    if (!f->db->frozen || (snapshot && snapshot != f->db->frozen)) return (struct note){NOTE_NOTHING};
    f->snapshot_read_ms = now_ms(f);
    struct frozen_size size = database_frozen_size(f->db);
    size_t len = database_read_frozen(f->db, offset, buffer_room(room, piece_bytes), piece_bytes);
    if (!len) return (struct note){NOTE_NOTHING};
    return (struct note){NOTE_PIECE,
                         .more = offset + (int64_t)len < size.all,
                         .source = f->db->frozen,
                         .offset = offset,
                         .file_size = size.file,
                         .bytes = slice_at(room->ptr, len)};
}

static struct note rest(struct mirrored *f, const struct error *cause) {
    if (!f->complained)
        log_warning("Cannot fetch %s from another node: %s. The queues are not affected.", f->db->path,
                    cause->message);
    f->complained = true;
    f->resting_until_ms = now_ms(f) + STALLED_MS;
    return (struct note){NOTE_NOTHING};
}

static struct note take_piece(struct mirrored *f, const struct note *piece) {
    struct download *d = &f->download;
    struct error error;
    if (!piece->offset && !download_begin(d, f->db, piece->source, piece->file_size, &error))
        return rest(f, &error);
    if (!d->snapshot || piece->source != d->snapshot || piece->offset != d->received)
        return (struct note){NOTE_NOTHING};
    f->downloaded_ms = now_ms(f);
    if (!download_add(d, piece->bytes, &error)) return rest(f, &error);
    if (piece->more) return (struct note){NOTE_WANT_PIECE, .source = d->snapshot, .offset = d->received};
    if (!download_install(d, f->db, &error)) return rest(f, &error);
    trail_free(&f->trail);
    buffer_free(&f->unfinished);
    f->astray = f->began_empty = f->complained = false;
    f->replaced = true;
    return (struct note){NOTE_NOTHING};
}

/* The owner's side. */

static bool is_richer(const struct mirrored *f, struct lineage theirs, struct lineage ours) {
    return theirs.recorded_ms > ours.recorded_ms + (f->began_empty || !ours.mark ? 0 : CLEARLY_MORE_MS);
}

static struct follower_seen *follower_of(struct mirrored *f, uint64_t id) {
    struct follower_seen *found = f->followers;
    for (struct follower_seen *one = f->followers; one < f->followers + FOLLOWERS_MAX && found->id != id;
         one++)
        if (one->id == id || one->heard_ms < found->heard_ms) found = one;
    *found = (struct follower_seen){id, found->id == id ? found->sent_count : 0, now_ms(f)};
    return found;
}

static struct note give_changes(struct mirrored *f, const struct note *asked, struct lineage ours,
                                size_t piece_bytes, struct buffer *room) {
    uint64_t mark = asked->lineage.mark;
    if (mark != ours.mark && (asked->astray || !trail_leads_from(&f->trail, mark)))
        return give_piece(f, 0, 0, piece_bytes, room);
    int64_t offset = asked->source == f->trail_id ? asked->offset : 0;
    bool more = mark != ours.mark && trail_read(&f->trail, mark, (size_t)offset, piece_bytes, room);
    struct follower_seen *follower = follower_of(f, asked->asker);
    if (!more) follower->sent_count = f->trail.count;
    return (struct note){NOTE_CHANGES, .source = f->trail_id, .offset = offset, .more = more,
                         .bytes = buffer_slice(room)};
}

static struct note reply_as_owner(struct mirrored *f, const struct note *heard, size_t piece_bytes,
                                  struct buffer *room) {
    struct lineage ours;
    if (!read_lineage(f, &ours)) return (struct note){NOTE_NOTHING};
    tidy(f);
    bool wanted = is_richer(f, heard->lineage, ours);
    bool can_take = !f->download.snapshot && now_ms(f) >= f->resting_until_ms;
    if (heard->kind == NOTE_PIECE && (heard->offset || (wanted && can_take))) return take_piece(f, heard);
    if (heard->kind == NOTE_WANT_PIECE) return give_piece(f, heard->source, heard->offset, piece_bytes, room);
    if (heard->kind != NOTE_WANT_CHANGES) return (struct note){NOTE_NOTHING};
    if (wanted) return (struct note){can_take ? NOTE_WANT_PIECE : NOTE_NOTHING};
    return give_changes(f, heard, ours, piece_bytes, room);
}

bool mirrored_has_sent(const struct mirrored *f, uint64_t count) {
    for (const struct follower_seen *one = f->followers; one < f->followers + FOLLOWERS_MAX; one++)
        if (one->id && now_ms(f) - one->heard_ms < ABSENT_MS && one->sent_count < count) return false;
    return true;
}

/* The follower's side. */

struct note mirrored_open_talk(struct mirrored *f) {
    struct lineage ours;
    download_drop(&f->download);
    database_thaw(f->db);
    if (now_ms(f) < f->resting_until_ms || !read_lineage(f, &ours)) return (struct note){NOTE_NOTHING};
    return (struct note){NOTE_WANT_CHANGES, .source = f->trail_id, .offset = (int64_t)f->unfinished.len,
                         .astray = f->astray, .lineage = ours};
}

static struct note take_changes(struct mirrored *f, const struct note *changes) {
    struct buffer *unfinished = &f->unfinished;
    f->trail_id = changes->source;
    if (!changes->offset) buffer_free(unfinished);
    if (!changes->bytes.len) return (struct note){NOTE_NOTHING};
    buffer_add(unfinished, changes->bytes);

    database_begin(f->db);
    size_t done = trail_replay(f->db, buffer_slice(unfinished));
    bool short_of_room = f->db->failure == SQLITE_FULL;
    if (!database_end(f->db, NULL)) {
        buffer_free(unfinished);
        f->astray = !short_of_room;
        f->resting_until_ms = now_ms(f) + STALLED_MS;
        return (struct note){NOTE_NOTHING};
    }
    unfinished->len -= done;
    if (done) memmove(unfinished->ptr, unfinished->ptr + done, unfinished->len);
    if (!unfinished->len) buffer_free(unfinished);
    return changes->more ? mirrored_open_talk(f) : (struct note){NOTE_NOTHING};
}

static struct note reply_as_follower(struct mirrored *f, const struct note *heard, size_t piece_bytes,
                                     struct buffer *room) {
    if (heard->kind == NOTE_CHANGES) return take_changes(f, heard);
    if (heard->kind == NOTE_PIECE) return take_piece(f, heard);
    struct lineage ours;
    if (heard->kind != NOTE_WANT_PIECE || !read_lineage(f, &ours)) return (struct note){NOTE_NOTHING};
    struct note piece = give_piece(f, heard->source, heard->offset, piece_bytes, room);
    piece.lineage = ours;
    return piece;
}

struct note mirrored_reply(struct mirrored *f, const struct note *heard, size_t piece_bytes,
                           struct buffer *room) {
    return (f->db->observer ? reply_as_owner : reply_as_follower)(f, heard, piece_bytes, room);
}
