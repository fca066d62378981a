#include "broker/queue_settings.h"

#include "base/json.h"

static int number_attribute(const struct value *attributes, const char *name) {
    int64_t number = 0;
    return slice_to_int(value_text(attributes, name), &number) ? (int)number : 0;
}

static const struct value *json_attribute(struct arena *a, const struct value *attributes, const char *name) {
    struct slice text = value_text(attributes, name);
    struct error never;
    return text.len ? json_parse(a, text, &never) : NULL;
}

static const void *read_settings(struct arena *a, const struct document *queue) {
    const struct value *attributes = value_get(queue->value, "Attributes");
    const struct value *redrive = json_attribute(a, attributes, "RedrivePolicy");
    struct queue_settings *settings = ARENA_NEW(a, struct queue_settings);
    *settings = (struct queue_settings){
        .id = (uint64_t)value_int(queue->value, "Id", 0),
        .store = (uint64_t)value_int(queue->value, "Store", 0),
        .hidden = strcmp(queue->kind, HIDDEN_QUEUE_KIND) == 0,
        .fifo = slice_is(value_text(attributes, "FifoQueue"), "true"),
        .content_based_deduplication = slice_is(value_text(attributes, "ContentBasedDeduplication"), "true"),
        .deduplicate_per_group = slice_is(value_text(attributes, "DeduplicationScope"), "messageGroup"),
        .long_delays = slice_is(value_text(attributes, "LongDelaysEnabled"), "true"),
        .paused = value_bool(queue->value, "Paused", false),
        .delay_s = number_attribute(attributes, "DelaySeconds"),
        .visibility_s = number_attribute(attributes, "VisibilityTimeout"),
        .wait_s = number_attribute(attributes, "ReceiveMessageWaitTimeSeconds"),
        .retention_s = number_attribute(attributes, "MessageRetentionPeriod"),
        .max_message_bytes = number_attribute(attributes, "MaximumMessageSize"),
        .dead_letter_queue = slice_after_last(value_text(redrive, "deadLetterTargetArn"), ':'),
        .max_receive_count = (int)value_int(redrive, "maxReceiveCount", 0),
        .redrive_allow_policy = json_attribute(a, attributes, "RedriveAllowPolicy"),
    };
    ASSERT(settings->id && settings->store && settings->retention_s > 0);
    return settings;
}

const struct queue_settings *queue_settings(const struct document *queue) {
    return document_compiled(queue, read_settings);
}

bool queue_accepts_dead_letters(const struct queue_settings *target, struct slice source_name) {
    struct slice permission = value_text(target->redrive_allow_policy, "redrivePermission");
    if (!slice_is(permission, "byQueue")) return !slice_is(permission, "denyAll");
    VALUE_EACH(arn, value_get(target->redrive_allow_policy, "sourceQueueArns")) {
        if (slice_equal(slice_after_last(value_as_text(arn), ':'), source_name)) return true;
    }
    return false;
}
