/* GetMetricStatistics and GetMetricData. */
#include <math.h>

#include "api/cloudwatch/handlers.h"
#include "api/cloudwatch/queries.h"
#include "api/paging.h"

enum { STATISTICS_POINTS_MAX = 1440, DATA_POINTS_MAX = 100800, MINUTE_S = 60, FUTURE_S = 2 * 3600 };
/* These bound the memory and time of one page, whatever it returns. */
enum { SERIES_POINTS_MAX = 21600, WORK_POINTS_MAX = 500000 };

struct span {
    int64_t from_s, to_s;
};

static bool read_span(struct request *r, struct span *span) {
    int64_t from_ms = value_int(r->input, "StartTime", 0), to_ms = value_int(r->input, "EndTime", 0);
    *span = (struct span){from_ms / 1000, (to_ms + 999) / 1000};
    return from_ms < to_ms || refuse(r->error, &CW_INVALID_VALUE,
                                     "The parameter StartTime must be less than the parameter EndTime.");
}

static int64_t first_period_s(int64_t start_s, int64_t period_s) {
    return round_down(start_s, MIN(period_s, MINUTE_S));
}

/* The periods, counted from the request's start, that begin within `part`. */
static struct window window_of(int64_t start_s, int64_t period_s, struct span part) {
    int64_t first_s = first_period_s(start_s, period_s);
    if (part.from_s > start_s) first_s -= round_down(first_s - part.from_s, period_s);
    return (struct window){first_s, period_s,
                           (size_t)(MAX(part.to_s - first_s + period_s - 1, 0) / period_s)};
}

static bool get_statistics(struct request *r) {
    struct series_key key;
    struct span span;
    struct slice unit = value_text(r->input, "Unit");
    const struct value *wanted = value_get(r->input, "Statistics");
    int64_t period_s = value_int(r->input, "Period", 0);
    if (!metric_key_read(r->arena, value_text(r->input, "Namespace"), r->input, &key, r->error) ||
        !read_span(r, &span) || !check_period(period_s, r->error) || !check_unit(unit, r->error))
        return false;
    if (value_count(value_get(r->input, "ExtendedStatistics")))
        return refuse(r->error, &CW_INVALID_VALUE, "Sluice does not implement ExtendedStatistics.");
    if (!value_count(wanted))
        return refuse(r->error, &CW_INVALID_COMBINATION, "The parameter Statistics is required.");
    struct slice names[STAT_COUNT] = {0};
    VALUE_EACH(name, wanted) {
        enum statistic statistic;
        if (!statistic_read(name->text, &statistic, r->error)) return false;
        names[statistic] = arena_copy(r->arena, name->text);
    }
    ASSERT(period_s > 0);
    int64_t asked = (span.to_s - span.from_s) / period_s;
    if (asked > STATISTICS_POINTS_MAX)
        return refuse(
            r->error, &CW_INVALID_COMBINATION,
            "You have requested up to %ld datapoints, which exceeds the limit of %d. You may reduce the "
            "datapoints requested by increasing Period, or decreasing the time range.",
            asked, STATISTICS_POINTS_MAX);

    struct window w = window_of(span.from_s, period_s, span);
    series_begin(api_monitor(r->api));
    struct series series = series_read(api_monitor(r->api), r->arena, key, w.from_s, period_s, w.count);
    value_add_text(r->arena, r->output, "Label", value_text(r->input, "MetricName"));
    struct value *points = value_add(r->arena, r->output, "Datapoints", VALUE_LIST);
    for (size_t i = 0; i < w.count && (!unit.ptr || slice_equal(unit, series.unit)); i++) {
        if (series.periods[i].count == 0) continue;
        struct value *point = value_add(r->arena, points, NULL, VALUE_OBJECT);
        add_timestamp(r->arena, point, "Timestamp", (w.from_s + (int64_t)i * period_s) * 1000);
        for (enum statistic s = 0; s < STAT_COUNT; s++)
            if (names[s].ptr) add_real(r->arena, point, names[s].ptr, statistic_of(series.periods[i], s));
        value_add_text(r->arena, point, "Unit", series.unit);
    }
    return series_end(api_monitor(r->api), r->error);
}

static struct slice label_of(struct arena *a, const struct queries *queries, const struct query *q) {
    const struct value *stat = value_get(q->given, "MetricStat");
    struct slice label = value_text(q->given, "Label"),
                 name = value_text(value_get(stat, "Metric"), "MetricName");
    if (label.ptr || !stat) return label.ptr ? label : q->id;
    for (const struct query *other = queries->items; other < queries->items + queries->count; other++)
        if (other->statistic != q->statistic && !other->expression.ptr &&
            other->key.metric == q->key.metric && slice_equal(other->key.subject, q->key.subject))
            return arena_printf(a, "%.*s %.*s", SLICE_ARG(name), SLICE_ARG(value_text(stat, "Stat")));
    return name;
}

struct data_page {
    struct queries queries;
    int64_t start_s;
    struct span span;
    bool newest_first, more;
};

static void add_result(struct request *r, struct value *results, const struct data_page *page,
                       const struct query *q) {
    struct arena *a = r->arena, scratch = {0};
    struct window w = window_of(page->start_s, q->period_s, page->span);
    const double *points = query_evaluate(api_monitor(r->api), &scratch, &page->queries, q, w);
    struct value *result = value_add(a, results, NULL, VALUE_OBJECT);
    value_add_text(a, result, "Id", q->id);
    value_add_text(a, result, "Label", label_of(a, &page->queries, q));
    struct value *times = value_add(a, result, "Timestamps", VALUE_LIST),
                 *values = value_add(a, result, "Values", VALUE_LIST);
    for (size_t n = 0; n < w.count; n++) {
        size_t i = page->newest_first ? w.count - 1 - n : n;
        if (isnan(points[i])) continue;
        add_timestamp(a, times, NULL, (w.from_s + (int64_t)i * w.period_s) * 1000);
        add_real(a, values, NULL, points[i]);
    }
    value_add_text(a, result, "StatusCode", page->more ? S("PartialData") : S("Complete"));
    arena_free(&scratch);
}

/* The longest stretch that one page may cover. */
static int64_t page_length_s(const struct queries *queries, int64_t points_max) {
    double returned_per_s = 0, work_per_s = 0;
    int64_t shortest_s = INT32_MAX;
    for (const struct query *q = queries->items; q < queries->items + queries->count; q++) {
        if (!q->returns_data) continue;
        shortest_s = MIN(shortest_s, q->period_s);
        returned_per_s += 1.0 / (double)q->period_s;
        work_per_s += (q->expression.ptr ? (double)queries->count : 1) / (double)q->period_s;
    }
    if (returned_per_s == 0) return INT32_MAX;
    int64_t length_s = llround(MIN((double)points_max / returned_per_s, WORK_POINTS_MAX / work_per_s));
    return MAX(round_down(MIN(length_s, SERIES_POINTS_MAX * shortest_s), shortest_s), shortest_s);
}

/* A token is the time at which the last page stopped. */
static bool cut_page(struct request *r, struct data_page *page) {
    struct slice token;
    struct span *span = &page->span;
    int64_t points_max = value_int(r->input, "MaxDatapoints", DATA_POINTS_MAX), longest_s = 0;
    if (points_max < 1) return refuse(r->error, &CW_INVALID_VALUE, "MaxDatapoints must be at least 1.");
    if (!read_next_token(r, &token)) return false;

    int64_t now_s = broker_wall_ms(r->broker) / 1000;
    for (size_t i = 0; i < page->queries.count; i++)
        longest_s = MAX(longest_s, page->queries.items[i].period_s);
    span->from_s = MAX(span->from_s, now_s - HISTORY_S - longest_s);
    span->to_s = MIN(span->to_s, now_s + FUTURE_S);
    int64_t *near_s = page->newest_first ? &span->to_s : &span->from_s,
            *far_s = page->newest_first ? &span->from_s : &span->to_s,
            length_s = page_length_s(&page->queries, MIN(points_max, DATA_POINTS_MAX));
    if (token.ptr && !slice_to_int(token, near_s))
        return refuse(r->error, &CW_INVALID_TOKEN, "Invalid NextToken.");
    page->more = span->to_s - span->from_s > length_s;
    if (!page->more) return true;
    *far_s = *near_s + (page->newest_first ? -length_s : length_s);
    value_add_text(r->arena, r->output, "NextToken", page_token_make(r, arena_int(r->arena, *far_s)));
    return true;
}

static bool get_data(struct request *r) {
    struct slice order = value_text(r->input, "ScanBy");
    struct data_page page = {.newest_first = !slice_is(order, "TimestampAscending")};
    if (order.ptr && page.newest_first && !slice_is(order, "TimestampDescending"))
        return refuse(r->error, &CW_VALIDATION, "ScanBy must be TimestampDescending or TimestampAscending.");
    if (!queries_compile(r->arena, value_get(r->input, "MetricDataQueries"), &page.queries, r->error) ||
        !read_span(r, &page.span))
        return false;
    page.start_s = page.span.from_s;
    if (!cut_page(r, &page)) return false;

    struct value *results = value_add(r->arena, r->output, "MetricDataResults", VALUE_LIST);
    value_add(r->arena, r->output, "Messages", VALUE_LIST);
    series_begin(api_monitor(r->api));
    for (size_t i = 0; i < page.queries.count; i++)
        if (page.queries.items[i].returns_data) add_result(r, results, &page, &page.queries.items[i]);
    return series_end(api_monitor(r->api), r->error);
}

bool cloudwatch_get_metric_statistics(struct request *r) { return finish_on_monitor(r, get_statistics); }
bool cloudwatch_get_metric_data(struct request *r) { return finish_on_monitor(r, get_data); }
