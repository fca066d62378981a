/* A subscription's attributes. The settable ones are stored as the text that reads back. */
#include "api/sns/handlers.h"
#include "base/json.h"

enum { FILTER_KEYS_MAX = 5, FILTER_COMPLEXITY_MAX = 150, REDRIVE_BYTES_MAX = 2 * KIB };

static bool read_filter(struct request *r, struct slice *text) {
    const struct pattern *filter = pattern_compile(r->arena, *text, r->error);
    if (!filter) return false;
    if (pattern_size(filter).keys > FILTER_KEYS_MAX)
        return refuse_parameter(r->error, "Filter policy can not have more than 5 keys");
    return pattern_size(filter).complexity <= FILTER_COMPLEXITY_MAX ||
           refuse_parameter(r->error, "Filter policy is too complex");
}

static struct slice dead_letter_queue_in(struct request *r, struct slice redrive) {
    struct error not_json;
    const struct value *policy = json_parse(r->arena, redrive, &not_json);
    return queue_name_in(value_text(policy, "deadLetterTargetArn"));
}

static bool read_redrive(struct request *r, struct slice *text) {
    const struct value *policy = json_parse(r->arena, *text, r->error);
    if (!policy) return refuse_under(r->error, "failed to parse JSON. ");
    if (policy->type == VALUE_OBJECT && !policy->count) *text = NO_SLICE;
    if (text->len && (text->len > REDRIVE_BYTES_MAX || !dead_letter_queue_in(r, *text).ptr))
        return refuse_parameter(r->error, "deadLetterTargetArn is an invalid arn");
    return policy->count <= 1 || refuse_parameter(r->error, "deadLetterTargetArn is its only setting");
}

static bool read_delivery_policy(struct request *r, struct slice *text) {
    struct delivery_policy policy;
    if (!delivery_policy_read(r->arena, *text, OF_SUBSCRIPTION, &policy, r->error)) return false;
    *text = delivery_policy_write(r->arena, &policy, OF_SUBSCRIPTION);
    return true;
}

const struct setting SUBSCRIPTION_SETTINGS[] = {
    {"RawMessageDelivery", {"true", "false"}, .initial = "false"},
    {"FilterPolicy", .read = read_filter, .initial = "{}"},
    {"FilterPolicyScope", {"MessageBody", "MessageAttributes"}, .initial = "MessageAttributes"},
    {"RedrivePolicy", .read = read_redrive},
    {"DeliveryPolicy", .read = read_delivery_policy},
    {"ReplayPolicy", .read = read_unsupported},
    {"SubscriptionRoleArn", .read = read_unsupported},
    {0},
};

static bool check_filter_scope(struct request *r, const struct value *attributes) {
    struct slice text = value_text(attributes, "FilterPolicy");
    if (!text.len || slice_is(value_text(attributes, "FilterPolicyScope"), "MessageBody")) return true;
    return !pattern_size(pattern_compile(r->arena, text, r->error)).nested ||
           refuse_parameter(r->error,
                            "Filter policy scope MessageAttributes does not support nested filter policy");
}

static bool check_dead_letter_type(struct request *r, const struct value *attributes, bool fifo) {
    struct slice queue = dead_letter_queue_in(r, value_text(attributes, "RedrivePolicy"));
    if (!queue.ptr || slice_ends_with(queue, S(".fifo")) == fifo) return true;
    return refuse_parameter(r->error, "RedrivePolicy: %s",
                            fifo ? "must use a FIFO queue as DLQ for a FIFO Subscription to a FIFO Topic."
                                 : "must use a standard queue as DLQ for a standard Subscription.");
}

bool subscription_attributes_apply(struct request *r, struct value *subscription, const struct value *given) {
    const struct subscription_protocol *protocol = protocol_named(value_text(subscription, "Protocol"));
    struct value *attributes = value_get(subscription, "Attributes");
    if (!settings_apply(r, SUBSCRIPTION_SETTINGS, attributes, given)) return false;
    if (!protocol->may_be_raw && slice_is(value_text(attributes, "RawMessageDelivery"), "true"))
        return refuse_parameter(r->error, "Delivery protocol [%s] does not support raw message delivery.",
                                protocol->name);
    if (!protocol->must_confirm && value_get(attributes, "DeliveryPolicy"))
        return refuse_parameter(r->error, "DeliveryPolicy: It is only for http and https subscriptions.");
    bool fifo = !protocol->attempt && slice_ends_with(value_text(subscription, "Endpoint"), S(".fifo"));
    return check_filter_scope(r, attributes) && check_dead_letter_type(r, attributes, fifo);
}

bool sns_set_subscription_attributes(struct request *r) {
    struct value *subscription = edit_resource(r);
    return subscription_attributes_apply(r, subscription, setting_given(r)) &&
           catalog_put(r->broker, SUBSCRIPTION_KIND, r->resource_name, subscription, r->error);
}

static void set_flag(struct arena *a, struct value *attributes, const char *name, bool truth) {
    value_set_text(a, attributes, name, truth ? S("true") : S("false"));
}

bool sns_get_subscription_attributes(struct request *r) {
    struct arena *a = r->arena;
    const struct subscription *s = subscription_of(r->resource);
    const struct value *stored = r->resource->value;
    if (s->status == SUBSCRIPTION_DELETED) return SUBSCRIPTION_BY_ARN.missing(r);
    struct value *attributes =
        value_append(r->output, S("Attributes"), value_copy(a, value_get(stored, "Attributes")));
    attributes->type = VALUE_MAP;
    if (value_get(attributes, "FilterPolicy"))
        value_set_text(a, attributes, "FilterPolicyScope",
                       s->filters_body ? S("MessageBody") : S("MessageAttributes"));
    else
        value_remove(attributes, value_get(attributes, "FilterPolicyScope"));
    value_add_text(a, attributes, "SubscriptionArn", sns_arn(r, r->resource_name));
    value_add_text(a, attributes, "TopicArn", sns_arn(r, s->topic_name));
    value_add_text(a, attributes, "Owner", slice_of(r->server->account));
    value_add_text(a, attributes, "Protocol", slice_of(s->protocol->name));
    value_add_text(a, attributes, "Endpoint", endpoint_shown(a, s));
    value_add_text(a, attributes, "SubscriptionPrincipal", value_text(stored, "Principal"));
    set_flag(a, attributes, "PendingConfirmation", s->status == SUBSCRIPTION_PENDING);
    set_flag(a, attributes, "ConfirmationWasAuthenticated", value_bool(stored, "Protected", false));
    set_flag(a, attributes, "RawMessageDelivery", s->raw);
    if (s->protocol->must_confirm) {
        struct delivery_policy effective =
            delivery_policy_effective(&topic_of(r->governed_by)->delivery, &s->delivery);
        value_add_text(a, attributes, "EffectiveDeliveryPolicy",
                       delivery_policy_write(a, &effective, OF_SUBSCRIPTION));
    }
    return true;
}
