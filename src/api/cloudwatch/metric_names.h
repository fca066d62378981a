/* Between CloudWatch's names for a metric and history's. */
#pragma once

#include "base/value.h"
#include "monitor/series.h"

/* From an object with MetricName and Dimensions, in any order. An AWS/ name that is not in the table gives a
 * series that is always empty, as on Amazon. */
MUST_USE bool metric_key_read(struct arena *a, struct slice name_space, const struct value *metric,
                              struct series_key *key, struct error *error);
/* An object with Namespace, MetricName and Dimensions, which borrows from the key. */
struct value *metric_key_describe(struct arena *a, struct series_key key);
/* What the subjects of such custom metrics start with. Either name may be absent. */
struct slice custom_subject_prefix(struct arena *a, struct slice name_space, struct slice name);
MUST_USE bool check_unit(struct slice unit, struct error *error);

enum statistic { STAT_SAMPLE_COUNT, STAT_AVERAGE, STAT_SUM, STAT_MINIMUM, STAT_MAXIMUM, STAT_COUNT };
MUST_USE bool statistic_read(struct slice name, enum statistic *statistic, struct error *error);
/* NAN for no data. */
double statistic_of(struct point point, enum statistic statistic);
MUST_USE bool check_period(int64_t period_s, struct error *error);
