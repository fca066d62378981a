#include "api/logs/handlers.h"
#include "api/paging.h"
#include "base/bytes.h"
#include "monitor/log_filter.h"

enum { EVENTS_MAX = 10000, EVENT_OVERHEAD = 26, STREAM_NAMES_MAX = 100, POSITION_BYTES = 24 };

static const int64_t HOUR_MS = 3600L * 1000, DAY_MS = 24L * 3600 * 1000, TIME_MS_MAX = 1L << 60;

static bool read_batch(struct request *r, const struct value *given, struct log_event *events, size_t *size) {
    size_t bytes = 0, count = 0;
    VALUE_EACH(event, given) {
        int64_t time_ms = value_int(event, "timestamp", 0);
        struct slice message = value_text(event, "message");
        if (!message.len || time_ms < 0)
            return refuse(r->error, &LOGS_INVALID,
                          "Log event %zu needs a message and a timestamp of 0 or more.", count + 1);
        if (count && time_ms < events[count - 1].position.time_ms)
            return refuse(r->error, &LOGS_INVALID,
                          "Log events in a single PutLogEvents request must be in chronological order.");
        events[count++] = (struct log_event){{time_ms}, .message = message};
        bytes += message.len + EVENT_OVERHEAD;
    }
    *size = bytes;
    return bytes <= MIB ||
           refuse(r->error, &LOGS_INVALID, "Upload too large: %zu bytes exceeds limit of %d", bytes, MIB);
}

static size_t count_before(const struct log_event *events, size_t count, int64_t time_ms) {
    while (count && events[count - 1].position.time_ms >= time_ms) count--;
    return count;
}

static bool put_events(struct request *r) {
    const struct value *given = value_get(r->input, "logEvents");
    size_t count = value_count(given), bytes = 0;
    if (count < 1 || count > EVENTS_MAX)
        return refuse(r->error, &LOGS_INVALID, "logEvents must hold 1 to %d events.", EVENTS_MAX);
    struct log_event *events = ARENA_ARRAY(r->arena, struct log_event, count);
    int64_t stream, now_ms = broker_wall_ms(r->broker),
                    days = value_int(r->resource->value, "RetentionDays", 0);
    if (!read_batch(r, given, events, &bytes)) return false;
    logs_make_room(api_monitor(r->api), bytes);
    if (!find_stream(r, &stream)) return false;

    size_t too_old = count_before(events, count, now_ms - 14 * DAY_MS),
           expired = days ? count_before(events, count, now_ms - days * DAY_MS) : 0,
           first = MAX(too_old, expired), end = count_before(events, count, now_ms + 2 * HOUR_MS);
    if (first < end && events[end - 1].position.time_ms - events[first].position.time_ms > DAY_MS)
        return refuse(
            r->error, &LOGS_INVALID,
            "The batch of log events in a single PutLogEvents request cannot span more than 24 hours.");
    log_events_add(api_monitor(r->api), r->resource, stream, events + first, end - first);

    value_add_text(r->arena, r->output, "nextSequenceToken", arena_int(r->arena, now_ms));
    if (!first && end == count) return true;
    struct value *rejected = value_add(r->arena, r->output, "rejectedLogEventsInfo", VALUE_OBJECT);
    if (too_old) value_add_int(r->arena, rejected, "tooOldLogEventEndIndex", (int64_t)too_old);
    if (expired) value_add_int(r->arena, rejected, "expiredLogEventEndIndex", (int64_t)expired);
    if (end < count) value_add_int(r->arena, rejected, "tooNewLogEventStartIndex", (int64_t)end);
    return true;
}

static struct slice position_token(struct request *r, const char *prefix, struct log_position p) {
    char bytes[POSITION_BYTES];
    put_uint(put_uint(put_uint(bytes, (uint64_t)p.time_ms, 8), (uint64_t)p.chunk, 8), (uint64_t)p.index, 8);
    return arena_printf(r->arena, "%s%.*s", prefix,
                        SLICE_ARG(page_token_make(r, slice_at(bytes, sizeof bytes))));
}

/* Leaves the search's start as it is if there is no token. */
static bool read_search(struct request *r, struct slice token, struct log_search *search) {
    struct reader position = {0};
    if (!read_page_limit(r, EVENTS_MAX, &search->limit)) return false;
    if (!page_token_read(r, token, &position.rest)) return refuse_token(r);
    int64_t *parts[] = {&search->start.time_ms, &search->start.chunk, &search->start.index};
    for (size_t i = 0; token.ptr && i < COUNT_OF(parts); i++) *parts[i] = (int64_t)read_uint(&position, 8);
    search->group = r->resource;
    search->from_ms = MIN(value_int(r->input, "startTime", 0), TIME_MS_MAX);
    search->to_ms = MIN(value_int(r->input, "endTime", TIME_MS_MAX), TIME_MS_MAX);
    return (search->from_ms >= 0 && search->to_ms >= 0) ||
           refuse(r->error, &LOGS_INVALID, "startTime and endTime must be 0 or more.");
}

static void describe_events(struct request *r, const struct log_page *page, bool identified) {
    struct arena *a = r->arena;
    struct value *list = value_add(a, r->output, "events", VALUE_LIST);
    for (const struct log_event *e = page->events; e < page->events + page->count; e++) {
        struct value *shown = value_add(a, list, NULL, VALUE_OBJECT);
        if (identified) value_add_text(a, shown, "logStreamName", e->stream);
        value_add_int(a, shown, "timestamp", e->position.time_ms);
        value_add_text(a, shown, "message", e->message);
        value_add_int(a, shown, "ingestionTime", e->ingested_ms);
        if (identified)
            value_add_text(a, shown, "eventId",
                           arena_printf(a, "%013ld%019ld%05ld", e->position.time_ms, e->position.chunk,
                                        e->position.index));
    }
}

static bool get_events(struct request *r) {
    struct slice token = value_text(r->input, "nextToken");
    struct log_search search = {.backwards = token.ptr ? slice_take_prefix(&token, S("b/"))
                                                       : !value_bool(r->input, "startFromHead", false)};
    if (token.ptr && !search.backwards && !slice_take_prefix(&token, S("f/"))) return refuse_token(r);
    if (search.backwards) search.start.time_ms = TIME_MS_MAX;
    if (!read_search(r, token, &search) || !find_stream(r, &search.stream)) return false;
    search.to_ms--; /* this action's end is exclusive */

    struct log_page page = log_events_search(api_monitor(r->api), r->arena, &search);
    describe_events(r, &page, false);
    /* An empty page gives back the token that was sent, which is how a client knows the end. */
    struct log_position first = page.next, end = page.next;
    if (page.count && search.backwards) {
        end = page.events[page.count - 1].position;
        end.index++;
    } else if (page.count) {
        first = page.events->position;
    } else if (search.backwards && !token.ptr) {
        first = end = (struct log_position){0};
    }
    value_add_text(r->arena, r->output, "nextForwardToken", position_token(r, "f/", end));
    value_add_text(r->arena, r->output, "nextBackwardToken", position_token(r, "b/", first));
    return true;
}

struct wanted {
    const struct value *streams;
    struct slice prefix;
    const struct log_filter *filter;
};

static bool wants_stream(const void *context, struct slice name) {
    const struct wanted *wanted = context;
    VALUE_EACH(stream, wanted->streams) {
        if (slice_equal(stream->text, name)) return true;
    }
    return !value_count(wanted->streams) && slice_starts_with(name, wanted->prefix);
}

static bool wants_message(const void *context, struct slice message) {
    return log_filter_matches(((const struct wanted *)context)->filter, message);
}

static bool filter_events(struct request *r) {
    const char *fault;
    struct wanted wanted = {value_get(r->input, "logStreamNames"),
                            value_text(r->input, "logStreamNamePrefix"),
                            log_filter_parse(r->arena, value_text(r->input, "filterPattern"), &fault)};
    if (!wanted.filter) return refuse(r->error, &LOGS_INVALID, "Invalid filter pattern: %s.", fault);
    if (value_count(wanted.streams) > (wanted.prefix.len ? 0 : STREAM_NAMES_MAX))
        return refuse(r->error, &LOGS_INVALID,
                      "Give either a logStreamNamePrefix or up to %d logStreamNames.", STREAM_NAMES_MAX);
    if (!value_bool(r->input, "startFromHead", true))
        return refuse(r->error, &LOGS_INVALID, "Sluice does not implement startFromHead: false here.");
    struct log_search search = {
        .wants_stream = wants_stream, .wants_message = wants_message, .context = &wanted};
    if (!read_search(r, value_text(r->input, "nextToken"), &search)) return false;

    struct log_page page = log_events_search(api_monitor(r->api), r->arena, &search);
    describe_events(r, &page, true);
    value_add(r->arena, r->output, "searchedLogStreams", VALUE_LIST);
    if (page.more) value_add_text(r->arena, r->output, "nextToken", position_token(r, "", page.next));
    return true;
}

bool logs_put_events(struct request *r) { return finish_with_logs(r, put_events); }
bool logs_get_events(struct request *r) { return finish_with_logs(r, get_events); }
bool logs_filter_events(struct request *r) { return finish_with_logs(r, filter_events); }
