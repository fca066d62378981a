#include "cli/config/topic_entry.h"

#include "api/arn.h"
#include "api/lambda/lambda.h"
#include "api/sns/protocols.h"
#include "base/json.h"
#include "cli/config/readers.h"

static struct slice read_redrive_policy(struct config_pass *pass, const struct value *node) {
    static const char *const name = "deadLetterTargetArn";
    const struct value *target;
    if (node->type != VALUE_OBJECT) return read_policy(pass, node);
    struct value *policy = value_new(pass->arena, VALUE_OBJECT);
    bool read = tree_members(node, &name, 1, &target, pass->error) &&
                add_read(pass, policy, name, read_queue_arn, target);
    return read ? json_text(pass->arena, policy) : NO_SLICE;
}

/* Those with no reader are not attributes. They come first, in the order of their enum. */
struct key {
    const char *name;
    setting_reader *read;
};

enum { PROTOCOL, ENDPOINT, REDRIVE_POLICY };
static const struct key SUBSCRIPTION_KEYS[] = {
    {"Protocol"},
    {"Endpoint"},
    {"RedrivePolicy", read_redrive_policy},
    {"RawMessageDelivery", read_boolean},
    {"FilterPolicy", read_policy},
    {"FilterPolicyScope", read_text},
    {"DeliveryPolicy", read_policy},
};

enum { SUBSCRIPTIONS, TAGS, FIFO_TOPIC };
static const struct key TOPIC_KEYS[] = {
    {"Subscriptions"},
    {"Tags"},
    {"FifoTopic"},
    {"DisplayName", read_text},
    {"Policy", read_policy},
    {"DeliveryPolicy", read_policy},
    {"SignatureVersion", read_number},
    {"MaximumMessageSize", read_number},
    {"ContentBasedDeduplication", read_boolean},
    {"FifoThroughputScope", read_text},
    {"KmsMasterKeyId", read_text},
    {"TracingConfig", read_text},
};

static bool read_keys(struct config_pass *pass, const struct value *node, const struct key *keys,
                      size_t count, const struct value **found, struct value *attributes) {
    const char **names = ARENA_ARRAY(pass->arena, const char *, count);
    for (size_t i = 0; i < count; i++) names[i] = keys[i].name;
    if (!tree_members(node, names, count, found, pass->error)) return false;
    for (size_t i = 0; i < count; i++)
        if (keys[i].read && !add_read(pass, attributes, names[i], keys[i].read, found[i])) return false;
    return true;
}

static struct slice protocol_implied_by(struct slice endpoint) {
    struct arn arn;
    struct slice scheme = NO_SLICE;
    if (arn_parse(endpoint, &arn)) return arn.service;
    return slice_contains(endpoint, S("://")) && slice_next(&endpoint, ':', &scheme) ? scheme : S("sqs");
}

static bool read_subscriber(struct config_pass *pass, const struct value *protocol,
                            const struct value *endpoint, struct subscription_entry *entry) {
    if (!endpoint)
        return tree_refuse(pass->error, entry->source, "Needs an Endpoint: a queue's name, an ARN or a URL.");
    entry->endpoint = read_text(pass, endpoint);
    if (!entry->endpoint.ptr) return false;
    entry->protocol = protocol ? read_text(pass, protocol) : protocol_implied_by(entry->endpoint);
    const struct subscription_protocol *known = protocol_named(entry->protocol);
    if (known) entry->protocol = slice_of(known->name);
    if (slice_is(entry->protocol, "sqs")) {
        entry->endpoint = read_queue_arn(pass, endpoint);
        entry->queue = queue_name_in(entry->endpoint);
        if (!entry->queue.ptr) return tree_refuse(pass->error, endpoint, "Expected a queue's name or ARN.");
    }
    if (slice_is(entry->protocol, "lambda") && !slice_contains(entry->endpoint, S(":")))
        entry->endpoint = function_arn(pass->arena, pass->server, entry->endpoint);
    return entry->protocol.ptr != NULL;
}

/* A single value is the endpoint. */
static bool read_subscription(struct config_pass *pass, const struct value *node,
                              struct subscription_entry *entry) {
    const struct value *found[COUNT_OF(SUBSCRIPTION_KEYS)];
    *entry = (struct subscription_entry){node, .attributes = value_new(pass->arena, VALUE_OBJECT)};
    if (node->type == VALUE_TEXT) return read_subscriber(pass, NULL, node, entry);
    if (!read_keys(pass, node, SUBSCRIPTION_KEYS, COUNT_OF(found), found, entry->attributes)) return false;
    struct error left_to_the_api;
    const struct value *redrive =
        json_parse(pass->arena, value_text(entry->attributes, "RedrivePolicy"), &left_to_the_api);
    entry->dead_letter_queue = queue_name_in(value_text(redrive, "deadLetterTargetArn"));
    entry->redrive_source = found[REDRIVE_POLICY];
    return read_subscriber(pass, found[PROTOCOL], found[ENDPOINT], entry);
}

static bool read_subscriptions(struct config_pass *pass, const struct value *list,
                               struct topic_entry *entry) {
    if (list && list->type != VALUE_LIST && list->type != VALUE_NULL)
        return tree_refuse(
            pass->error, list,
            "Expected a list, such as [billing, {Endpoint: audit, RawMessageDelivery: true}].");
    entry->subscriptions = ARENA_ARRAY(pass->arena, struct subscription_entry, value_count(list));
    VALUE_EACH(node, list) {
        if (!read_subscription(pass, node, &entry->subscriptions[entry->subscription_count++])) return false;
    }
    return true;
}

bool topic_entry_read(struct config_pass *pass, const struct value *source, struct topic_entry *entry) {
    const struct value *found[COUNT_OF(TOPIC_KEYS)];
    *entry = (struct topic_entry){source, arn_make(pass->arena, pass->server, "sns", source->key),
                                  value_new(pass->arena, VALUE_OBJECT), value_new(pass->arena, VALUE_OBJECT)};
    if (!read_keys(pass, source, TOPIC_KEYS, COUNT_OF(found), found, entry->attributes)) return false;
    entry->tags_source = found[TAGS];
    return check_fifo(pass, found[FIFO_TOPIC], source->key, "topic") &&
           read_tags(pass, found[TAGS], entry->tags) && read_subscriptions(pass, found[SUBSCRIPTIONS], entry);
}
