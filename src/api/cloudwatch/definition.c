#include "api/arn.h"
#include "api/cloudwatch/alarm.h"

enum { HOUR_S = 3600, DAY_S = 24 * HOUR_S, WEEK_S = 7 * DAY_S, QUERIES_MAX = 20 };

const char *const STATE_NAMES[STATE_COUNT] = {"INSUFFICIENT_DATA", "OK", "ALARM"};
const char *const ACTION_LISTS[STATE_COUNT] = {"InsufficientDataActions", "OKActions", "AlarmActions"};

static const char *const OPERATOR_NAMES[OPERATOR_COUNT] = {"GreaterThanThreshold",
                                                           "GreaterThanOrEqualToThreshold",
                                                           "LessThanThreshold", "LessThanOrEqualToThreshold"};
static const char *const MISSING_NAMES[MISSING_COUNT] = {"missing", "ignore", "breaching", "notBreaching"};
static const char *const OF_ONE_METRIC[] = {"Namespace", "MetricName", "Statistic", "Period", "Unit"};

static bool read_rule(const struct value *definition, struct alarm_rule *rule, struct error *error) {
    struct slice comparison = value_text(definition, "ComparisonOperator"),
                 missing = value_text(definition, "TreatMissingData");
    int64_t periods = value_int(definition, "EvaluationPeriods", 0),
            to_alarm = value_int(definition, "DatapointsToAlarm", periods);
    const struct value *threshold = value_get(definition, "Threshold");
    if (!threshold) return refuse(error, &CW_VALIDATION, "The parameter Threshold is required.");
    *rule = (struct alarm_rule){
        (size_t)periods, (size_t)to_alarm, place_among(comparison, OPERATOR_NAMES, OPERATOR_COUNT),
        threshold->real, missing.ptr ? place_among(missing, MISSING_NAMES, MISSING_COUNT) : MISSING_MISSING};
    if (rule->comparison == OPERATOR_COUNT)
        return refuse(error, &CW_VALIDATION, "ComparisonOperator must be %s, %s, %s or %s.",
                      OPERATOR_NAMES[0], OPERATOR_NAMES[1], OPERATOR_NAMES[2], OPERATOR_NAMES[3]);
    if (rule->missing == MISSING_COUNT)
        return refuse(error, &CW_VALIDATION,
                      "TreatMissingData must be missing, ignore, breaching or notBreaching.");
    return (to_alarm >= 1 && to_alarm <= periods) ||
           refuse(error, &CW_VALIDATION,
                  "EvaluationPeriods must be at least 1, and DatapointsToAlarm from 1 to EvaluationPeriods.");
}

/* The plain form, as a list of one query. */
static const struct value *as_queries(struct arena *a, const struct value *definition) {
    struct value *list = value_new(a, VALUE_LIST), *query = value_add(a, list, NULL, VALUE_OBJECT),
                 *stat = value_add(a, query, "MetricStat", VALUE_OBJECT);
    value_add_text(a, query, "Id", S("m1"));
    *value_add(a, stat, "Metric", VALUE_OBJECT) =
        (struct value){.key = S("Metric"), VALUE_OBJECT, definition->count, .first = definition->first};
    value_add_int(a, stat, "Period", value_int(definition, "Period", 0));
    value_add_text(a, stat, "Stat", value_text(definition, "Statistic"));
    value_add_text(a, stat, "Unit", value_text(definition, "Unit"));
    return list;
}

static bool read_queries(struct arena *a, struct alarm *alarm, struct error *error) {
    const struct value *definition = alarm->definition, *list = value_get(definition, "Metrics");
    bool has_list = value_count(list), has_one = value_count(value_get(definition, "Dimensions"));
    for (size_t i = 0; i < COUNT_OF(OF_ONE_METRIC); i++)
        has_one |= value_get(definition, OF_ONE_METRIC[i]) != NULL;
    if (has_list == has_one || (has_one && !value_get(definition, "Statistic")))
        return refuse(error, &CW_VALIDATION,
                      "An alarm needs either Metrics, or a Namespace, MetricName, Statistic and Period.");
    if (value_count(list) > QUERIES_MAX)
        return refuse(error, &CW_VALIDATION, "An alarm may have at most %d Metrics.", QUERIES_MAX);
    if (!queries_compile(a, has_list ? list : as_queries(a, definition), &alarm->queries, error))
        return false;

    size_t returning = 0;
    for (size_t i = 0; i < alarm->queries.count; i++) {
        if (!alarm->queries.items[i].returns_data) continue;
        alarm->watched = &alarm->queries.items[i];
        returning++;
    }
    return returning == 1 ||
           refuse(error, &CW_VALIDATION, "Exactly one element of the metrics list should return data.");
}

bool alarm_compile(struct arena *a, const struct value *definition, struct alarm *alarm,
                   struct error *error) {
    static const char *const UNKNOWN[] = {"ExtendedStatistic", "ThresholdMetricId", "EvaluationCriteria"};
    *alarm = (struct alarm){definition};
    for (size_t i = 0; i < COUNT_OF(UNKNOWN); i++)
        if (value_get(definition, UNKNOWN[i]))
            return refuse(error, &CW_VALIDATION, "Sluice does not implement %s.", UNKNOWN[i]);
    if (!read_rule(definition, &alarm->rule, error) || !read_queries(a, alarm, error)) return false;
    int64_t period_s = alarm->watched->period_s, longest_s = period_s >= HOUR_S ? WEEK_S : DAY_S;
    return alarm->rule.periods <= (size_t)(longest_s / period_s) ||
           refuse(error, &CW_VALIDATION, "EvaluationPeriods times Period must be at most %ld seconds.",
                  longest_s);
}

/* Fitted again, since storing it as JSON made its whole numbers integers. */
static const void *compile_stored(struct arena *a, const struct document *document) {
    struct alarm *alarm = ARENA_NEW(a, struct alarm);
    struct error error;
    struct value *stored = value_copy(a, value_get(document->value, "Definition")),
                 *definition = shape_fit(a, ALARM_SHAPE, stored, DIALECT_TYPED, &error);
    bool compiled = definition && alarm_compile(a, definition, alarm, &error);
    ASSERT(compiled);
    return alarm;
}

const struct alarm *alarm_of(const struct document *document) {
    return document_compiled(document, compile_stored);
}

enum alarm_state alarm_state_of(const struct document *document) {
    return place_among(value_text(value_get(document->value, "State"), "Value"), STATE_NAMES, STATE_COUNT) %
           STATE_COUNT;
}

struct slice alarm_arn(struct arena *a, const struct api_options *server, struct slice name) {
    return arn_make(a, server, "cloudwatch", arena_printf(a, "alarm:%.*s", SLICE_ARG(name)));
}
