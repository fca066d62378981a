/* A topic's attributes. The settable ones are stored as the text that reads back. */
#include "api/characters.h"
#include "api/sns/handlers.h"
#include "base/encoding.h"

enum { DISPLAY_NAME_CHARS_MAX = 100, ARN_BYTES_MAX = 2048, DELIVERY_POLICY_BYTES_MAX = 8 * KIB };

static bool read_display_name(struct request *r, struct slice *text) {
    return (utf8_length(*text) <= DISPLAY_NAME_CHARS_MAX &&
            first_forbidden_in_message(*text) == ALL_ALLOWED) ||
           refuse_parameter(r->error, "It must be at most %d printable characters.", DISPLAY_NAME_CHARS_MAX);
}

static bool check_length(struct request *r, struct slice text, size_t max) {
    return text.len <= max || refuse_parameter(r->error, "It may take at most %zu bytes.", max);
}

static bool read_inert_arn(struct request *r, struct slice *text) {
    return check_length(r, *text, ARN_BYTES_MAX);
}

static bool read_delivery_policy(struct request *r, struct slice *text) {
    struct delivery_policy policy;
    return check_length(r, *text, DELIVERY_POLICY_BYTES_MAX) &&
           delivery_policy_read(r->arena, *text, OF_TOPIC, &policy, r->error);
}

#define FEEDBACK(kind)                                               \
    {kind "SuccessFeedbackRoleArn", .read = read_inert_arn},         \
        {kind "FailureFeedbackRoleArn", .read = read_inert_arn}, {   \
        kind "SuccessFeedbackSampleRate", .max = 100, .initial = "0" \
    }

const struct setting TOPIC_SETTINGS[] = {
    {"DisplayName", .read = read_display_name},
    {"Policy", .read = read_topic_policy},
    {"DeliveryPolicy", .read = read_delivery_policy},
    {"SignatureVersion", {"1", "2"}, .initial = "1"},
    {"MaximumMessageSize", .min = KIB, .max = MIB, .initial = "262144"},
    {"FifoTopic", {"true", "false"}, .initial = "false"},
    {"ContentBasedDeduplication", {"true", "false"}, .initial = "false"},
    {"FifoThroughputScope", {"Topic", "MessageGroup"}, .initial = "Topic"},
    {"ArchivePolicy", .read = read_unsupported},
    {"KmsMasterKeyId", .read = read_inert_arn},
    {"TracingConfig", {"PassThrough", "Active"}, .initial = "PassThrough"},
    FEEDBACK("HTTP"),
    FEEDBACK("SQS"),
    FEEDBACK("Lambda"),
    FEEDBACK("Firehose"),
    FEEDBACK("Application"),
    {0},
};

static bool settle_fifo(struct request *r, struct value *attributes) {
    static const char *const FIFO_ONLY[] = {"FifoTopic", "ContentBasedDeduplication", "FifoThroughputScope"};
    if (slice_ends_with(r->resource_name, S(".fifo"))) {
        if (slice_is(value_text(attributes, "FifoTopic"), "false"))
            return refuse_parameter(r->error, "FifoTopic: A topic's type cannot be changed.");
        value_set_text(r->arena, attributes, "FifoTopic", S("true"));
        if (!value_get(attributes, "ContentBasedDeduplication"))
            value_add_text(r->arena, attributes, "ContentBasedDeduplication", S("false"));
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(FIFO_ONLY); i++) {
        struct value *given = value_get(attributes, FIFO_ONLY[i]);
        if (given && !slice_is(given->text, "false"))
            return refuse_parameter(r->error, "%s can only be set for FIFO topics", FIFO_ONLY[i]);
        value_remove(attributes, given);
    }
    return true;
}

static bool check_message_size(struct request *r, const struct value *attributes) {
    int64_t bytes;
    if (!slice_to_int(value_text(attributes, "MaximumMessageSize"), &bytes) ||
        bytes <= USUAL_MESSAGE_BYTES_MAX)
        return true;
    return !rule_out_large_messages(
               subscriptions_list(r->broker, r->arena, r->resource_name, NO_SLICE, SIZE_MAX)) ||
           refuse_parameter(
               r->error,
               "MaximumMessageSize: Above %d, a topic may have at most %d subscriptions, all of them queues.",
               USUAL_MESSAGE_BYTES_MAX, LARGE_MESSAGE_SUBSCRIPTIONS_MAX);
}

bool topic_attributes_apply(struct request *r, struct value *attributes, const struct value *given) {
    if (!settings_apply(r, TOPIC_SETTINGS, attributes, given)) return false;
    if (!value_get(attributes, "Policy"))
        value_add_text(r->arena, attributes, "Policy", default_topic_policy(r));
    return settle_fifo(r, attributes) && check_message_size(r, attributes);
}

bool sns_set_topic_attributes(struct request *r) {
    if (slice_is(value_text(r->input, "AttributeName"), "FifoTopic"))
        return refuse_parameter(r->error, "AttributeName");
    struct value *topic = edit_resource(r);
    return topic_attributes_apply(r, value_get(topic, "Attributes"), setting_given(r)) &&
           (value_equal(topic, r->resource->value) || save_topic(r, topic));
}

static void add_counts(struct request *r, struct value *attributes) {
    static const char *const NAMES[STATUSES] = {"SubscriptionsConfirmed", "SubscriptionsPending",
                                                "SubscriptionsDeleted"};
    int64_t counts[STATUSES] = {
        [SUBSCRIPTION_CONFIRMED] = (int64_t)subscriptions_count(r->broker, r->arena, r->resource_name, true)};
    struct document_page others =
        subscriptions_unconfirmed(r->broker, r->arena, r->resource_name, NO_SLICE, SIZE_MAX);
    for (size_t i = 0; i < others.count; i++)
        counts[subscription_of(others.documents[i])->status] +=
            !subscription_has_lapsed(r->broker, others.documents[i]);
    for (int i = 0; i < STATUSES; i++)
        value_add_text(r->arena, attributes, NAMES[i], arena_int(r->arena, counts[i]));
}

bool sns_get_topic_attributes(struct request *r) {
    struct arena *a = r->arena;
    struct value *attributes =
        value_append(r->output, S("Attributes"), value_copy(a, value_get(r->resource->value, "Attributes")));
    struct delivery_policy effective = delivery_policy_effective(&topic_of(r->resource)->delivery, NULL);
    attributes->type = VALUE_MAP;
    if (!value_get(attributes, "DisplayName")) value_add_text(a, attributes, "DisplayName", S(""));
    value_add_text(a, attributes, "TopicArn", sns_arn(r, r->resource_name));
    value_add_text(a, attributes, "Owner", slice_of(r->server->account));
    value_add_text(a, attributes, "EffectiveDeliveryPolicy", delivery_policy_write(a, &effective, OF_TOPIC));
    add_counts(r, attributes);
    return true;
}
