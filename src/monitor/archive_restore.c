/* Rebuilds a database from its archive store. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "monitor/archive.h"
#include "monitor/changes.h"

enum { FORMAT = 1, WIDTH = 8 };

struct restoring {
    struct archive *archive;
    struct error *error;
    bool failed;  /* for now, as *error says */
    bool damaged; /* the store lacks something, and always will */
    int fd;
    uint64_t written;
    struct buffer unfinished; /* the start of a transaction */
};

void archive_stage_snapshot(struct archive *a, const struct archive_snapshot *snapshot) {
    char entry[2 + 3 * WIDTH] = {FORMAT, (char)snapshot->is_odd};
    put_uint(put_uint(put_uint(entry + 2, snapshot->after, WIDTH), snapshot->position, WIDTH), snapshot->size,
             WIDTH);
    a->store->stage(a->store, ARCHIVE_SNAPSHOTS, slice_at(entry, sizeof entry));
}

static bool take_snapshot(void *latest, struct slice entry) {
    struct reader r = {entry};
    uint64_t format = read_uint(&r, 1);
    struct archive_snapshot snapshot = {.is_odd = read_uint(&r, 1)};
    snapshot.after = read_uint(&r, WIDTH);
    snapshot.position = read_uint(&r, WIDTH);
    snapshot.size = read_uint(&r, WIDTH);
    if (format == FORMAT && !r.overrun) *(struct archive_snapshot *)latest = snapshot;
    return true;
}

static bool fail(struct restoring *r, const char *cause) {
    r->failed = true;
    return refuse(r->error, &ERROR_INTERNAL, "%s", cause);
}

/* Takes the place off the entry. False if the reading should end. */
static bool comes_next(struct restoring *r, struct slice *entry, uint64_t place) {
    struct slice head;
    r->failed = !archive_has_time(r->archive, r->error);
    r->damaged = !slice_split(entry, PLACE_WIDTH, &head) || load_uint(head.ptr, PLACE_WIDTH) != place;
    return !r->failed && !r->damaged;
}

static bool read_subject(struct restoring *r, enum archive_subject subject,
                         bool (*take)(void *, struct slice)) {
    struct archive *a = r->archive;
    r->failed = !a->store->read(a->store, subject, a->state.base.after, take, r, r->error) || r->failed;
    return !r->failed && !r->damaged;
}

static bool take_pages(void *restoring, struct slice pages) {
    struct restoring *r = restoring;
    if (!comes_next(r, &pages, r->written)) return false;
    ssize_t written = write(r->fd, pages.ptr, pages.len);
    if (written != (ssize_t)pages.len) return fail(r, strerror(written < 0 ? errno : ENOSPC));
    /* Bit by bit, so that no sync of the journal has to wait behind all of it. */
    sync_file_range(r->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    r->written += pages.len;
    return true;
}

/* Beside the old file, which is the best there is if the snapshot turns out to be damaged. */
static bool fetch_snapshot(struct restoring *r) {
    struct database *db = r->archive->db;
    const struct archive_snapshot *base = &r->archive->state.base;
    struct arena a = {0};
    const char *incoming = arena_printf(&a, "%s.incoming", db->path).ptr;
    r->fd = open(incoming, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0600);
    bool ok = (r->fd >= 0 || fail(r, strerror(errno))) &&
              (database_has_room_at(incoming, (int64_t)base->size) || fail(r, strerror(ENOSPC))) &&
              read_subject(r, pages_subject(base->is_odd), take_pages);
    r->damaged |= ok && r->written != base->size;
    if (ok && !r->damaged) {
        unlink(arena_printf(&a, "%s-wal", db->path).ptr);
        if (rename(incoming, db->path) != 0) fail(r, strerror(errno));
    }
    if (r->fd >= 0) close(r->fd);
    unlink(incoming);
    arena_free(&a);
    return !r->failed && !r->damaged;
}

static void run_changes(struct database *db, struct slice changes) {
    struct change change;
    for (struct reader r = {changes}; r.rest.len && !db->failure;) {
        if (change_read(&r, &change))
            database_run_foreign(db, change.sql, change.parameters, change.count);
        else
            database_fail(db, SQLITE_MISMATCH);
    }
}

static bool is_fault_of_this_machine(int failure) {
    return failure == SQLITE_FULL || failure == SQLITE_IOERR || failure == SQLITE_CANTOPEN ||
           failure == SQLITE_NOMEM;
}

static bool run_whole_transactions(struct restoring *r) {
    struct database *db = r->archive->db;
    struct slice rest = buffer_slice(&r->unfinished), changes;
    database_begin(db);
    while (transaction_read(&rest, &changes)) run_changes(db, changes);
    if (rest.len < r->unfinished.len) memmove(r->unfinished.ptr, rest.ptr, rest.len);
    r->unfinished.len = rest.len;
    bool ran = database_end(db, NULL);
    if (!ran && is_fault_of_this_machine(db->logged_failure))
        return fail(r, sqlite3_errstr(db->logged_failure));
    r->damaged = !ran || db->began_anew;
    return !r->damaged;
}

static bool take_changes(void *restoring, struct slice changes) {
    struct restoring *r = restoring;
    struct archived *s = &r->archive->state;
    s->change_cost += (int64_t)changes.len + ARCHIVE_ENTRY_OVERHEAD;
    if (!changes.len) { /* a claim: the writer before it will never finish */
        r->unfinished.len = 0;
        return true;
    }
    if (!comes_next(r, &changes, s->position)) return false;
    s->position += changes.len;
    buffer_add(&r->unfinished, changes);
    return run_whole_transactions(r);
}

/* Without the cap, which may have been higher where the changes were made. */
static void replay(struct restoring *r) {
    struct database *db = r->archive->db;
    int64_t max_bytes = db->max_bytes;
    db->max_bytes = INT32_MAX;
    read_subject(r, ARCHIVE_CHANGES, take_changes);
    db->max_bytes = max_bytes;
    database_close(db); /* and with it the foreign statements */
    buffer_free(&r->unfinished);
}

bool archive_restore(struct archive *a, struct error *error) {
    struct archive_store *store = a->store;
    struct archived *s = &a->state;
    struct restoring r = {a, error};
    database_close(a->db);
    a->db->began_anew = false;
    if (!store->claim(store, error) ||
        !store->read(store, ARCHIVE_SNAPSHOTS, 0, take_snapshot, &s->base, error))
        return false;
    s->position = s->base.position;
    if (!s->base.size)
        s->base.after = store->sequence;
    else if (fetch_snapshot(&r))
        replay(&r);
    if (r.failed) return false;
    if (r.damaged)
        log_warning("The cluster's copy of %s is damaged. It goes on from what this node has.", a->db->path);
    s->diverged = r.damaged || !s->base.size;
    s->restored = s->untidy = true;
    return true;
}
