#include "monitor/alarm_events.h"

#include "base/json.h"
#include "monitor/internal.h"

enum { EVENTS_KEPT = 10000 };

void alarm_event_add(struct monitor *m, struct slice alarm, int64_t time_ms, const struct value *event) {
    struct arena a = {0};
    struct slice plain = json_text(&a, event);
    char *sealed = arena_alloc(&a, plain.len + BOX_OVERHEAD);
    box_seal(m->seal_key, NO_SLICE, plain, sealed);
    int64_t id =
        database_run(&m->metrics, "INSERT INTO alarm_events VALUES (NULL, ?, ?, ?) RETURNING id",
                     WITH(BYTES(alarm), {time_ms}, BYTES(slice_at(sealed, plain.len + BOX_OVERHEAD))));
    database_run(&m->metrics, "DELETE FROM alarm_events WHERE id <= ?", WITH({id - EVENTS_KEPT}));
    arena_free(&a);
}

#define EVENTS(order)                                                                                  \
    "SELECT id, time, sealed FROM alarm_events WHERE ?1 IN (0, alarm) AND time BETWEEN ?2 AND ?3 AND " \
    "id " order

void alarm_events_list(struct monitor *m, struct arena *a, const struct alarm_event_search *search,
                       alarm_event_visitor *visit, void *context) {
    int64_t after_id = search->after_id || search->oldest_first ? search->after_id : INT64_MAX;
    sqlite3_stmt *query = database_query(
        &m->metrics, search->oldest_first ? EVENTS("> ?4 ORDER BY id") : EVENTS("< ?4 ORDER BY id DESC"),
        WITH(BYTES(search->alarm), {search->from_ms}, {search->to_ms}, {after_id}));
    while (database_next(&m->metrics, query)) {
        struct slice sealed = column_bytes(query, 2);
        char *plain = arena_alloc(a, sealed.len);
        struct error error;
        if (!box_open(m->seal_key, NO_SLICE, sealed, plain)) continue;
        struct value *event = json_parse(a, slice_at(plain, sealed.len - BOX_OVERHEAD), &error);
        if (event && !visit(context, column_int(query, 0), column_int(query, 1), event)) return;
    }
}
