/* The latest transactions of a database, as the statements that changed it, for its copies to run too.
 *
 * Each ends by giving the database a new random mark. So two databases with one mark have the same rows, and
 * a copy's mark says what it lacks. Mark 0 is the empty database. */
#pragma once

#include "base/buffer.h"
#include "base/list.h"
#include "monitor/database.h"

struct lineage {
    uint64_t mark;
    int64_t recorded_ms; /* for how long it has been written to, leaving out the quiet times */
};

/* All zeroes is an empty one. */
struct trail {
    struct list transactions;
    size_t bytes;
    uint64_t count; /* of all that were ever kept */

    struct buffer open;
    uint64_t open_from, open_to;
};

/* These three are for within a transaction of `db`. */

struct lineage lineage_read(struct database *db);
/* Returns the new mark. */
uint64_t lineage_advance(struct database *db, int64_t recorded_ms);
/* Runs the whole transactions at the start of `bytes`, and returns their length. One that does not follow
 * from the database's mark is a failure of the database. */
size_t trail_replay(struct database *db, struct slice bytes);

void trail_note(struct trail *t, const char *sql, const struct parameter *parameters, size_t count);
/* Ends the open transaction, which led from open_from to open_to. */
void trail_close(struct trail *t, bool committed, int64_t now_ms);
/* Drops those from before that time, and the oldest of what is over the size. */
void trail_trim(struct trail *t, int64_t before_ms, size_t bytes_max);
void trail_free(struct trail *t);

bool trail_leads_from(const struct trail *t, uint64_t mark);
/* Adds up to `limit` bytes of what follows the mark, from `offset` on. True if there is more. */
bool trail_read(const struct trail *t, uint64_t mark, size_t offset, size_t limit, struct buffer *out);
