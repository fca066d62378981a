/* A queue's attributes. The settable ones are stored as the text that reads back. */
#include "api/sqs/handlers.h"
#include "broker/shards.h"

enum { KMS_KEY_BYTES_MAX = 2048 };

static bool read_kms_key(struct request *r, struct slice *text) {
    return text->len <= KMS_KEY_BYTES_MAX ||
           refuse(r->error, &SQS_ATTRIBUTE_VALUE, "Invalid value for the parameter KmsMasterKeyId.");
}

/* A number in a range, one of two words, or what a reader accepts, which "" clears. */
static const struct attribute {
    const char *name, *initial;
    int64_t min, max;
    const char *words[2];
    attribute_reader *read;
    bool fifo_only;
} ATTRIBUTES[] = {
    {"DelaySeconds", "0", 0, 900},
    {"MaximumMessageSize", "1048576", 1024, MESSAGE_BYTES_MAX},
    {"MessageRetentionPeriod", "345600", 60, 1209600},
    {"ReceiveMessageWaitTimeSeconds", "0", 0, 20},
    {"VisibilityTimeout", "30", 0, VISIBILITY_S_MAX},
    {"SqsManagedSseEnabled", "true", .words = {"true", "false"}},
    {"KmsMasterKeyId", .read = read_kms_key},
    {"KmsDataKeyReusePeriodSeconds", NULL, 60, 86400},
    {"Policy", .read = read_queue_policy},
    {"RedrivePolicy", .read = read_redrive_policy},
    {"RedriveAllowPolicy", .read = read_redrive_allow_policy},
    {"LongDelaysEnabled", .words = {"true", "false"}},
    {"FifoQueue", "true", .words = {"true", "false"}, .fifo_only = true},
    {"ContentBasedDeduplication", "false", .words = {"true", "false"}, .fifo_only = true},
    {"DeduplicationScope", "queue", .words = {"queue", "messageGroup"}, .fifo_only = true},
    {"FifoThroughputLimit", "perQueue", .words = {"perQueue", "perMessageGroupId"}, .fifo_only = true},
};

#define DEFAULT_KEY_REUSE S("300")

static bool is_fifo(const struct request *r) { return slice_ends_with(r->resource_name, S(".fifo")); }
static bool is_boolean(const struct attribute *attribute) {
    return slice_is(slice_of(attribute->words[0]), "true");
}

static const struct attribute *find_attribute(struct slice name) {
    for (size_t i = 0; i < COUNT_OF(ATTRIBUTES); i++)
        if (slice_is(name, ATTRIBUTES[i].name)) return &ATTRIBUTES[i];
    return NULL;
}

static bool refuse_unknown(struct request *r, struct slice name) {
    return refuse(r->error, &SQS_ATTRIBUTE_NAME, "Unknown Attribute %.*s.", SLICE_ARG(name));
}

static bool read_value(struct request *r, const struct attribute *attribute, struct slice *text) {
    int64_t number;
    if (attribute->read) return text->len == 0 || attribute->read(r, text);
    if (attribute->max && slice_to_int(*text, &number) && number >= attribute->min &&
        number <= attribute->max) {
        *text = arena_int(r->arena, number);
        return true;
    }
    for (size_t i = 0; !attribute->max && i < COUNT_OF(attribute->words); i++) {
        struct slice word = slice_of(attribute->words[i]);
        if (!(is_boolean(attribute) ? slice_equal_nocase : slice_equal)(*text, word)) continue;
        *text = word;
        return true;
    }
    return refuse(r->error, &SQS_ATTRIBUTE_VALUE, "Invalid value for the parameter %s.", attribute->name);
}

static bool set_one(struct request *r, struct value *attributes, const struct value *given) {
    const struct attribute *attribute = find_attribute(given->key);
    bool misplaced = attribute && attribute->fifo_only && !is_fifo(r);
    if (!attribute || (misplaced && is_boolean(attribute))) return refuse_unknown(r, given->key);
    if (misplaced)
        return refuse(r->error, &SQS_ATTRIBUTE_NAME,
                      "You can specify the %s only when FifoQueue is set to true.", attribute->name);

    struct slice text = given->text;
    if (!read_value(r, attribute, &text)) return false;
    if (text.len)
        value_set_text(r->arena, attributes, attribute->name, text);
    else
        value_remove(attributes, value_get(attributes, attribute->name));
    return true;
}

/* Choosing one kind of encryption turns the other off. */
static bool settle_encryption(struct request *r, struct value *attributes, const struct value *given) {
    bool wants_key = value_text(given, "KmsMasterKeyId").len;
    bool wants_managed = slice_equal_nocase(value_text(given, "SqsManagedSseEnabled"), S("true"));
    if (wants_key && wants_managed)
        return refuse(r->error, &SQS_ATTRIBUTE_NAME,
                      "You can use one type of server-side encryption (SSE) at one time. You can either "
                      "enable KMS SSE or SQS SSE.");
    if (wants_managed) value_remove(attributes, value_get(attributes, "KmsMasterKeyId"));
    if (wants_key) value_set_text(r->arena, attributes, "SqsManagedSseEnabled", S("false"));
    if (wants_key && !value_get(attributes, "KmsDataKeyReusePeriodSeconds"))
        value_set_text(r->arena, attributes, "KmsDataKeyReusePeriodSeconds", DEFAULT_KEY_REUSE);
    return true;
}

static bool set_all(struct request *r, struct value *attributes, const struct value *given) {
    VALUE_EACH(one, given) {
        if (!set_one(r, attributes, one)) return false;
    }
    if (slice_is(value_text(attributes, "FifoQueue"), "false"))
        return refuse(
            r->error, &SQS_ATTRIBUTE_VALUE,
            "Invalid value for the parameter FifoQueue. Reason: Modifying queue type is not supported.");
    if (slice_is(value_text(attributes, "FifoThroughputLimit"), "perMessageGroupId") &&
        !slice_is(value_text(attributes, "DeduplicationScope"), "messageGroup"))
        return refuse(
            r->error, &SQS_ATTRIBUTE_VALUE,
            "Invalid value for the parameter FifoThroughputLimit. Reason: To set FifoThroughputLimit to "
            "perMessageGroupId, the DeduplicationScope must be messageGroup.");
    if (is_fifo(r) && slice_is(value_text(attributes, "LongDelaysEnabled"), "true"))
        return refuse(
            r->error, &SQS_ATTRIBUTE_VALUE,
            "Invalid value for the parameter LongDelaysEnabled. Reason: A FIFO queue has no delays for "
            "single messages.");
    return settle_encryption(r, attributes, given);
}

static struct value *initial_attributes(struct request *r) {
    if (r->resource) return value_copy(r->arena, value_get(r->resource->value, "Attributes"));
    struct value *attributes = value_new(r->arena, VALUE_MAP);
    for (const struct attribute *a = ATTRIBUTES; a < ATTRIBUTES + COUNT_OF(ATTRIBUTES); a++)
        if (!a->fifo_only || is_fifo(r)) value_add_text(r->arena, attributes, a->name, slice_of(a->initial));
    return attributes;
}

struct value *attributes_with(struct request *r, const struct value *given) {
    struct value *attributes = initial_attributes(r);
    return set_all(r, attributes, given) ? attributes : NULL;
}

struct slice attribute_that_differs(struct request *r, const struct value *given,
                                    const struct value *wanted) {
    VALUE_EACH(one, given) {
        struct slice current =
            value_as_text(value_find(value_get(r->resource->value, "Attributes"), one->key));
        struct slice text = value_as_text(value_find(wanted, one->key));
        if (!current.ptr && slice_is(one->key, "KmsDataKeyReusePeriodSeconds")) current = DEFAULT_KEY_REUSE;
        if (!current.ptr && slice_is(one->key, "LongDelaysEnabled")) current = S("false");
        if (!current.ptr) current = S("");
        if (!slice_equal(current, text) &&
            !(slice_ends_with(one->key, S("Policy")) && policies_mean_the_same(r->arena, current, text)))
            return one->key;
    }
    return NO_SLICE;
}

void mark_modified(struct request *r, struct value *queue) {
    value_set_int(r->arena, queue, "LastModifiedTimestamp", broker_wall_ms(r->broker) / 1000);
}

bool sqs_set_queue_attributes(struct request *r) {
    const struct value *given = value_get(r->input, "Attributes");
    if (!value_count(given)) return refuse_missing(r->error, "Attribute.Name");
    struct value *queue = edit_resource(r), *attributes = attributes_with(r, given);
    if (!attributes) return false;
    if (value_equal(attributes, value_get(queue, "Attributes"))) return true;
    value_set(queue, S("Attributes"), attributes);
    mark_modified(r, queue);
    return save_queue(r, queue);
}

static void add_number(struct arena *a, struct value *map, const char *name, int64_t number) {
    value_add_text(a, map, name, arena_int(a, number));
}

static struct value *all_attributes(struct request *r, const struct queue_stats *stats) {
    struct arena *a = r->arena;
    struct value *all = initial_attributes(r);
    all->type = VALUE_MAP;
    if (!value_get(all, "KmsMasterKeyId")) value_remove(all, value_get(all, "KmsDataKeyReusePeriodSeconds"));
    value_add_text(a, all, "QueueArn", queue_arn(r, r->resource_name));
    if (stats) {
        add_number(a, all, "ApproximateNumberOfMessages", (int64_t)stats->available);
        add_number(a, all, "ApproximateNumberOfMessagesNotVisible", (int64_t)stats->in_flight);
        add_number(a, all, "ApproximateNumberOfMessagesDelayed", (int64_t)stats->delayed);
    }
    add_number(a, all, "CreatedTimestamp", value_int(r->resource->value, "CreatedTimestamp", 0));
    add_number(a, all, "LastModifiedTimestamp", value_int(r->resource->value, "LastModifiedTimestamp", 0));
    return all;
}

/* The config file asks the home shard about every queue, and needs no counts. */
bool sqs_get_queue_attributes(struct request *r) {
    struct sharding sharding = r->server->sharding;
    bool is_here = shard_of_queue(r->resource_name, sharding.count) == sharding.index;
    struct queue_stats stats;
    enum broker_status status = is_here ? broker_queue_stats(r->broker, r->resource, &stats) : BROKER_OK;
    if (status != BROKER_OK) return refuse_status(r, status);

    struct value *all = all_attributes(r, is_here ? &stats : NULL), *chosen = value_new(r->arena, VALUE_MAP);
    bool wants_all = false;
    VALUE_EACH(name, value_get(r->input, "AttributeNames")) {
        const struct value *found = value_find(all, name->text);
        const struct attribute *known = find_attribute(name->text);
        if (found) value_set(chosen, found->key, value_new_text(r->arena, found->text));
        if (slice_is(name->text, "All"))
            wants_all = true;
        else if (!found && (!known || known->fifo_only))
            return refuse_unknown(r, name->text);
    }
    if (wants_all || chosen->count) value_append(r->output, S("Attributes"), wants_all ? all : chosen);
    return true;
}
