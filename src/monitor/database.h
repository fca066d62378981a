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
/* How much of allowed_bytes would be in use with so many more; 1 is all. */
double database_fullness(struct database *db, size_t more_bytes);

static inline int64_t column_int(sqlite3_stmt *query, int column) {
    return sqlite3_column_int64(query, column);
}
/* Borrowed until the next row. */
struct slice column_bytes(sqlite3_stmt *query, int column);
