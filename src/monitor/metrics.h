/* The one table of metrics, from which CloudWatch and Prometheus are both served, and how to count into it.
 */
#pragma once

#include "base/slice.h"

struct monitor;

/* What a metric is about. Each subject is known by its plain name. */
enum subject_kind { SUBJECT_QUEUE, SUBJECT_TOPIC, SUBJECT_FUNCTION, SUBJECT_GROUP, SUBJECT_CUSTOM };

enum metric_type {
    TYPE_COUNTER, /* events that add up */
    TYPE_SAMPLE,  /* one measurement an event, such as a size */
    TYPE_GAUGE,   /* a level, which holds until it is next set */
    TYPE_AGE,     /* set to a wall time in ms, or 0; reads as the seconds since then */
};

/* Id, subject, type, CloudWatch name and unit, Prometheus name, help. A NULL name leaves it out there.
 * A subject's rows stay together, and history stores their places, so a new one goes at the end of them. */
// clang-format off
#define METRICS(X) \
    X(QUEUE_VISIBLE, QUEUE, GAUGE, "ApproximateNumberOfMessagesVisible", "Count", "messages_visible", "Messages available to receive.") \
    X(QUEUE_IN_FLIGHT, QUEUE, GAUGE, "ApproximateNumberOfMessagesNotVisible", "Count", "messages_in_flight", "Messages received and neither deleted nor timed out.") \
    X(QUEUE_DELAYED, QUEUE, GAUGE, "ApproximateNumberOfMessagesDelayed", "Count", "messages_delayed", "Messages still in their delay.") \
    X(QUEUE_OLDEST_AGE, QUEUE, AGE, "ApproximateAgeOfOldestMessage", "Seconds", "oldest_message_age_seconds", "Age of the oldest message.") \
    X(QUEUE_GROUPS_IN_FLIGHT, QUEUE, GAUGE, "ApproximateNumberOfGroupsWithInflightMessages", "Count", "groups_in_flight", "Message groups with a message in flight.") \
    X(QUEUE_SENT, QUEUE, COUNTER, "NumberOfMessagesSent", "Count", "messages_sent_total", "Messages added by a send.") \
    X(QUEUE_SENT_SIZE, QUEUE, SAMPLE, "SentMessageSize", "Bytes", "sent_message_bytes", "Size of the messages sent.") \
    X(QUEUE_RECEIVED, QUEUE, COUNTER, "NumberOfMessagesReceived", "Count", "messages_received_total", "Messages received, repeats included.") \
    X(QUEUE_DELETED, QUEUE, COUNTER, "NumberOfMessagesDeleted", "Count", "messages_deleted_total", "Messages deleted.") \
    X(QUEUE_EMPTY_RECEIVES, QUEUE, COUNTER, "NumberOfEmptyReceives", "Count", "empty_receives_total", "Receives that returned nothing.") \
    X(QUEUE_DUPLICATES, QUEUE, COUNTER, "NumberOfDeduplicatedSentMessages", "Count", "messages_deduplicated_total", "Sends dropped as duplicates.") \
    X(QUEUE_EXPIRED, QUEUE, COUNTER, "NumberOfMessagesExpired", "Count", "messages_expired_total", "Messages that outlived the retention period.") \
    X(QUEUE_DEAD_LETTERED, QUEUE, COUNTER, "NumberOfMessagesDeadLettered", "Count", "messages_dead_lettered_total", "Messages moved to the dead-letter queue.") \
    X(QUEUE_FILTERED_OUT, QUEUE, COUNTER, "NumberOfMessagesFilteredOut", "Count", "messages_filtered_out_total", "Messages that a trigger's filter dropped.") \
    X(BILL_STANDARD, QUEUE, COUNTER, NULL, "Count", "billable_standard_requests_total", "Requests that Amazon would bill at the standard rate.") \
    X(BILL_FIFO, QUEUE, COUNTER, NULL, "Count", "billable_fifo_requests_total", "Requests that Amazon would bill at the FIFO rate.") \
    X(BILL_EMPTY, QUEUE, COUNTER, NULL, "Count", NULL, "Billable requests that were empty receives.") \
    X(BILL_EMPTY_WAIT, QUEUE, COUNTER, NULL, "Seconds", NULL, "How long those waited.") \
    X(BILL_UNBATCHED, QUEUE, COUNTER, NULL, "Count", NULL, "Billable requests that carried a single message.") \
    X(BILL_BATCHABLE, QUEUE, COUNTER, NULL, "Count", NULL, "Billable requests that full batches would have saved.") \
    X(TOPIC_PUBLISHED, TOPIC, COUNTER, "NumberOfMessagesPublished", "Count", "messages_published_total", "Messages published.") \
    X(TOPIC_PUBLISH_SIZE, TOPIC, SAMPLE, "PublishSize", "Bytes", "published_message_bytes", "Size of the messages published.") \
    X(TOPIC_DELIVERED, TOPIC, COUNTER, "NumberOfNotificationsDelivered", "Count", "notifications_delivered_total", "Subscriptions reached.") \
    X(TOPIC_FAILED, TOPIC, COUNTER, "NumberOfNotificationsFailed", "Count", "notifications_failed_total", "Deliveries that failed.") \
    X(TOPIC_FILTERED_OUT, TOPIC, COUNTER, "NumberOfNotificationsFilteredOut", "Count", "notifications_filtered_out_total", "Deliveries that a filter policy rejected.") \
    X(TOPIC_FILTERED_BY_ATTRIBUTES, TOPIC, COUNTER, "NumberOfNotificationsFilteredOut-MessageAttributes", "Count", NULL, "") \
    X(TOPIC_FILTERED_BY_BODY, TOPIC, COUNTER, "NumberOfNotificationsFilteredOut-MessageBody", "Count", NULL, "") \
    X(TOPIC_FILTERED_NO_ATTRIBUTES, TOPIC, COUNTER, "NumberOfNotificationsFilteredOut-NoMessageAttributes", "Count", NULL, "") \
    X(TOPIC_FILTERED_INVALID_ATTRIBUTES, TOPIC, COUNTER, "NumberOfNotificationsFilteredOut-InvalidAttributes", "Count", NULL, "") \
    X(TOPIC_FILTERED_INVALID_BODY, TOPIC, COUNTER, "NumberOfNotificationsFilteredOut-InvalidMessageBody", "Count", NULL, "") \
    X(TOPIC_REDRIVEN, TOPIC, COUNTER, "NumberOfNotificationsRedrivenToDlq", "Count", "notifications_dead_lettered_total", "Deliveries moved to a dead-letter queue.") \
    X(TOPIC_REDRIVE_FAILED, TOPIC, COUNTER, "NumberOfNotificationsFailedToRedriveToDlq", "Count", "dead_letter_errors_total", "Deliveries that could not be dead-lettered.") \
    X(FUNCTION_INVOCATIONS, FUNCTION, COUNTER, "Invocations", "Count", "invocations_total", "Runs, failed ones included.") \
    X(FUNCTION_ERRORS, FUNCTION, COUNTER, "Errors", "Count", "errors_total", "Runs that threw, timed out or crashed.") \
    X(FUNCTION_THROTTLES, FUNCTION, COUNTER, "Throttles", "Count", "throttles_total", "Invocations refused for lack of concurrency.") \
    X(FUNCTION_DURATION, FUNCTION, SAMPLE, "Duration", "Milliseconds", "duration_seconds", "Time spent in the handler.") \
    X(FUNCTION_CONCURRENCY, FUNCTION, GAUGE, "ConcurrentExecutions", "Count", "concurrent_executions", "Instances that are busy.") \
    X(FUNCTION_DEAD_LETTER_ERRORS, FUNCTION, COUNTER, "DeadLetterErrors", "Count", "dead_letter_errors_total", "Events that could not be dead-lettered.") \
    X(GROUP_MIN_SIZE, GROUP, GAUGE, "GroupMinSize", "None", "min_size", "The fewest workers allowed.") \
    X(GROUP_MAX_SIZE, GROUP, GAUGE, "GroupMaxSize", "None", "max_size", "The most workers allowed.") \
    X(GROUP_DESIRED, GROUP, GAUGE, "GroupDesiredCapacity", "None", "desired_capacity", "Workers wanted.") \
    X(GROUP_IN_SERVICE, GROUP, GAUGE, "GroupInServiceInstances", "None", "workers_in_service", "Workers running.") \
    X(GROUP_PENDING, GROUP, GAUGE, "GroupPendingInstances", "None", "workers_pending", "Workers starting.") \
    X(GROUP_TERMINATING, GROUP, GAUGE, "GroupTerminatingInstances", "None", "workers_terminating", "Workers stopping.") \
    X(GROUP_TOTAL, GROUP, GAUGE, "GroupTotalInstances", "None", "workers", "Workers in any state.") \
    X(CUSTOM, CUSTOM, SAMPLE, NULL, NULL, NULL, "What PutMetricData was given.")

#define AS_METRIC_ID(id, ...) METRIC_##id,
enum metric { METRICS(AS_METRIC_ID) METRIC_COUNT };
// clang-format on

/* These are safe on any thread, take a short lock and never touch the disk. */

/* Adds to a counter, records one sample, or sets a gauge. */
void metric_record(struct monitor *m, enum metric metric, struct slice subject, double value);

struct measurement {
    enum metric metric;
    double value;
};

/* Several metrics of one subject, for the price of one. */
void metrics_record(struct monitor *m, struct slice subject, const struct measurement *measurements,
                    size_t count);
/* The subject was deleted: its gauges end and it leaves /metrics. Its history stays. */
void metrics_forget(struct monitor *m, enum subject_kind kind, struct slice subject);

/* The table, for those who present it. */

struct metric_definition {
    enum subject_kind subject;
    enum metric_type type;
    const char *name, *unit, *prometheus_name, *help;
};

struct subject_definition {
    const char *cloudwatch_namespace, *dimension, *prometheus_label;
    enum metric first, end;
    /* Has a value at every moment of its life, where the others have one only when something happened. */
    bool continuous;
};

extern const struct metric_definition METRIC_TABLE[METRIC_COUNT];
extern const struct subject_definition SUBJECT_TABLE[SUBJECT_CUSTOM + 1];

enum { SUBJECT_METRICS_MAX = 24 };

static inline bool metric_is_level(enum metric metric) { return METRIC_TABLE[metric].type >= TYPE_GAUGE; }
