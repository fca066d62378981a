#include "monitor/database.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/log.h"

enum { PAGE_BYTES = 4096, CHECKPOINT_PAGES = 1000 };
/* Past its first few MiB, a file grows only while it leaves this much of the disk to the journal. */
enum { ASSURED_BYTES = 8 * MIB, LEFT_FREE_BYTES = 256 * MIB };

/* A power cut may lose the last commits, but leaves the file whole. */
#define SETTINGS                                                                                    \
    "PRAGMA page_size = 4096; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"          \
    "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304; PRAGMA temp_store = MEMORY;" \
    "PRAGMA cache_size = -2048; PRAGMA secure_delete = OFF; %s"

/* SQLite itself gives this status only to files that are shared, which ours are not. */
enum { REFUSED_BY_OBSERVER = SQLITE_PROTOCOL };

static const char *cause_of(int failure) {
    return failure == REFUSED_BY_OBSERVER ? "the cluster's copy is out of reach" : sqlite3_errstr(failure);
}

static bool check(struct database *db, int status) {
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE && !db->failure)
        db->failure = status;
    return !db->failure;
}

void database_close(struct database *db) {
    for (size_t i = 0; i < DATABASE_STATEMENTS_MAX; i++) sqlite3_finalize(db->statements[i].prepared);
    memset(db->statements, 0, sizeof db->statements);
    sqlite3_close(db->sqlite);
    db->sqlite = NULL;
    db->allowed_bytes = 0;
}

static void open_database(struct database *db) {
    /* Made here because SQLite would let everyone read it. */
    int fd = db->path ? open(db->path, O_CREAT | O_RDWR | O_CLOEXEC, 0600) : -1;
    if (fd >= 0) close(fd);

    struct arena a = {0};
    const char *set_up = arena_printf(&a, SETTINGS, db->schema).ptr;
    if (!check(db, sqlite3_open_v2(db->path ? db->path : ":memory:", &db->sqlite,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)) ||
        !check(db, sqlite3_exec(db->sqlite, set_up, NULL, NULL, NULL)))
        database_close(db);
    arena_free(&a);
}

/* Our statements are constants, so a plain error means that the tables are not ours. */
static bool is_damage(int failure) {
    return failure == SQLITE_CORRUPT || failure == SQLITE_NOTADB || failure == SQLITE_ERROR;
}

static void set_aside(struct database *db) {
    database_close(db);
    db->began_anew = true;
    if (!db->path) return;
    struct arena a = {0};
    const char *aside = arena_printf(&a, "%s.damaged", db->path).ptr;
    if (rename(db->path, aside) == 0)
        log_warning("%s is damaged (%s). It is now %s, and its history starts anew.", db->path,
                    sqlite3_errstr(db->failure), aside);
    unlink(arena_printf(&a, "%s-wal", db->path).ptr);
    arena_free(&a);
}

/* False if there is no telling. */
static bool spare_bytes(const char *path, int64_t *spare) {
    struct statvfs disk;
    if (!path || statvfs(path, &disk) != 0 || !disk.f_blocks) return false;
    *spare = MAX((int64_t)(disk.f_bavail * disk.f_frsize) - LEFT_FREE_BYTES, 0);
    return true;
}

bool database_has_room_at(const char *path, int64_t bytes) {
    int64_t spare;
    return !spare_bytes(path, &spare) || bytes <= MAX(spare, ASSURED_BYTES);
}

static void limit_size(struct database *db) {
    int64_t allowed = db->max_bytes, spare;
    if (spare_bytes(db->path, &spare)) {
        int64_t size = database_run(db, "PRAGMA page_count", NULL) * PAGE_BYTES;
        allowed = MIN(allowed, MAX(size + spare, ASSURED_BYTES));
    }
    if (db->failure || allowed == db->allowed_bytes) return;
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA max_page_count = %ld", allowed / PAGE_BYTES);
    if (check(db, sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL))) db->allowed_bytes = allowed;
}

void database_begin(struct database *db) {
    if (db->observer && !db->observer->beginning(db->observer)) {
        database_fail(db, REFUSED_BY_OBSERVER);
        return;
    }
    if (!db->sqlite) open_database(db);
    if (is_damage(db->failure)) {
        set_aside(db);
        db->failure = 0;
        open_database(db);
    }
    database_run(db, "BEGIN", NULL);
    limit_size(db);
}

static bool commit_or_undo(struct database *db, struct error *error) {
    for (size_t i = 0; i < DATABASE_STATEMENTS_MAX; i++) sqlite3_reset(db->statements[i].prepared);
    bool writes = db->sqlite && sqlite3_txn_state(db->sqlite, NULL) == SQLITE_TXN_WRITE;
    database_run(db, "COMMIT", NULL);
    int failure = db->failure;
    if (!failure) {
        if (writes) db->logged_failure = 0;
        return true;
    }

    if (db->sqlite) sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    if (is_damage(failure))
        set_aside(db);
    else if (failure != db->logged_failure)
        log_warning("History is being lost, because %s cannot be used: %s. The queues are not affected.",
                    db->path ? db->path : "its memory", cause_of(failure));
    db->logged_failure = failure;
    db->failure = 0;
    if (error)
        error_set(error, &ERROR_UNAVAILABLE, "The history cannot be used at present: %s.", cause_of(failure));
    return false;
}

bool database_end(struct database *db, struct error *error) {
    bool committed = commit_or_undo(db, error);
    if (db->observer) db->observer->ended(db->observer, committed);
    return committed;
}

sqlite3_stmt *database_query(struct database *db, const char *sql, const struct parameter *parameters) {
    if (db->failure) return NULL;
    size_t at = 0;
    while (db->statements[at].sql && db->statements[at].sql != sql) ASSERT(++at < DATABASE_STATEMENTS_MAX);
    sqlite3_stmt **query = &db->statements[at].prepared;
    if (!*query && !check(db, sqlite3_prepare_v2(db->sqlite, sql, -1, query, NULL))) return NULL;
    db->statements[at].sql = sql;

    sqlite3_reset(*query);
    for (int i = 0; parameters && i < sqlite3_bind_parameter_count(*query); i++) {
        struct slice bytes = parameters[i].bytes;
        check(db, bytes.ptr ? sqlite3_bind_blob64(*query, i + 1, bytes.ptr, bytes.len, SQLITE_STATIC)
                            : sqlite3_bind_int64(*query, i + 1, parameters[i].number));
    }
    return *query;
}

bool database_next(struct database *db, sqlite3_stmt *query) {
    if (db->failure) return false;
    int status = sqlite3_step(query);
    return check(db, status) && status == SQLITE_ROW;
}

int64_t database_run(struct database *db, const char *sql, const struct parameter *parameters) {
    int64_t result = 0;
    sqlite3_stmt *query = database_query(db, sql, parameters);
    while (database_next(db, query)) result = column_int(query, 0);
    if (db->observer && !db->failure && !sqlite3_stmt_readonly(query) && sqlite3_changes(db->sqlite) &&
        !db->observer->changed(db->observer, sql, parameters, (size_t)sqlite3_bind_parameter_count(query)))
        database_fail(db, REFUSED_BY_OBSERVER);
    return result;
}

void database_fail(struct database *db, int status) { check(db, status); }

void database_run_foreign(struct database *db, const char *sql, const struct parameter *parameters,
                          size_t count) {
    const size_t last = DATABASE_STATEMENTS_MAX - 8; /* leaves room for the caller's own */
    size_t at = 0;
    while (at < last && db->statements[at].sql && strcmp(db->statements[at].sql, sql) != 0) at++;
    if (db->failure) return;
    sqlite3_stmt **query = &db->statements[at].prepared;
    if (!*query && check(db, sqlite3_prepare_v2(db->sqlite, sql, -1, query, NULL)))
        db->statements[at].sql = sqlite3_sql(*query);
    if (db->statements[at].sql && strcmp(db->statements[at].sql, sql) == 0 &&
        (size_t)sqlite3_bind_parameter_count(*query) == count)
        database_run(db, db->statements[at].sql, parameters);
    else
        database_fail(db, SQLITE_MISMATCH);
}

static bool measure(struct database *db, int64_t *size, int64_t *used, struct error *error) {
    database_begin(db);
    *size = database_run(db, "PRAGMA page_count", NULL) * PAGE_BYTES;
    *used = *size - database_run(db, "PRAGMA freelist_count", NULL) * PAGE_BYTES;
    return database_end(db, error);
}

bool database_freeze(struct database *db, int64_t *size, struct error *error) {
    int64_t used;
    if (!measure(db, size, &used, error)) return false;
    /* A file that grew under a higher cap keeps its free pages. */
    if (*size > db->max_bytes && used <= db->max_bytes &&
        !sqlite3_exec(db->sqlite, "VACUUM", NULL, NULL, NULL) && !measure(db, size, &used, error))
        return false;
    if (*size > db->max_bytes)
        return refuse(error, &ERROR_UNAVAILABLE, "it has yet to shrink to %ld KiB", db->max_bytes / KIB);
    int status = sqlite3_wal_checkpoint_v2(db->sqlite, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    if (status) return refuse(error, &ERROR_UNAVAILABLE, "%s", sqlite3_errstr(status));
    sqlite3_wal_autocheckpoint(db->sqlite, 0);
    return true;
}

bool database_read_frozen(struct database *db, int64_t offset, char *out, size_t len) {
    /* SQLite's own, because closing another descriptor of the file would drop its lock. */
    sqlite3_file *file = NULL;
    sqlite3_file_control(db->sqlite, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return file->pMethods->xRead(file, out, (int)len, offset) == SQLITE_OK;
}

void database_thaw(struct database *db) {
    if (db->sqlite) sqlite3_wal_autocheckpoint(db->sqlite, CHECKPOINT_PAGES);
}

double database_fullness(struct database *db, size_t more_bytes) {
    int64_t pages = database_run(db, "PRAGMA page_count", NULL);
    pages -= database_run(db, "PRAGMA freelist_count", NULL);
    return db->failure ? 0 : (double)(pages * PAGE_BYTES + (int64_t)more_bytes) / (double)db->allowed_bytes;
}

struct slice column_bytes(sqlite3_stmt *query, int column) {
    const void *bytes = sqlite3_column_blob(query, column);
    return bytes ? slice_at(bytes, (size_t)sqlite3_column_bytes(query, column)) : S("");
}
