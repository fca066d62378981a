#include "api/logs/handlers.h"
#include "api/paging.h"
#include "base/bytes.h"
#include "base/encoding.h"

enum { NAME_CHARS_MAX = 512, PAGE_MAX = 50 };

bool find_stream(struct request *r, int64_t *stream) {
    *stream = log_stream_find(api_monitor(r->api), r->resource, value_text(r->input, "logStreamName"));
    return *stream || refuse(r->error, &LOGS_NOT_FOUND, "The specified log stream does not exist.");
}

static bool create_stream(struct request *r) {
    struct slice name = value_text(r->input, "logStreamName");
    if (!name.len || utf8_length(name) > NAME_CHARS_MAX || slice_contains(name, S(":")) ||
        slice_contains(name, S("*")))
        return refuse(r->error, &LOGS_INVALID,
                      "A log stream's name must be 1 to %d characters, without : or *.", NAME_CHARS_MAX);
    if (log_stream_find(api_monitor(r->api), r->resource, name))
        return refuse(r->error, &LOGS_EXISTS, "The specified log stream already exists");
    log_stream_create(api_monitor(r->api), r->resource, name, false);
    return true;
}

static bool delete_stream(struct request *r) {
    int64_t stream;
    if (!find_stream(r, &stream)) return false;
    log_stream_delete(api_monitor(r->api), stream);
    return true;
}

static void describe_stream(struct request *r, struct value *list, const struct log_stream *stream) {
    struct arena *a = r->arena;
    struct value *shown = value_add(a, list, NULL, VALUE_OBJECT);
    value_add_text(a, shown, "logStreamName", stream->name);
    value_add_int(a, shown, "creationTime", stream->created_ms);
    if (stream->ingested_ms) {
        value_add_int(a, shown, "firstEventTimestamp", stream->first_ms);
        value_add_int(a, shown, "lastEventTimestamp", stream->last_ms);
        value_add_int(a, shown, "lastIngestionTime", stream->ingested_ms);
    }
    value_add_text(
        a, shown, "arn",
        log_group_arn(r, r->resource_name, arena_printf(a, ":log-stream:%.*s", SLICE_ARG(stream->name))));
    value_add_int(a, shown, "storedBytes", 0); /* as on Amazon since 2019 */
}

static struct slice token_after(struct request *r, const struct log_stream *last) {
    char *bytes = arena_alloc(r->arena, 8 + last->name.len);
    put_bytes(put_uint(bytes, (uint64_t)last->last_ms, 8), last->name);
    return page_token_make(r, slice_at(bytes, 8 + last->name.len));
}

static bool describe_streams(struct request *r) {
    struct slice order = value_text(r->input, "orderBy");
    struct log_stream_listing listing = {value_text(r->input, "logStreamNamePrefix"),
                                         slice_is(order, "LastEventTime"),
                                         value_bool(r->input, "descending", false)};
    if (order.ptr && !listing.by_last_event && !slice_is(order, "LogStreamName"))
        return refuse(r->error, &LOGS_INVALID, "orderBy must be LogStreamName or LastEventTime.");
    if (listing.by_last_event && listing.prefix.len)
        return refuse(r->error, &LOGS_INVALID, "Cannot order by LastEventTime with a logStreamNamePrefix.");

    size_t limit;
    struct reader token = {0};
    if (!read_page_limit(r, PAGE_MAX, &limit)) return false;
    if (!page_token_read(r, value_text(r->input, "nextToken"), &token.rest)) return refuse_token(r);
    struct log_stream after = {.last_ms = (int64_t)read_uint(&token, 8)}, streams[PAGE_MAX + 1];
    after.name = token.rest;
    listing.after = token.overrun ? NULL : &after;
    listing.limit = limit + 1;

    size_t count = log_streams_list(api_monitor(r->api), r->arena, r->resource, &listing, streams);
    struct value *list = value_add(r->arena, r->output, "logStreams", VALUE_LIST);
    for (size_t i = 0; i < MIN(count, limit); i++) describe_stream(r, list, &streams[i]);
    if (count > limit) value_add_text(r->arena, r->output, "nextToken", token_after(r, &streams[limit - 1]));
    return true;
}

bool logs_create_stream(struct request *r) { return finish_with_logs(r, create_stream); }
bool logs_delete_stream(struct request *r) { return finish_with_logs(r, delete_stream); }
bool logs_describe_streams(struct request *r) { return finish_with_logs(r, describe_streams); }
