/* Lines wait here, in bounded memory, until the monitor's loop stores them. */
#include "monitor/log_writer.h"

#include "base/encoding.h"
#include "monitor/internal.h"
#include "monitor/log_store.h"

/* Between two stores. A group's first few lines always have room, however many others flood. */
enum { GROUP_BYTES_MAX = 4 * MIB, GROUP_BYTES_ASSURED = 64 * KIB, ALL_BYTES_MAX = 12 * MIB };

struct waiting_group {
    struct table_link link;
    struct link of_intake;
    struct slice name;
    struct list streams;
    size_t bytes;
};

struct waiting_stream {
    struct table_link link;
    struct link of_group;
    struct buffer events; /* an array of struct log_event */
    struct slice name;
    size_t dropped;
};

/* Names are told apart by their keyed 64-bit hashes alone. */
static struct waiting_group *group_named(struct monitor *m, struct slice name) {
    struct intake *in = &m->intake.waiting;
    uint64_t hash = keyed_hash(m->hash_key, name);
    struct waiting_group *g = TABLE_ITEM(table_find(&in->groups, hash), struct waiting_group, link);
    if (g) return g;
    g = ARENA_NEW(&in->arena, struct waiting_group);
    g->name = arena_copy(&in->arena, name);
    table_add(&in->groups, &g->link, hash);
    list_push(&in->in_order, &g->of_intake);
    return g;
}

static void free_events(void *events) { buffer_free(events); }

static struct waiting_stream *stream_named(struct monitor *m, struct waiting_group *g, struct slice name) {
    struct intake *in = &m->intake.waiting;
    uint64_t hash = keyed_hash(m->hash_key, name) + 3 * g->link.hash;
    struct waiting_stream *s = TABLE_ITEM(table_find(&in->streams, hash), struct waiting_stream, link);
    if (s) return s;
    s = ARENA_NEW(&in->arena, struct waiting_stream);
    s->name = arena_copy(&in->arena, name);
    arena_defer(&in->arena, free_events, &s->events);
    table_add(&in->streams, &s->link, hash);
    list_push(&g->streams, &s->of_group);
    return s;
}

static void add_event(struct waiting_stream *s, int64_t time_ms, struct slice message) {
    struct log_event event = {{time_ms}, .message = message};
    buffer_add(&s->events, slice_at(&event, sizeof event));
}

/* NULL if the journal has no room for it. */
static const struct document *ensure_group(struct broker *broker, struct arena *a, struct slice name) {
    const struct document *group = catalog_get(broker, a, LOG_GROUP_KIND, name);
    if (group) return group;
    struct error error;
    catalog_lock(broker);
    bool exists = catalog_get(broker, a, LOG_GROUP_KIND, name) ||
                  catalog_put(broker, LOG_GROUP_KIND, name, log_group_new(broker, a), &error);
    catalog_unlock(broker);
    return exists ? catalog_get(broker, a, LOG_GROUP_KIND, name) : NULL;
}

void log_write(struct monitor *m, struct slice group, struct slice stream, struct slice line) {
    line = slice_head(line, LOG_LINE_BYTES_MAX);
    size_t cost = line.len + sizeof(struct log_event);
    pthread_mutex_lock(&m->intake.lock);
    struct intake *in = &m->intake.waiting;
    struct waiting_group *g = group_named(m, group);
    bool is_first = !g->streams.first;
    struct waiting_stream *s = stream_named(m, g, stream);
    if (s->dropped || g->bytes + cost > (in->bytes < ALL_BYTES_MAX ? GROUP_BYTES_MAX : GROUP_BYTES_ASSURED)) {
        s->dropped++;
    } else {
        g->bytes += cost;
        in->bytes += cost;
        add_event(s, broker_wall_ms(m->broker), arena_copy(&in->arena, line));
    }
    pthread_mutex_unlock(&m->intake.lock);
    chore_ask(&m->store_logs);
    if (!is_first) return;

    /* Now, so that a caller who has a function's result also finds its log. */
    struct arena a = {0};
    ensure_group(m->broker, &a, group);
    arena_free(&a);
}

static struct slice as_utf8(struct arena *a, struct slice bytes) {
    if (utf8_valid(bytes)) return bytes;
    struct buffer text = {0};
    for (uint32_t code_point; bytes.len;) {
        const char *start = bytes.ptr;
        bool valid = utf8_next(&bytes, &code_point);
        buffer_add(&text, valid ? slice_at(start, (size_t)(bytes.ptr - start)) : S("\xef\xbf\xbd"));
    }
    return arena_take_buffer(a, &text);
}

static void store_stream(struct monitor *m, struct arena *a, const struct document *group,
                         struct waiting_stream *s) {
    if (s->dropped)
        add_event(s, broker_wall_ms(m->broker),
                  arena_printf(a, "[sluice] %zu lines were dropped: this log group writes too fast.\n",
                               s->dropped));
    struct log_event *events = (struct log_event *)s->events.ptr;
    size_t count = s->events.len / sizeof *events, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        events[i].message = as_utf8(a, events[i].message);
        bytes += events[i].message.len;
    }
    logs_make_room(m, bytes);
    int64_t stream = log_stream_find(m, group, s->name);
    log_events_add(m, group, stream ? stream : log_stream_create(m, group, s->name, true), events, count);
}

void intake_free(struct intake *in) {
    table_free(&in->groups);
    table_free(&in->streams);
    arena_free(&in->arena);
}

void store_logs(struct monitor *m) {
    pthread_mutex_lock(&m->intake.lock);
    struct intake in = m->intake.waiting;
    m->intake.waiting = (struct intake){0};
    pthread_mutex_unlock(&m->intake.lock);
    if (!in.in_order.first) return;

    database_begin(&m->logs);
    LIST_EACH(link, &in.in_order) {
        const struct waiting_group *g = CONTAINER_OF(link, struct waiting_group, of_intake);
        const struct document *group = ensure_group(m->broker, &in.arena, g->name);
        if (!group) continue;
        LIST_EACH(stream, &g->streams)
            store_stream(m, &in.arena, group, CONTAINER_OF(stream, struct waiting_stream, of_group));
    }
    database_end(&m->logs, NULL);
    intake_free(&in);
}
