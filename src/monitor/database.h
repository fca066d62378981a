/* A SQLite file that is opened on first use, stays under a size, leaves room on the disk, and is begun anew
 * if it is damaged. For one thread. A failure is remembered until the transaction ends, and until then all
 * else does nothing, so callers check once, at database_end. */
#pragma once

#include <sqlite3.h>

#include "base/arena.h"
#include "base/error.h"

enum { DATABASE_STATEMENTS_MAX = 40 };

/* To begin with, set the first three and leave the rest zeroes. */
struct database {
    const char *path; /* NULL keeps it in memory */
    const char *schema;
    int64_t max_bytes;

    struct database_observer *observer; /* may be NULL */
    bool began_anew;                    /* after damage; for the observer to clear */
    sqlite3 *sqlite;
    int64_t allowed_bytes; /* max_bytes, or less while the disk is short */
    int failure, logged_failure;
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[DATABASE_STATEMENTS_MAX];
};

/* A parameter: bytes if bytes.ptr is set, else the number. */
struct parameter {
    int64_t number;
    struct slice bytes;
};

/* Is told of each statement that changed something, so all of those go through database_run, and none may
 * depend on anything but the database and its parameters. The first two may fail the transaction. */
struct database_observer {
    bool (*beginning)(struct database_observer *);
    bool (*changed)(struct database_observer *, const char *sql, const struct parameter *, size_t count);
    void (*ended)(struct database_observer *, bool committed);
};

#define BYTES(slice) \
    { .bytes = (slice) }
#define WITH(...) \
    (const struct parameter[]) { __VA_ARGS__ }

void database_close(struct database *db);
void database_begin(struct database *db);
/* Commits, or undoes everything and fails with ERROR_UNAVAILABLE. `error` may be NULL. */
bool database_end(struct database *db, struct error *error);

/* `sql` is a constant, and may have one query under way at a time. The parameters must outlive the query. */
sqlite3_stmt *database_query(struct database *db, const char *sql, const struct parameter *parameters);
/* Moves to the next row. */
bool database_next(struct database *db, sqlite3_stmt *query);
/* Runs to the end, and returns the first column of the last row, or 0. */
int64_t database_run(struct database *db, const char *sql, const struct parameter *parameters);
/* The same for a text that is not a constant, but is one of a few. */
void database_run_foreign(struct database *db, const char *sql, const struct parameter *parameters,
                          size_t count);
/* Makes the transaction fail, with a status of SQLite's. */
void database_fail(struct database *db, int status);
/* How much of allowed_bytes would be in use with so many more; 1 is all. */
double database_fullness(struct database *db, size_t more_bytes);

/* Whether that file, which must exist, may take so many more bytes. */
bool database_has_room_at(const char *path, int64_t bytes);

/* Between transactions. Until it is thawed or closed, changes go only to the write-ahead log, so that the
 * file stays as it is and can be read bit by bit. Fails if the file cannot be brought under max_bytes. */
MUST_USE bool database_freeze(struct database *db, int64_t *size, struct error *error);
MUST_USE bool database_read_frozen(struct database *db, int64_t offset, char *out, size_t len);
void database_thaw(struct database *db);

static inline int64_t column_int(sqlite3_stmt *query, int column) {
    return sqlite3_column_int64(query, column);
}
/* Borrowed until the next row. */
struct slice column_bytes(sqlite3_stmt *query, int column);
