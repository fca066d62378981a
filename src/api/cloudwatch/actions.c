/* The table of CloudWatch actions, with the shapes of their inputs. */
#include "api/cloudwatch/alarm.h"
#include "api/cloudwatch/cloudwatch.h"
#include "api/cloudwatch/collectors.h"
#include "api/tags.h"

// clang-format off
#define TEXT(name, ...) {name, VALUE_TEXT, __VA_ARGS__}
#define INT(name, ...) {name, VALUE_INT, __VA_ARGS__}
#define REAL(name, ...) {name, VALUE_REAL, __VA_ARGS__}
#define TIME(name, ...) {name, VALUE_TIME, __VA_ARGS__}
#define TEXTS(name) {name, VALUE_LIST, VALUE_TEXT}
#define OBJECT(name, shape, ...) {name, VALUE_OBJECT, .members = (shape), __VA_ARGS__}
#define OBJECTS(name, shape) {name, VALUE_LIST, VALUE_OBJECT, shape}
#define NEEDED .required = true

static const struct field DIMENSION[] = {TEXT("Name", NEEDED), TEXT("Value"), {0}};
static const struct field TAG[] = {TEXT("Key", NEEDED), TEXT("Value", NEEDED), {0}};

#define METRIC TEXT("Namespace"), TEXT("MetricName"), OBJECTS("Dimensions", DIMENSION)
#define SPAN TIME("StartTime", NEEDED), TIME("EndTime", NEEDED)
#define PAGE INT("MaxRecords"), TEXT("NextToken")
#define ARN TEXT("ResourceARN", NEEDED)

static const struct field METRIC_STAT[] = {
    OBJECT("Metric", SHAPE(METRIC), NEEDED), INT("Period", NEEDED), TEXT("Stat", NEEDED), TEXT("Unit"), {0}};
static const struct field QUERY[] = {
    TEXT("Id", NEEDED), OBJECT("MetricStat", METRIC_STAT), TEXT("Expression"), TEXT("Label"),
    {"ReturnData", VALUE_BOOL}, INT("Period"), {0}};
static const struct field STATISTIC_SET[] = {
    REAL("SampleCount", NEEDED), REAL("Sum", NEEDED), REAL("Minimum", NEEDED), REAL("Maximum", NEEDED), {0}};
static const struct field DATUM[] = {
    TEXT("MetricName"), OBJECTS("Dimensions", DIMENSION), TIME("Timestamp"), TEXT("Unit"), INT("StorageResolution"),
    REAL("Value"), {"Values", VALUE_LIST, VALUE_REAL}, {"Counts", VALUE_LIST, VALUE_REAL},
    OBJECT("StatisticValues", STATISTIC_SET), {0}};
static const struct field NAMES[] = {TEXTS("AlarmNames"), {0}};

const struct field ALARM_SHAPE[] = {
    TEXT("AlarmName", NEEDED), TEXT("AlarmDescription"), {"ActionsEnabled", VALUE_BOOL},
    TEXTS("OKActions"), TEXTS("AlarmActions"), TEXTS("InsufficientDataActions"),
    METRIC, TEXT("Statistic"), INT("Period"), TEXT("Unit"), OBJECTS("Metrics", QUERY),
    INT("EvaluationPeriods"), INT("DatapointsToAlarm"), REAL("Threshold"), TEXT("ComparisonOperator"),
    TEXT("TreatMissingData"), TEXT("EvaluateLowSampleCountPercentile"), OBJECTS("Tags", TAG),
    TEXT("ExtendedStatistic"), TEXT("ThresholdMetricId"), OBJECT("EvaluationCriteria", NULL), {0}};


static void add_namespace_key(const struct request *r, struct value *keys) {
    value_add_text(r->arena, keys, "cloudwatch:namespace", value_text(r->input, "Namespace"));
}

static const struct resource_type NAMESPACE = {NULL, .condition_keys = add_namespace_key};

#define ACTION(name, handler, shape, resource, flags) {name, cloudwatch_##handler, shape, name, resource, flags}
#define EDITS (ACTION_EDITS_CATALOG | ACTION_DEFERRED | ACTION_NO_RESULT)

static const struct action ACTIONS[] = {
    ACTION("PutMetricData", put_metric_data,
           SHAPE(TEXT("Namespace"), OBJECTS("MetricData", DATUM), OBJECTS("EntityMetricData", NULL)),
           &NAMESPACE, ACTION_DEFERRED | ACTION_NO_RESULT),
    ACTION("GetMetricData", get_metric_data,
           SHAPE(OBJECTS("MetricDataQueries", QUERY), SPAN, TEXT("ScanBy"), INT("MaxDatapoints"), TEXT("NextToken")),
           NULL, ACTION_DEFERRED),
    ACTION("GetMetricStatistics", get_metric_statistics,
           SHAPE(METRIC, SPAN, INT("Period", NEEDED), TEXTS("Statistics"), TEXTS("ExtendedStatistics"), TEXT("Unit")),
           NULL, ACTION_DEFERRED),
    ACTION("ListMetrics", list_metrics, SHAPE(METRIC, TEXT("RecentlyActive"), TEXT("NextToken")), NULL, ACTION_DEFERRED),
    ACTION("DescribeAlarms", describe_alarms,
           SHAPE(PAGE, TEXTS("AlarmNames"), TEXT("AlarmNamePrefix"), TEXTS("AlarmTypes"), TEXT("StateValue"),
                 TEXT("ActionPrefix"), TEXT("ChildrenOfAlarmName"), TEXT("ParentsOfAlarmName"),
                 TEXT("QueueName"), TEXT("AutoScalingGroupName")), /* the last two are Sluice's own */
           &ALARMS_TO_READ, 0),
    ACTION("DescribeAlarmsForMetric", describe_alarms_for_metric,
           SHAPE(METRIC, TEXT("Statistic"), TEXT("ExtendedStatistic"), INT("Period"), TEXT("Unit")), NULL, 0),
    ACTION("DescribeAlarmHistory", describe_history,
           SHAPE(PAGE, TEXT("AlarmName"), TEXTS("AlarmTypes"), TEXT("HistoryItemType"), TIME("StartDate"),
                 TIME("EndDate"), TEXT("ScanBy")),
           &ALARMS_TO_READ, ACTION_DEFERRED),
    ACTION("PutMetricAlarm", put_alarm, ALARM_SHAPE, &ALARM_TO_PUT, EDITS),
    ACTION("DeleteAlarms", delete_alarms, NAMES, &ALARMS_BY_NAMES, EDITS),
    ACTION("EnableAlarmActions", enable_actions, NAMES, &ALARMS_BY_NAMES, EDITS),
    ACTION("DisableAlarmActions", disable_actions, NAMES, &ALARMS_BY_NAMES, EDITS),
    ACTION("SetAlarmState", set_alarm_state,
           SHAPE(TEXT("AlarmName", NEEDED), TEXT("StateValue", NEEDED), TEXT("StateReason", NEEDED), TEXT("StateReasonData")),
           &ALARM_BY_NAME, ACTION_DEFERRED | ACTION_NO_RESULT | ACTION_AUDITED),
    ACTION("TagResource", tag, SHAPE(ARN, OBJECTS("Tags", TAG)), &ALARM_BY_ARN, ACTION_EDITS_CATALOG),
    ACTION("UntagResource", untag, SHAPE(ARN, TEXTS("TagKeys")), &ALARM_BY_ARN, ACTION_EDITS_CATALOG),
    {"ListTagsForResource", tags_list_as_pairs, SHAPE(ARN), "ListTagsForResource", &ALARM_BY_ARN},

    /* Sluice's own. They show nothing that GetMetricData does not. */
    {"GetCostEstimate", cloudwatch_get_cost_estimate,
     SHAPE(INT("WindowSeconds"), TEXT("QueueNamePrefix"), INT("MaxResults")), "GetMetricData", NULL, ACTION_DEFERRED},
    {"GetPrometheusMetrics", cloudwatch_get_prometheus_metrics, NULL, "GetMetricData", NULL, ACTION_DEFERRED},

    /* What the home shard asks of a cluster's others. */
    {"TakeMetrics", cloudwatch_take_metrics, SHAPE(INT("Asker", NEEDED)),
     .flags = ACTION_INTERNAL | ACTION_DEFERRED | ACTION_LONG_POLL},
    {"GetShardState", cloudwatch_get_shard_state, .flags = ACTION_INTERNAL},
    {0},
};
// clang-format on

const struct service CLOUDWATCH_SERVICE = {
    {"monitoring", "GraniteServiceVersion20100801", "application/x-amz-json-1.0", "2010-08-01",
     "http://monitoring.amazonaws.com/doc/2010-08-01/", .speaks_cbor = true, .takes_gzip = true},
    ACTIONS,
    evaluator_start,
    evaluator_stop,
    .access = {.prefix = "cloudwatch"},
};
