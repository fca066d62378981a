#include "monitor/metrics.h"

#define AS_DEFINITION(id, subject, type, ...) {SUBJECT_##subject, TYPE_##type, __VA_ARGS__},
const struct metric_definition METRIC_TABLE[METRIC_COUNT] = {METRICS(AS_DEFINITION)};

const struct subject_definition SUBJECT_TABLE[SUBJECT_CUSTOM + 1] = {
    {"AWS/SQS", "QueueName", "queue", METRIC_QUEUE_VISIBLE, METRIC_TOPIC_PUBLISHED, .continuous = true},
    {"AWS/SNS", "TopicName", "topic", METRIC_TOPIC_PUBLISHED, METRIC_FUNCTION_INVOCATIONS},
    {"AWS/Lambda", "FunctionName", "function", METRIC_FUNCTION_INVOCATIONS, METRIC_GROUP_MIN_SIZE},
    {"AWS/AutoScaling", "AutoScalingGroupName", "group", METRIC_GROUP_MIN_SIZE, METRIC_CUSTOM,
     .continuous = true},
    {.first = METRIC_CUSTOM, .end = METRIC_COUNT},
};

_Static_assert(METRIC_TOPIC_PUBLISHED - METRIC_QUEUE_VISIBLE <= SUBJECT_METRICS_MAX, "queues have the most");
