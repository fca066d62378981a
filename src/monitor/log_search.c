/* Chunks of different streams overlap in time. A search reads them in order of their nearer edge; whatever
 * lies before the edge of the first unread one is then known to be complete, and can be sorted and given. */
#include "base/bytes.h"
#include "monitor/log_chunk.h"
#include "monitor/log_store.h"

/* An event counts towards a page's bytes as Amazon counts it. */
enum { PAGE_BYTES = MIB, EVENT_OVERHEAD = 26, SCAN_BYTES = 16 * MIB, CHUNK_COST = KIB };

#define CHUNKS(where, order)                                                             \
    "SELECT c.id, c.first, c.last, c.ingested, c.stream, s.name, c.sealed FROM chunks c" \
    " JOIN streams s ON s.id = c.stream WHERE " where " BETWEEN ?2 AND ?3 ORDER BY " order
enum { ID, FIRST, LAST, INGESTED, STREAM, STREAM_NAME, SEALED };

struct scan {
    struct monitor *monitor;
    struct arena *arena;
    struct log_search search;
    struct buffer found, plain; /* `found` is an array of struct log_event */
    size_t found_bytes, scanned_bytes;
};

static int compare_positions(const void *left, const void *right) {
    const struct log_position *a = left, *b = right;
    if (a->time_ms != b->time_ms) return COMPARE(a->time_ms, b->time_ms);
    return a->chunk != b->chunk ? COMPARE(a->chunk, b->chunk) : COMPARE(a->index, b->index);
}

/* Whether the search, once it is at `place`, has yet to give the event at `event`. */
static bool lies_ahead(const struct log_search *search, struct log_position event,
                       struct log_position place) {
    return (compare_positions(&event, &place) < 0) == search->backwards;
}

static sqlite3_stmt *query_chunks(struct monitor *m, const struct log_search *s) {
    int64_t from_ms = s->backwards ? s->from_ms : MAX(s->from_ms, s->start.time_ms) - CHUNK_SPAN_MS;
    int64_t to_ms = s->backwards ? MIN(s->to_ms, s->start.time_ms) + CHUNK_SPAN_MS : s->to_ms;
    const char *sql = s->backwards ? CHUNKS("c.stream = ?1 AND c.last", "c.last DESC, c.id DESC")
                      : s->stream  ? CHUNKS("c.stream = ?1 AND c.first", "c.first, c.id")
                                   : CHUNKS("c.grp = ?1 AND c.first", "c.first, c.id");
    return database_query(&m->logs, sql,
                          WITH({s->stream ? s->stream : log_group_id(s->group)}, {from_ms}, {to_ms}));
}

/* Empty if it is damaged. */
static struct slice open_chunk(struct scan *scan, sqlite3_stmt *chunk) {
    uint8_t key[KEY_LEN];
    struct slice sealed = column_bytes(chunk, SEALED);
    char *plain = buffer_room(&scan->plain, sealed.len);
    chunk_key(scan->monitor, column_int(chunk, STREAM), column_int(chunk, INGESTED), key);
    scan->scanned_bytes += sealed.len;
    return slice_at(plain, box_open(key, NO_SLICE, sealed, plain) ? sealed.len - BOX_OVERHEAD : 0);
}

static void scan_chunk(struct scan *scan, sqlite3_stmt *chunk) {
    const struct log_search *s = &scan->search;
    struct log_event event = {{.chunk = column_int(chunk, ID)}, column_int(chunk, INGESTED)};
    struct slice stream = column_bytes(chunk, STREAM_NAME);
    if (s->wants_stream && !s->wants_stream(s->context, stream)) return;

    for (struct reader r = {open_chunk(scan, chunk)}; r.rest.len && !r.overrun; event.position.index++) {
        int64_t time_ms = column_int(chunk, FIRST) + (int64_t)read_uint(&r, OFFSET_WIDTH);
        struct slice message = read_bytes(&r, read_uint(&r, LENGTH_WIDTH));
        event.position.time_ms = time_ms;
        if (time_ms < s->from_ms || time_ms > s->to_ms || !lies_ahead(s, event.position, s->start)) continue;
        if (s->wants_message && !s->wants_message(s->context, message)) continue;
        if (!event.stream.ptr) event.stream = arena_copy(scan->arena, stream);
        event.message = arena_copy(scan->arena, message);
        buffer_add(&scan->found, slice_at(&event, sizeof event));
        scan->found_bytes += message.len + EVENT_OVERHEAD;
    }
}

/* Sets *edge if it stopped before the last chunk. */
static bool scan_chunks(struct scan *scan, struct log_position *edge) {
    const struct log_search *s = &scan->search;
    for (sqlite3_stmt *chunk = query_chunks(scan->monitor, s); database_next(&scan->monitor->logs, chunk);) {
        struct log_position first = {column_int(chunk, FIRST), column_int(chunk, ID), 0},
                            end = {column_int(chunk, LAST), first.chunk, INT64_MAX};
        if (!lies_ahead(s, s->backwards ? first : end, s->start)) continue;
        *edge = s->backwards ? end : first;
        bool enough = scan->found.len / sizeof(struct log_event) > s->limit ||
                      scan->found_bytes > PAGE_BYTES || scan->scanned_bytes > SCAN_BYTES;
        if (enough && !lies_ahead(s, s->start, *edge) && compare_positions(&s->start, edge)) return true;
        scan->scanned_bytes += CHUNK_COST;
        scan_chunk(scan, chunk);
    }
    return false;
}

struct log_page log_events_search(struct monitor *m, struct arena *a, const struct log_search *search) {
    struct scan scan = {m, a, *search};
    scan.search.from_ms = MAX(search->from_ms, log_group_horizon_ms(m, search->group));
    struct log_position edge = {0};
    bool stopped = scan_chunks(&scan, &edge);
    buffer_free(&scan.plain);

    size_t found = scan.found.len / sizeof(struct log_event), bytes = 0;
    struct log_event *events = ARENA_ARRAY(a, struct log_event, found);
    put_bytes((char *)events, buffer_slice(&scan.found));
    buffer_free(&scan.found);
    qsort(events, found, sizeof *events, compare_positions);

    struct log_page page = {events, .more = stopped, .next = search->start};
    for (; page.count < found; page.count++) {
        const struct log_event *event = &events[search->backwards ? found - 1 - page.count : page.count];
        if (stopped && lies_ahead(search, event->position, edge)) break;
        bytes += event->message.len + EVENT_OVERHEAD;
        if (page.count == search->limit || (page.count && bytes > PAGE_BYTES)) {
            page.more = true;
            stopped = false;
            break;
        }
        page.next = event->position;
        page.next.index += !search->backwards;
    }
    if (stopped) page.next = edge;
    if (search->backwards) page.events += found - page.count;
    return page;
}
