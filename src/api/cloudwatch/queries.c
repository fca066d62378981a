#include "api/cloudwatch/queries.h"

#include <ctype.h>
#include <math.h>

#include "api/cloudwatch/handlers.h"
#include "monitor/expression.h"

enum { QUERIES_MAX = 500, ID_BYTES_MAX = 255, NESTING_MAX = 10, DEFAULT_PERIOD_S = 60 };

static struct query *find(const struct queries *queries, struct slice id) {
    for (size_t i = 0; i < queries->count; i++)
        if (slice_equal(queries->items[i].id, id)) return &queries->items[i];
    return NULL;
}

static bool is_id(struct slice id) {
    for (size_t i = 0; i < id.len; i++)
        if (!isalnum((uint8_t)id.ptr[i]) && id.ptr[i] != '_') return false;
    return id.len && id.len <= ID_BYTES_MAX && islower((uint8_t)*id.ptr);
}

static bool read_query(struct arena *a, const struct value *given, struct query *q, struct error *error) {
    const struct value *stat = value_get(given, "MetricStat"), *metric = value_get(stat, "Metric");
    *q = (struct query){given,
                        value_text(given, "Id"),
                        value_text(given, "Expression"),
                        .unit = value_text(stat, "Unit"),
                        .period_s = value_int(stat ? stat : given, "Period", 0),
                        .returns_data = value_bool(given, "ReturnData", true)};
    if (!is_id(q->id))
        return refuse(
            error, &CW_VALIDATION,
            "A query's Id must be letters, digits and underscores, and start with a lower-case letter.");
    if (!stat == !q->expression.ptr)
        return refuse(error, &CW_VALIDATION, "The query %.*s must have either a MetricStat or an Expression.",
                      SLICE_ARG(q->id));
    if (!stat) return !value_get(given, "Period") || check_period(q->period_s, error);
    return metric_key_read(a, value_text(metric, "Namespace"), metric, &q->key, error) &&
           statistic_read(value_text(stat, "Stat"), &q->statistic, error) && check_unit(q->unit, error) &&
           check_period(q->period_s, error);
}

struct check {
    const struct queries *queries;
    int *heights; /* for each expression that has been checked, how many lie under it, plus one */
    struct error *error;
    int depth, height;
    int64_t longest_period_s;
};

static bool check_expression(const struct check *outer, struct query *q);

static const double *check_use(void *context, struct slice id) {
    static const double NO_POINTS[1] = {0};
    struct check *check = context;
    struct query *used = find(check->queries, id);
    if (!used)
        error_set(check->error, &CW_VALIDATION, "An expression uses the id %.*s, which no query has.",
                  SLICE_ARG(slice_head(id, ID_BYTES_MAX)));
    if (!used || !check_expression(check, used)) return NULL;
    check->longest_period_s = MAX(check->longest_period_s, used->period_s);
    check->height = MAX(check->height, check->heights[used - check->queries->items]);
    return NO_POINTS;
}

static bool check_expression(const struct check *outer, struct query *q) {
    int *height = &outer->heights[q - outer->queries->items];
    if (outer->depth + MAX(*height, q->expression.ptr != NULL) > NESTING_MAX)
        return refuse(outer->error, &CW_VALIDATION,
                      "The expression %.*s depends on itself, or is in a chain of more than %d.",
                      SLICE_ARG(q->id), NESTING_MAX);
    if (!q->expression.ptr || *height) return true;
    struct check check = {outer->queries, outer->heights, outer->error, outer->depth + 1};
    struct expression_scope scope = {0, DEFAULT_PERIOD_S, check_use, &check, &CW_VALIDATION, outer->error};
    if (!expression_evaluate(&scope, q->expression, NULL)) return false;
    if (!q->period_s) q->period_s = check.longest_period_s ? check.longest_period_s : DEFAULT_PERIOD_S;
    *height = check.height + 1;
    return true;
}

bool queries_compile(struct arena *a, const struct value *list, struct queries *queries,
                     struct error *error) {
    if (value_count(list) < 1 || value_count(list) > QUERIES_MAX)
        return refuse(error, &CW_VALIDATION, "There must be 1 to %d queries.", QUERIES_MAX);
    *queries = (struct queries){ARENA_ARRAY(a, struct query, list->count)};
    VALUE_EACH(given, list) {
        struct query *q = &queries->items[queries->count];
        if (!read_query(a, given, q, error)) return false;
        if (find(queries, q->id))
            return refuse(error, &CW_VALIDATION, "Two queries have the Id %.*s.", SLICE_ARG(q->id));
        queries->count++;
    }
    struct check check = {queries, ARENA_ARRAY(a, int, queries->count), error};
    for (size_t i = 0; i < queries->count; i++)
        if (!check_expression(&check, &queries->items[i])) return false;
    return true;
}

struct evaluation {
    struct monitor *monitor;
    struct arena *arena;
    const struct queries *queries;
    struct window window;
    double **results; /* for each query */
};

static void read_metric(const struct evaluation *e, const struct query *q, double *values) {
    struct arena scratch = {0};
    struct series series =
        series_read(e->monitor, &scratch, q->key, e->window.from_s, e->window.period_s, e->window.count);
    bool in_unit = !q->unit.ptr || slice_equal(q->unit, series.unit);
    for (size_t i = 0; i < e->window.count; i++)
        values[i] = in_unit ? statistic_of(series.periods[i], q->statistic) : NAN;
    arena_free(&scratch);
}

static const double *evaluate(void *evaluation, struct slice id) {
    struct evaluation *e = evaluation;
    const struct query *q = find(e->queries, id);
    double **values = &e->results[q - e->queries->items];
    if (*values) return *values;
    *values = ARENA_ARRAY(e->arena, double, e->window.count);
    if (q->expression.ptr) {
        struct error error;
        struct expression_scope scope = {e->window.count, e->window.period_s, evaluate, e, &CW_VALIDATION,
                                         &error};
        bool evaluated = expression_evaluate(&scope, q->expression, *values);
        ASSERT(evaluated);
    } else {
        read_metric(e, q, *values);
    }
    return *values;
}

const double *query_evaluate(struct monitor *m, struct arena *a, const struct queries *queries,
                             const struct query *query, struct window window) {
    struct evaluation e = {m, a, queries, window, ARENA_ARRAY(a, double *, queries->count)};
    return evaluate(&e, query->id);
}
