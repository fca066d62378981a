/* The history of logs. Groups are documents of the catalog; their streams and events are here, under the
 * group's Id. Unless it says otherwise, all of this runs on the monitor's loop between logs_begin and
 * logs_end.
 */
#pragma once

#include "broker/catalog.h"

#define LOG_GROUP_KIND "log-group"

struct monitor;

/* From any thread: a new group's document, which has Id and CreationTime, and may get RetentionDays and Tags.
 */
struct value *log_group_new(struct broker *broker, struct arena *a);

void logs_begin(struct monitor *m); /* first stores what log_write was given */
/* False if history failed, and then nothing was changed. */
bool logs_end(struct monitor *m, struct error *error);

/* Frees what has lapsed or belongs to a deleted group. */
void logs_sweep(struct monitor *m);
/* Drops old events until so many more bytes fit. An automatic stream may go with them, so find it afterwards.
 */
void logs_make_room(struct monitor *m, size_t bytes);
int64_t log_group_bytes(struct monitor *m, const struct document *group);

struct log_stream {
    int64_t id, created_ms;
    int64_t first_ms, last_ms, ingested_ms; /* 0 without events */
    struct slice name;
};

/* The stream's id, or 0. */
int64_t log_stream_find(struct monitor *m, const struct document *group, struct slice name);
/* One that is `automatic` goes away with its last event. */
int64_t log_stream_create(struct monitor *m, const struct document *group, struct slice name, bool automatic);
void log_stream_delete(struct monitor *m, int64_t stream);

struct log_stream_listing {
    struct slice prefix;
    bool by_last_event, descending;
    const struct log_stream *after; /* NULL to start */
    size_t limit;
};

/* Fills up to `limit` streams and returns how many. */
size_t log_streams_list(struct monitor *m, struct arena *a, const struct document *group,
                        const struct log_stream_listing *listing, struct log_stream *streams);

/* Events are stored in chunks. This is an event's identity, and its place in the order of a group. */
struct log_position {
    int64_t time_ms, chunk, index;
};

struct log_event {
    struct log_position position;
    int64_t ingested_ms;
    struct slice stream, message;
};

/* Takes only each event's time and message. */
void log_events_add(struct monitor *m, const struct document *group, int64_t stream,
                    const struct log_event *events, size_t count);

struct log_search {
    const struct document *group;
    int64_t stream;            /* 0 for all */
    int64_t from_ms, to_ms;    /* both inclusive */
    bool backwards;            /* only within one stream */
    struct log_position start; /* forwards it is included, and backwards it is not */
    size_t limit;
    /* Either may be NULL, which takes all. */
    bool (*wants_stream)(const void *context, struct slice name);
    bool (*wants_message)(const void *context, struct slice message);
    const void *context;
};

struct log_page {
    struct log_event *events; /* oldest first, whichever way the search went */
    size_t count;
    bool more;
    struct log_position next; /* the `start` with which to go on */
};

/* Does a bounded amount of work, so a page may be short or empty and yet have more. */
struct log_page log_events_search(struct monitor *m, struct arena *a, const struct log_search *search);
