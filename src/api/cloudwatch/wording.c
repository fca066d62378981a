#include <ctype.h>
#include <math.h>
#include <time.h>

#include "api/cloudwatch/alarm.h"
#include "base/json.h"

enum { POINTS_SHOWN = 5, POINTS_IN_DATA = 30, SUBJECT_NAME_MAX = 55 };

static struct slice stamp(struct arena *a, int64_t time_ms) {
    char iso[ISO_TIME_SIZE];
    iso_time_write(iso, time_ms);
    return arena_printf(a, "%.*s+0000", ISO_TIME_SIZE - 2, iso);
}

static void write_number(struct buffer *out, double number) {
    buffer_printf(out, number == floor(number) && fabs(number) < 1e15 ? "%.1f" : "%.15g", number);
}

static void write_point(struct buffer *out, double value, time_t time_s) {
    struct tm t;
    gmtime_r(&time_s, &t);
    write_number(out, value);
    buffer_printf(out, " (%02d/%02d/%02d %02d:%02d:%02d)", t.tm_mday, t.tm_mon + 1, t.tm_year % 100,
                  t.tm_hour, t.tm_min, t.tm_sec);
}

static int64_t time_of(struct window w, size_t i) { return w.from_s + (int64_t)i * w.period_s; }
static const char *plural(size_t count) { return count == 1 ? "" : "s"; }
static const char *was(size_t count) { return count == 1 ? "was" : "were"; }

/* Names the points that agree with the verdict, newest first. */
static void write_crossing(struct buffer *out, const struct alarm_rule *rule, struct window w,
                           const double *values, struct verdict v) {
    static const char *const WORDS[OPERATOR_COUNT] = {"greater than", "greater than or equal to", "less than",
                                                      "less than or equal to"};
    bool breach = v.state == STATE_ALARM ? v.breaches > 0 : v.breaches == v.points;
    size_t count = breach ? v.breaches : v.points - v.breaches;
    if (count == v.points)
        buffer_printf(out, "%zu datapoint%s [", count, plural(count));
    else
        buffer_printf(out, "%zu out of the last %zu datapoints [", count, v.points);
    for (size_t i = w.count, shown = 0; i-- > 0 && shown < MIN(count, POINTS_SHOWN);) {
        if (isnan(values[i]) || alarm_breaches(rule, values[i]) != breach) continue;
        if (shown++) buffer_add(out, S(", "));
        write_point(out, values[i], time_of(w, i));
    }
    buffer_printf(out, "] %s%s %s the threshold (", was(count), breach ? "" : " not",
                  WORDS[rule->comparison]);
    write_number(out, rule->threshold);
    buffer_add_char(out, ')');
}

static struct slice reason_for(struct arena *a, const struct alarm_rule *rule, struct window w,
                               const double *values, struct verdict v) {
    size_t missing = rule->periods - v.points;
    if (v.state == STATE_INSUFFICIENT_DATA)
        return arena_printf(a, "Insufficient Data: %zu datapoint%s %s unknown.", missing, plural(missing),
                            was(missing));
    struct buffer out = {0};
    buffer_add(&out, S("Threshold Crossed: "));
    if (v.points)
        write_crossing(&out, rule, w, values, v);
    else
        buffer_printf(&out, "no datapoints were received for %zu period%s", missing, plural(missing));
    if (missing && rule->missing >= MISSING_BREACHING)
        buffer_printf(&out, " and %zu missing datapoint%s %s treated as [%sBreaching]", missing,
                      plural(missing), was(missing), rule->missing == MISSING_BREACHING ? "" : "Non");
    buffer_add_char(&out, '.');
    return arena_take_buffer(a, &out);
}

void explain_transition(struct arena *a, struct transition *t, struct window w, const double *values,
                        struct verdict verdict) {
    const struct alarm *alarm = alarm_of(t->alarm);
    t->reason = reason_for(a, &alarm->rule, w, values, verdict);

    size_t first = w.count;
    struct value *evaluated = value_new(a, VALUE_LIST), *data = value_new(a, VALUE_OBJECT);
    while (evaluated->count < MIN(verdict.points, POINTS_IN_DATA)) {
        if (isnan(values[--first])) continue;
        struct value *point = value_add(a, evaluated, NULL, VALUE_OBJECT);
        value_add_text(a, point, "timestamp", stamp(a, time_of(w, first) * 1000));
        add_real(a, point, "value", values[first]);
    }
    value_add_text(a, data, "version", S("1.0"));
    value_add_text(a, data, "queryDate", stamp(a, t->time_ms));
    if (verdict.points) value_add_text(a, data, "startDate", stamp(a, time_of(w, first) * 1000));
    value_add_text(a, data, "statistic", value_text(alarm->definition, "Statistic"));
    value_add_int(a, data, "period", w.period_s);
    struct value *recent = value_add(a, data, "recentDatapoints", VALUE_LIST);
    for (size_t i = first; i < w.count; i++)
        if (!isnan(values[i])) add_real(a, recent, NULL, values[i]);
    add_real(a, data, "threshold", alarm->rule.threshold);
    value_append(data, S("evaluatedDatapoints"), evaluated);
    t->reason_data = json_text(a, data);
}

static void copy_or_null(struct arena *a, struct value *to, const struct value *definition, const char *key) {
    const struct value *member = value_get(definition, key);
    value_append(to, slice_of(key), member ? value_copy(a, member) : value_new(a, VALUE_NULL));
}

static void describe_one_metric(struct arena *a, struct value *trigger, const struct alarm *alarm) {
    static const char *const UPPER_CASE[STAT_COUNT] = {"SAMPLE_COUNT", "AVERAGE", "SUM", "MINIMUM",
                                                       "MAXIMUM"};
    copy_or_null(a, trigger, alarm->definition, "MetricName");
    copy_or_null(a, trigger, alarm->definition, "Namespace");
    value_add_text(a, trigger, "StatisticType", S("Statistic"));
    value_add_text(a, trigger, "Statistic", slice_of(UPPER_CASE[alarm->watched->statistic]));
    copy_or_null(a, trigger, alarm->definition, "Unit");
    struct value *dimensions = value_add(a, trigger, "Dimensions", VALUE_LIST);
    VALUE_EACH(given, value_get(alarm->definition, "Dimensions")) {
        struct value *dimension = value_add(a, dimensions, NULL, VALUE_OBJECT);
        value_add_text(a, dimension, "value", value_text(given, "Value"));
        value_add_text(a, dimension, "name", value_text(given, "Name"));
    }
}

static struct value *trigger_of(struct arena *a, const struct alarm *alarm) {
    const struct value *definition = alarm->definition;
    struct value *trigger = value_new(a, VALUE_OBJECT);
    if (value_count(value_get(definition, "Metrics")))
        copy_or_null(a, trigger, definition, "Metrics");
    else
        describe_one_metric(a, trigger, alarm);
    value_add_int(a, trigger, "Period", alarm->watched->period_s);
    copy_or_null(a, trigger, definition, "EvaluationPeriods");
    if (value_get(definition, "DatapointsToAlarm")) copy_or_null(a, trigger, definition, "DatapointsToAlarm");
    copy_or_null(a, trigger, definition, "ComparisonOperator");
    copy_or_null(a, trigger, definition, "Threshold");
    struct slice missing = value_text(definition, "TreatMissingData");
    value_add_text(a, trigger, "TreatMissingData", missing.ptr ? missing : S(""));
    value_add_text(a, trigger, "EvaluateLowSampleCountPercentile", S(""));
    return trigger;
}

/* A topic's subject is short, and ASCII. */
static struct slice subject_of(struct arena *a, const struct transition *t, const char *region) {
    struct buffer subject = {0};
    struct slice name = slice_head(t->alarm->name, SUBJECT_NAME_MAX);
    buffer_printf(&subject, "%s: \"", STATE_NAMES[t->state]);
    for (size_t i = 0; i < name.len; i++)
        buffer_add_char(&subject, isprint((uint8_t)name.ptr[i]) ? name.ptr[i] : '?');
    buffer_printf(&subject, "\" in %.18s", region);
    return arena_take_buffer(a, &subject);
}

struct value *notification_of(struct arena *a, const struct api_options *server, const struct transition *t) {
    const struct alarm *alarm = alarm_of(t->alarm);
    struct value *m = value_new(a, VALUE_OBJECT), *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, m, "AlarmName", t->alarm->name);
    copy_or_null(a, m, alarm->definition, "AlarmDescription");
    value_add_text(a, m, "AWSAccountId", slice_of(server->account));
    value_add_text(a, m, "AlarmConfigurationUpdatedTimestamp",
                   stamp(a, value_int(t->alarm->value, "ConfiguredMs", 0)));
    value_add_text(a, m, "NewStateValue", slice_of(STATE_NAMES[t->state]));
    value_add_text(a, m, "NewStateReason", t->reason);
    value_add_text(a, m, "StateChangeTime", stamp(a, t->time_ms));
    value_add_text(a, m, "Region", slice_of(server->region));
    value_add_text(a, m, "AlarmArn", alarm_arn(a, server, t->alarm->name));
    value_add_text(a, m, "OldStateValue", slice_of(STATE_NAMES[alarm_state_of(t->alarm)]));
    for (size_t i = 0; i < STATE_COUNT; i++) copy_or_null(a, m, alarm->definition, ACTION_LISTS[i]);
    value_append(m, S("Trigger"), trigger_of(a, alarm));
    value_add_text(a, input, "Subject", subject_of(a, t, server->region));
    value_add_text(a, input, "Message", json_text(a, m));
    return input;
}

struct value *history_item(struct arena *a, struct slice alarm, const char *type, struct slice summary,
                           struct value *data) {
    struct value *item = value_new(a, VALUE_OBJECT);
    value_add_text(a, data, "version", S("1.0"));
    value_add_text(a, item, "AlarmName", alarm);
    value_add_text(a, item, "AlarmType", S("MetricAlarm"));
    value_add_text(a, item, "HistoryItemType", slice_of(type));
    value_add_text(a, item, "HistorySummary", summary);
    value_add_text(a, item, "HistoryData", json_text(a, data));
    return item;
}
