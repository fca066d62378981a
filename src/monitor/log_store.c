#include "monitor/log_store.h"

#include "base/bytes.h"
#include "monitor/log_chunk.h"

enum { HOUR_MS = 3600 * 1000, DAY_MS = 24 * HOUR_MS };

/* Past this the oldest chunks of the largest group make way, so that a noisy group pushes out only its own.
 */
static const double FULL = 0.9;

const char LOGS_SCHEMA[] =
    "CREATE TABLE IF NOT EXISTS groups (id INTEGER PRIMARY KEY, name, bytes);"
    "CREATE TABLE IF NOT EXISTS streams (id INTEGER PRIMARY KEY AUTOINCREMENT, grp, name, automatic, created,"
    "  first, last, ingested, UNIQUE (grp, name));"
    "CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, grp, stream, first, last,"
    "  ingested, sealed);"
    "CREATE INDEX IF NOT EXISTS of_group ON chunks (grp, first);"
    "CREATE INDEX IF NOT EXISTS forwards ON chunks (stream, first);"
    "CREATE INDEX IF NOT EXISTS backwards ON chunks (stream, last);"
    "CREATE TRIGGER IF NOT EXISTS chunk_added AFTER INSERT ON chunks BEGIN"
    "  UPDATE groups SET bytes = bytes + length(new.sealed) WHERE id = new.grp;"
    "  UPDATE streams SET first = iif(first, min(first, new.first), new.first), last = max(last, new.last),"
    "    ingested = new.ingested WHERE id = new.stream; END;"
    "CREATE TRIGGER IF NOT EXISTS chunk_dropped AFTER DELETE ON chunks BEGIN"
    "  UPDATE groups SET bytes = bytes - length(old.sealed) WHERE id = old.grp;"
    "  DELETE FROM streams WHERE id = old.stream AND automatic"
    "    AND NOT EXISTS (SELECT 1 FROM chunks WHERE stream = old.stream); END;";

struct value *log_group_new(struct broker *broker, struct arena *a) {
    struct value *group = value_new(a, VALUE_OBJECT);
    value_add_int(a, group, "Id", catalog_new_id(broker));
    value_add_int(a, group, "CreationTime", broker_wall_ms(broker));
    return group;
}

void chunk_key(const struct monitor *m, int64_t stream, int64_t ingested_ms, uint8_t key[KEY_LEN]) {
    char purpose[16];
    put_uint(put_uint(purpose, (uint64_t)stream, 8), (uint64_t)(ingested_ms / DAY_MS), 8);
    hmac(slice_at(m->seal_key, KEY_LEN), slice_at(purpose, sizeof purpose), key);
}

int64_t log_group_horizon_ms(const struct monitor *m, const struct document *group) {
    int64_t days = value_int(group->value, "RetentionDays", 0);
    return days ? broker_wall_ms(m->broker) - days * DAY_MS : 0;
}

void logs_begin(struct monitor *m) {
    store_logs(m);
    database_begin(&m->logs);
}

bool logs_end(struct monitor *m, struct error *error) { return database_end(&m->logs, error); }

static void sweep_group(struct monitor *m, int64_t id, struct slice name) {
    struct arena a = {0};
    const struct document *group = catalog_get(m->broker, &a, LOG_GROUP_KIND, name);
    bool deleted = !group || log_group_id(group) != id;
    database_run(&m->logs, "DELETE FROM chunks WHERE grp = ?1 AND first < ?2 AND last < ?2",
                 WITH({id}, {deleted ? INT64_MAX : log_group_horizon_ms(m, group)}));
    if (deleted) {
        database_run(&m->logs, "DELETE FROM streams WHERE grp = ?", WITH({id}));
        database_run(&m->logs, "DELETE FROM groups WHERE id = ?", WITH({id}));
    }
    arena_free(&a);
}

void logs_sweep(struct monitor *m) {
    m->logs_swept_ms = broker_wall_ms(m->broker);
    sqlite3_stmt *groups = database_query(&m->logs, "SELECT id, name FROM groups", NULL);
    while (database_next(&m->logs, groups)) sweep_group(m, column_int(groups, 0), column_bytes(groups, 1));
}

void logs_make_room(struct monitor *m, size_t bytes) {
    if (labs(broker_wall_ms(m->broker) - m->logs_swept_ms) >= HOUR_MS) logs_sweep(m);
    while (database_fullness(&m->logs, bytes) > FULL) {
        bool dropped = database_run(&m->logs,
                                    "DELETE FROM chunks WHERE id IN (SELECT id FROM chunks WHERE grp ="
                                    " (SELECT id FROM groups ORDER BY bytes DESC LIMIT 1)"
                                    " ORDER BY first LIMIT 16) RETURNING 1",
                                    NULL);
        if (!dropped) return;
    }
}

int64_t log_group_bytes(struct monitor *m, const struct document *group) {
    return database_run(&m->logs, "SELECT bytes FROM groups WHERE id = ?", WITH({log_group_id(group)}));
}

int64_t log_stream_find(struct monitor *m, const struct document *group, struct slice name) {
    return database_run(&m->logs, "SELECT id FROM streams WHERE grp = ? AND name = ?",
                        WITH({log_group_id(group)}, BYTES(name)));
}

int64_t log_stream_create(struct monitor *m, const struct document *group, struct slice name,
                          bool automatic) {
    database_run(&m->logs, "INSERT OR IGNORE INTO groups VALUES (?, ?, 0)",
                 WITH({log_group_id(group)}, BYTES(group->name)));
    return database_run(&m->logs, "INSERT INTO streams VALUES (NULL, ?, ?, ?, ?, 0, 0, 0) RETURNING id",
                        WITH({log_group_id(group)}, BYTES(name), {automatic}, {broker_wall_ms(m->broker)}));
}

void log_stream_delete(struct monitor *m, int64_t stream) {
    database_run(&m->logs, "DELETE FROM chunks WHERE stream = ?", WITH({stream}));
    database_run(&m->logs, "DELETE FROM streams WHERE id = ?", WITH({stream}));
}

#define LIST_STREAMS(key, after, order)                                           \
    "SELECT id, created, first, last, ingested, name FROM streams WHERE grp = ?1" \
    " AND name >= ?2 AND name < ?3 AND (?4 OR (" key ") " after ") ORDER BY " order " LIMIT ?7"

size_t log_streams_list(struct monitor *m, struct arena *a, const struct document *group,
                        const struct log_stream_listing *listing, struct log_stream *streams) {
    static const char *const SQL[2][2] = {
        {LIST_STREAMS("name", "> ?6", "name"), LIST_STREAMS("name", "< ?6", "name DESC")},
        {LIST_STREAMS("last, name", "> (?5, ?6)", "last, name"),
         LIST_STREAMS("last, name", "< (?5, ?6)", "last DESC, name DESC")},
    };
    struct log_stream after = listing->after ? *listing->after : (struct log_stream){.name = S("")};
    struct slice first = arena_printf(a, "%.*s", SLICE_ARG(listing->prefix));
    sqlite3_stmt *query = database_query(&m->logs, SQL[listing->by_last_event][listing->descending],
                                         WITH({log_group_id(group)}, BYTES(first),
                                              BYTES(arena_printf(a, "%s\xff", first.ptr)), {!listing->after},
                                              {after.last_ms}, BYTES(after.name), {(int64_t)listing->limit}));
    size_t count = 0;
    while (database_next(&m->logs, query))
        streams[count++] = (struct log_stream){column_int(query, 0), column_int(query, 1),
                                               column_int(query, 2), column_int(query, 3),
                                               column_int(query, 4), arena_copy(a, column_bytes(query, 5))};
    return count;
}

/* Returns how many of the events it took. */
static size_t add_chunk(struct monitor *m, int64_t group, int64_t stream, const struct log_event *events,
                        size_t count) {
    struct buffer plain = {0};
    int64_t first_ms = events->position.time_ms, last_ms = first_ms, now_ms = broker_wall_ms(m->broker);
    size_t taken = 0;
    for (; taken < count && plain.len < CHUNK_BYTES; taken++) {
        int64_t time_ms = events[taken].position.time_ms;
        if (time_ms < last_ms || time_ms - first_ms > CHUNK_SPAN_MS) break;
        last_ms = time_ms;
        char *at = buffer_room(&plain, OFFSET_WIDTH + LENGTH_WIDTH);
        put_uint(put_uint(at, (uint64_t)(time_ms - first_ms), OFFSET_WIDTH), events[taken].message.len,
                 LENGTH_WIDTH);
        plain.len += OFFSET_WIDTH + LENGTH_WIDTH;
        buffer_add(&plain, events[taken].message);
    }

    uint8_t key[KEY_LEN];
    char *sealed = allocate(plain.len + BOX_OVERHEAD);
    chunk_key(m, stream, now_ms, key);
    box_seal(key, NO_SLICE, buffer_slice(&plain), sealed);
    database_run(&m->logs, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                 WITH({group}, {stream}, {first_ms}, {last_ms}, {now_ms},
                      BYTES(slice_at(sealed, plain.len + BOX_OVERHEAD))));
    free(sealed);
    buffer_free(&plain);
    return taken;
}

void log_events_add(struct monitor *m, const struct document *group, int64_t stream,
                    const struct log_event *events, size_t count) {
    for (size_t at = 0; at < count;) at += add_chunk(m, log_group_id(group), stream, events + at, count - at);
    logs_make_room(m, 0);
}
