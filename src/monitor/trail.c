/* A transaction is the mark that it follows (8 bytes) and its statements, behind their length (4). A
 * statement is its text with a NUL, behind its length (4), and its parameters, behind their count (1). A
 * parameter is bytes behind their length (4), or IS_NUMBER and a number (8). */
#include "monitor/trail.h"

#include "base/bytes.h"
#include "base/crypto.h"

enum { MARK_WIDTH = 8, LENGTH_WIDTH = 4, NUMBER_WIDTH = 8, PARAMETERS_MAX = 16 };
static const uint32_t IS_NUMBER = UINT32_MAX;

struct transaction {
    struct link link;
    uint64_t from, to;
    int64_t time_ms;
    size_t len;
    char bytes[];
};

static struct transaction *transaction_of(struct link *link) {
    return link ? CONTAINER_OF(link, struct transaction, link) : NULL;
}

struct lineage lineage_read(struct database *db) {
    sqlite3_stmt *query = database_query(db, "SELECT mark, recorded FROM lineage", NULL);
    if (!database_next(db, query)) return (struct lineage){0};
    return (struct lineage){(uint64_t)column_int(query, 0), column_int(query, 1)};
}

uint64_t lineage_advance(struct database *db, int64_t recorded_ms) {
    int64_t mark;
    random_bytes(&mark, sizeof mark);
    database_run(db, "REPLACE INTO lineage VALUES (1, ?, ?)", WITH({mark}, {recorded_ms}));
    return (uint64_t)mark;
}

static void add_uint(struct buffer *out, uint64_t number, size_t width) {
    put_uint(buffer_room(out, width), number, width);
    out->len += width;
}

static void add_sized(struct buffer *out, struct slice bytes) {
    add_uint(out, bytes.len, LENGTH_WIDTH);
    buffer_add(out, bytes);
}

void trail_note(struct trail *t, const char *sql, const struct parameter *parameters, size_t count) {
    ASSERT(count <= PARAMETERS_MAX);
    add_sized(&t->open, slice_at(sql, strlen(sql) + 1));
    add_uint(&t->open, count, 1);
    for (size_t i = 0; i < count; i++) {
        if (parameters[i].bytes.ptr) {
            add_sized(&t->open, parameters[i].bytes);
        } else {
            add_uint(&t->open, IS_NUMBER, LENGTH_WIDTH);
            add_uint(&t->open, (uint64_t)parameters[i].number, NUMBER_WIDTH);
        }
    }
}

static bool replay_statement(struct database *db, struct reader *r) {
    struct parameter parameters[PARAMETERS_MAX] = {0};
    struct slice sql = read_bytes(r, read_uint(r, LENGTH_WIDTH));
    size_t count = read_uint(r, 1);
    if (!sql.len || sql.ptr[sql.len - 1] || count > PARAMETERS_MAX) return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t len = read_uint(r, LENGTH_WIDTH);
        if (len == IS_NUMBER)
            parameters[i].number = (int64_t)read_uint(r, NUMBER_WIDTH);
        else
            parameters[i].bytes = read_bytes(r, len);
    }
    if (r->overrun) return false;
    database_run_foreign(db, sql.ptr, parameters, count);
    return true;
}

size_t trail_replay(struct database *db, struct slice bytes) {
    for (struct reader r = {bytes};;) {
        size_t done = bytes.len - r.rest.len;
        uint64_t from = read_uint(&r, MARK_WIDTH);
        struct reader statements = {read_bytes(&r, read_uint(&r, LENGTH_WIDTH))};
        if (r.overrun) return done;
        bool fits = from == lineage_read(db).mark;
        while (fits && statements.rest.len) fits = replay_statement(db, &statements);
        if (!fits) database_fail(db, SQLITE_MISMATCH);
    }
}

void trail_trim(struct trail *t, int64_t before_ms, size_t bytes_max) {
    LIST_EACH(link, &t->transactions) {
        struct transaction *oldest = transaction_of(link);
        if (oldest->time_ms >= before_ms && t->bytes <= bytes_max) break;
        list_remove(&t->transactions, link);
        t->bytes -= sizeof *oldest + oldest->len;
        free(oldest);
    }
}

void trail_close(struct trail *t, bool committed, int64_t now_ms) {
    if (committed && t->open.len) {
        /* The database was begun anew or replaced. */
        const struct transaction *last = transaction_of(t->transactions.last);
        if (last && last->to != t->open_from) trail_trim(t, INT64_MAX, 0);

        size_t len = MARK_WIDTH + LENGTH_WIDTH + t->open.len;
        struct transaction *x = allocate(sizeof *x + len);
        *x = (struct transaction){.from = t->open_from, .to = t->open_to, .time_ms = now_ms, .len = len};
        char *at = put_uint(put_uint(x->bytes, x->from, MARK_WIDTH), t->open.len, LENGTH_WIDTH);
        put_bytes(at, buffer_slice(&t->open));
        list_push(&t->transactions, &x->link);
        t->bytes += sizeof *x + len;
        t->count++;
    }
    buffer_free(&t->open);
}

void trail_free(struct trail *t) {
    trail_trim(t, INT64_MAX, 0);
    buffer_free(&t->open);
}

static struct transaction *find_after(const struct trail *t, uint64_t mark) {
    struct transaction *x = transaction_of(t->transactions.last);
    while (x && x->from != mark) x = transaction_of(x->link.previous);
    return x;
}

bool trail_leads_from(const struct trail *t, uint64_t mark) { return find_after(t, mark) != NULL; }

bool trail_read(const struct trail *t, uint64_t mark, size_t offset, size_t limit, struct buffer *out) {
    for (struct transaction *x = find_after(t, mark); x; x = transaction_of(x->link.next), offset = 0) {
        size_t left = x->len - MIN(offset, x->len), taken = MIN(left, limit);
        buffer_add(out, slice_at(x->bytes + x->len - left, taken));
        if (taken < left) return true;
        limit -= taken;
    }
    return false;
}
