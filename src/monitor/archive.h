/* Keeps a database in an archive store, as a snapshot of its file and the changes since. Before its first use
 * the file is rebuilt from there; only if the store has no snapshot does the file count as it is.
 *
 * For the database's thread. It blocks that, in its turns and when a transaction begins. */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "monitor/archive_store.h"
#include "monitor/database.h"

/* An entry of pages or of changes begins with its place in the file, or among all the changes' bytes. */
enum { PLACE_WIDTH = 8 };

struct archive_snapshot {
    uint64_t after;    /* the sequence at which it was begun: its pages, and later changes, follow */
    uint64_t position; /* of the first change that it lacks */
    uint64_t size;
    bool is_odd;
};

struct archive {
    struct database_observer observer;
    struct database *db;
    struct archive_store *store;
    const struct clock *clock;
    void (*wake)(void *context); /* asks for a turn */
    void *context;
    _Atomic int64_t deadline_ms; /* 0 until it is hurried */
    int64_t patient_until_ms, resting_until_ms;
    bool complained;
    bool refused_writes; /* for the user to clear */

    /* All zeroes until the file is restored. */
    struct archived {
        bool restored;
        bool untidy;   /* the store may hold what is no longer needed */
        bool diverged; /* its changes do not lead to the file, so no more go there until a snapshot has */
        struct archive_snapshot base;
        uint64_t position;   /* of the next change to be stored */
        int64_t change_cost; /* of those in the store */
        struct buffer open, pending;

        bool uploading;
        struct archive_snapshot next;
        uint64_t uploaded;
        int64_t change_cost_before; /* that the next snapshot makes needless */
    } state;
};

/* Lowers the database's cap to what the store has room for. All are borrowed. */
void archive_open(struct archive *a, struct database *db, struct archive_store *store,
                  const struct clock *clock, void (*wake)(void *), void *context);
void archive_close(struct archive *a);
/* Does a short stretch of what there is to do. True if it needs another turn. */
bool archive_take_turn(struct archive *a);
/* Takes turns until the store has all changes, or one fails. */
void archive_flush(struct archive *a);
/* From any thread. From now on each change is stored at once, and after that time nothing is begun. */
void archive_hurry(struct archive *a, int64_t within_ms);

/* Between archive.c and archive_restore.c. */

MUST_USE bool archive_restore(struct archive *a, struct error *error);
MUST_USE bool archive_has_time(const struct archive *a, struct error *error);
void archive_stage_snapshot(struct archive *a, const struct archive_snapshot *snapshot);

static inline enum archive_subject pages_subject(bool is_odd) {
    return is_odd ? ARCHIVE_ODD_PAGES : ARCHIVE_EVEN_PAGES;
}
