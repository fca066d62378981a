#include "api/sns/documents.h"

#include "api/arn.h"
#include "api/sns/protocols.h"
#include "base/json.h"

const char *const STATUS_NAMES[STATUSES] = {"Confirmed", "PendingConfirmation", "Deleted"};

static bool is_true(const struct value *attributes, const char *name) {
    return slice_is(value_text(attributes, name), "true");
}

static const void *compile_topic(struct arena *a, const struct document *document) {
    const struct value *attributes = value_get(document->value, "Attributes");
    struct topic *topic = ARENA_NEW(a, struct topic);
    struct error never;
    int64_t max_bytes;
    if (!slice_to_int(value_text(attributes, "MaximumMessageSize"), &max_bytes))
        max_bytes = USUAL_MESSAGE_BYTES_MAX;
    *topic = (struct topic){
        .id = value_int(document->value, "Id", 0),
        .fifo = is_true(attributes, "FifoTopic"),
        .content_based_deduplication = is_true(attributes, "ContentBasedDeduplication"),
        .deduplicate_per_group = slice_is(value_text(attributes, "FifoThroughputScope"), "MessageGroup"),
        .signature_version = slice_is(value_text(attributes, "SignatureVersion"), "2") ? S("2") : S("1"),
        .max_message_bytes = (size_t)max_bytes,
    };
    bool valid =
        delivery_policy_read(a, value_text(attributes, "DeliveryPolicy"), OF_TOPIC, &topic->delivery, &never);
    ASSERT(valid);
    return topic;
}

static const void *compile_subscription(struct arena *a, const struct document *document) {
    const struct value *attributes = value_get(document->value, "Attributes");
    struct slice filter = value_text(attributes, "FilterPolicy"),
                 redrive = value_text(attributes, "RedrivePolicy");
    struct subscription *s = ARENA_NEW(a, struct subscription);
    struct error never;
    *s = (struct subscription){
        .document = document,
        .id = document->name,
        .endpoint = value_text(document->value, "Endpoint"),
        .protocol = protocol_named(value_text(document->value, "Protocol")),
        .raw = is_true(attributes, "RawMessageDelivery"),
        .filters_body = slice_is(value_text(attributes, "FilterPolicyScope"), "MessageBody"),
        .filter = filter.len ? pattern_compile(a, filter, &never) : NULL,
    };
    slice_next(&s->id, ':', &s->topic_name);
    for (int i = 0; i < STATUSES; i++)
        if (slice_is(value_text(document->value, "Status"), STATUS_NAMES[i])) s->status = i;
    if (s->filter && !pattern_size(s->filter).keys) s->filter = NULL;
    if (redrive.len)
        s->dead_letter_queue =
            slice_after_last(value_text(json_parse(a, redrive, &never), "deadLetterTargetArn"), ':');
    bool valid = delivery_policy_read(a, value_text(attributes, "DeliveryPolicy"), OF_SUBSCRIPTION,
                                      &s->delivery, &never);
    ASSERT(valid && s->protocol);
    return s;
}

const struct topic *topic_of(const struct document *document) {
    return document_compiled(document, compile_topic);
}

const struct subscription *subscription_of(const struct document *document) {
    return document_compiled(document, compile_subscription);
}

struct document_page subscriptions_list(struct broker *b, struct arena *holder, struct slice topic_name,
                                        struct slice after, size_t limit) {
    struct slice prefix = topic_name.ptr ? arena_printf(holder, "%.*s:", SLICE_ARG(topic_name)) : NO_SLICE;
    return catalog_list(b, holder, SUBSCRIPTION_KIND, prefix, after, limit);
}

static struct slice status_key(struct arena *a, struct slice topic_name, bool confirmed) {
    return arena_printf(a, "%.*s:%d", SLICE_ARG(topic_name), confirmed);
}

/* Two ARNs that differ only in account or region name the same resource. */
static struct slice endpoint_key(struct arena *a, struct slice topic_name, struct slice protocol,
                                 struct slice endpoint) {
    struct arn arn;
    if (arn_parse(endpoint, &arn)) endpoint = arn.resource;
    return arena_printf(a, "%.*s %.*s %.*s", SLICE_ARG(topic_name), SLICE_ARG(protocol), SLICE_ARG(endpoint));
}

static void add_keys(struct arena *a, const struct document *subscription, struct value *keys) {
    const struct value *v = subscription->value;
    struct slice id = subscription->name, topic_name;
    slice_next(&id, ':', &topic_name);
    bool confirmed = slice_is(value_text(v, "Status"), STATUS_NAMES[SUBSCRIPTION_CONFIRMED]);
    value_add_text(a, keys, NULL, status_key(a, topic_name, confirmed));
    value_add_text(a, keys, NULL,
                   endpoint_key(a, topic_name, value_text(v, "Protocol"), value_text(v, "Endpoint")));
}

static void add_queue(struct arena *a, const struct document *subscription, struct value *keys) {
    if (slice_is(value_text(subscription->value, "Protocol"), "sqs"))
        value_add_text(a, keys, NULL, slice_after_last(value_text(subscription->value, "Endpoint"), ':'));
}

static const struct index SUBSCRIPTIONS = {SUBSCRIPTION_KIND, add_keys};
const struct index SUBSCRIPTIONS_BY_QUEUE = {SUBSCRIPTION_KIND, add_queue};

size_t subscriptions_count(struct broker *b, struct arena *a, struct slice topic_name, bool confirmed) {
    return index_count(b, &SUBSCRIPTIONS, status_key(a, topic_name, confirmed));
}

struct document_page subscriptions_unconfirmed(struct broker *b, struct arena *holder,
                                               struct slice topic_name, struct slice after, size_t limit) {
    return index_list(b, holder, &SUBSCRIPTIONS, status_key(holder, topic_name, false), after, limit);
}

const struct subscription *subscription_find(struct broker *b, struct arena *holder, struct slice topic_name,
                                             struct slice protocol, struct slice endpoint) {
    struct document_page page = index_list(
        b, holder, &SUBSCRIPTIONS, endpoint_key(holder, topic_name, protocol, endpoint), NO_SLICE, SIZE_MAX);
    for (size_t i = 0; i < page.count; i++)
        if (!subscription_has_lapsed(b, page.documents[i])) return subscription_of(page.documents[i]);
    return NULL;
}

bool subscription_has_lapsed(const struct broker *b, const struct document *subscription) {
    const struct value *lapses = value_get(subscription->value, "LapsesAt");
    return lapses && lapses->integer <= broker_now_ms(b);
}

struct slice endpoint_shown(struct arena *a, const struct subscription *s) {
    const char *start = s->endpoint.ptr, *slashes = strstr(start, "://");
    if (!slashes) return s->endpoint;
    const char *authority = slashes + strspn(slashes, ":/");
    const char *at = memrchr(authority, '@', strcspn(authority, "/?#"));
    const char *colon = at ? memchr(authority, ':', (size_t)(at - authority)) : NULL;
    return colon ? arena_printf(a, "%.*s:****%s", (int)(colon - start), start, at) : s->endpoint;
}

struct slice outbox_name(struct arena *a, struct slice subscription_name) {
    return arena_printf(a, OUTBOX_PREFIX "%.*s", SLICE_ARG(subscription_name));
}
