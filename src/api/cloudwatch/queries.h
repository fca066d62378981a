/* A list of MetricDataQueries, as GetMetricData and alarms have them: metrics, and expressions over those. */
#pragma once

#include "api/cloudwatch/metric_names.h"

struct query {
    const struct value *given;
    struct slice id, expression; /* the expression is absent for a metric */
    struct series_key key;
    enum statistic statistic;
    struct slice unit;
    int64_t period_s; /* an expression's is its own, or else the longest of what it uses */
    bool returns_data;
};

struct queries {
    struct query *items;
    size_t count;
};

/* Checks everything, so that evaluating cannot fail. The result borrows from the list. */
MUST_USE bool queries_compile(struct arena *a, const struct value *list, struct queries *queries,
                              struct error *error);

struct window {
    int64_t from_s, period_s;
    size_t count;
};

/* The query's points, with NAN for a missing one. On the monitor's loop, between series_begin and series_end.
 */
const double *query_evaluate(struct monitor *m, struct arena *a, const struct queries *queries,
                             const struct query *query, struct window window);
