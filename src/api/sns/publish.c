/* Publish and its batch. Every message is checked before any is sent, and one fault fails the whole call. */
#include "api/sns/fan_out.h"
#include "api/sns/handlers.h"
#include "api/sqs/handlers.h"
#include "api/sqs/message_attributes.h"
#include "base/json.h"

enum { SUBJECT_CHARS_MAX = 100, ATTRIBUTES_MAX = 1000, QUOTED_MAX = 300 };

#define refuse_attribute(...) refuse(error, &SNS_ATTRIBUTE_VALUE, __VA_ARGS__)

static bool reword(const struct value *given, enum attribute_fault fault, struct error *error) {
    struct slice type = value_text(given, "DataType"), base = NO_SLICE;
    slice_next(&type, '.', &base);
    bool binary = slice_is(base, "Binary");
    error->kind = &SNS_ATTRIBUTE_VALUE;
    switch (fault) {
    case ATTRIBUTE_NAME_TOO_LONG:
        return refuse_attribute("Length of message attribute name must be less than 256 bytes.");
    case ATTRIBUTE_LEADING_DOT:
    case ATTRIBUTE_TRAILING_DOT:
        return refuse_attribute("Invalid message attribute name %s with character '.' was found.",
                                fault == ATTRIBUTE_LEADING_DOT ? "starting" : "ending");
    case ATTRIBUTE_TWO_DOTS:
        return refuse_attribute("Message attribute name can not have successive '.' character.");
    case ATTRIBUTE_UNKNOWN_TYPE:
        return refuse_attribute(
            "The message attribute '%.*s' has an invalid message attribute type, the set of supported "
            "type prefixes is Binary, Number, and String.",
            SLICE_ARG(given->key));
    case ATTRIBUTE_NO_VALUE:
        if (value_text(given, binary ? "StringValue" : "BinaryValue").len)
            return refuse_attribute("The message attribute '%.*s' with type '%.*s' must use field '%s'.",
                                    SLICE_ARG(given->key), SLICE_ARG(base), binary ? "Binary" : "String");
        return refuse_attribute(
            "The message attribute '%.*s' must contain non-empty message attribute value for message "
            "attribute type '%.*s'.",
            SLICE_ARG(given->key), SLICE_ARG(base));
    default: return false;
    }
}

/* As a filter sees it, given with its number normalised. NULL for what filters ignore. */
static struct value *filter_value(struct arena *a, struct publication *p,
                                  const struct message_attribute *attribute) {
    if (attribute->binary) return NULL;
    if (slice_starts_with(attribute->type, S("Number"))) {
        struct value *number = value_new(a, VALUE_INT);
        if (slice_to_int(attribute->value, &number->integer)) return number;
        number->type = VALUE_REAL;
        number->real = strtod(arena_copy(a, attribute->value).ptr, NULL);
        return number;
    }
    if (!slice_is(attribute->type, "String.Array")) return value_new_text(a, attribute->value);
    struct error not_json;
    struct value *array = json_parse(a, attribute->value, &not_json);
    if (array && array->type == VALUE_LIST) return array;
    p->has_bad_array = true;
    return NULL;
}

static bool check_attributes(struct request *r, struct publication *p) {
    const struct value *map = value_get(p->entry, "MessageAttributes");
    if (!value_count(map)) return true;
    /* Each takes more room stored than it counts for, and a fan-out must fit one append. */
    if (map->count > ATTRIBUTES_MAX)
        return refuse(r->error, &SNS_ATTRIBUTE_VALUE, "A message may have at most %d attributes.",
                      ATTRIBUTES_MAX);
    struct message_attribute *sent = ARENA_ARRAY(r->arena, struct message_attribute, map->count), normal;
    struct value *subject = value_new(r->arena, VALUE_OBJECT);
    size_t count = 0;
    VALUE_EACH(given, map) {
        enum attribute_fault fault = ATTRIBUTE_OTHER_FAULT;
        if (!message_attribute_check(r->arena, given, &sent[count++], &normal, &fault, r->error))
            return reword(given, fault, r->error);
        struct value *seen = filter_value(r->arena, p, &normal);
        if (seen) value_append(subject, given->key, seen);
    }
    p->filter_subject = subject;
    p->notification.attributes = message_attributes_encode(r->arena, sent, count);
    return true;
}

static bool check_subject(struct slice subject, struct error *error) {
    if (!subject.ptr) return true;
    bool valid = subject.len && utf8_length(subject) <= SUBJECT_CHARS_MAX;
    for (size_t i = 0; valid && i < subject.len; i++)
        valid = (uint8_t)subject.ptr[i] >= ' ' && subject.ptr[i] != '\x7f';
    return valid || refuse_parameter(error, "Subject");
}

/* Other keys are ignored, so only those that could be read must be distinct. */
static bool repeats_a_key(const struct value *messages) {
    VALUE_EACH(message, messages) {
        if ((slice_is(message->key, "default") || protocol_named(message->key)) &&
            value_find(messages, message->key) != message)
            return true;
    }
    return false;
}

static bool check_structure(struct request *r, struct publication *p) {
    struct slice structure = value_text(p->entry, "MessageStructure");
    if (!slice_equal_nocase(structure, S("json")))
        return !structure.len || slice_equal_nocase(structure, S("string")) ||
               refuse_parameter(r->error, "MessageStructure");
    p->by_protocol = json_parse(r->arena, p->notification.message, r->error);
    if (!value_has_members(p->by_protocol) || repeats_a_key(p->by_protocol))
        return refuse_parameter(r->error, "Message Structure - JSON message body failed to parse");
    p->notification.message = value_text(p->by_protocol, "default");
    return p->notification.message.ptr ||
           refuse_parameter(r->error, "Message Structure - No default entry in JSON message body");
}

static bool check_ids(struct request *r, struct notification *n) {
    const struct topic *topic = topic_of(r->resource);
    if (!topic->fifo && n->deduplication_id.ptr)
        return refuse_parameter(r->error,
                                "MessageDeduplicationId Reason: The request includes MessageDeduplicationId "
                                "parameter that is not valid for this topic type");
    if (topic->fifo && !n->group.ptr)
        return refuse_parameter(r->error, "The MessageGroupId parameter is required for FIFO topics");
    if (topic->fifo && !n->deduplication_id.ptr) {
        if (!topic->content_based_deduplication)
            return refuse_parameter(r->error,
                                    "The topic should either have ContentBasedDeduplication enabled or "
                                    "MessageDeduplicationId provided explicitly");
        n->deduplication_id = content_based_id(r->arena, n->message);
    }
    return (check_id(n->group, "MessageGroupId", r->error) &&
            check_id(n->deduplication_id, "MessageDeduplicationId", r->error)) ||
           refuse_under(r->error, "");
}

static size_t size_of(const struct value *entry) {
    return value_text(entry, "Message").len + message_attributes_size(value_get(entry, "MessageAttributes"));
}

/* What all of a request's messages have in common. */
static struct notification common_parts(struct request *r) {
    const struct topic *topic = topic_of(r->resource);
    return (struct notification){
        .type = S("Notification"),
        .topic_arn = sns_arn(r, r->resource_name),
        .timestamp = notification_timestamp(r->arena, broker_wall_ms(r->broker)),
        .trace_header = r->call->trace_header.len ? trace_header_to_keep(r->call->trace_header) : NO_SLICE,
        .base_url = links_base_url(r),
        .signature_version = topic->fifo ? NO_SLICE : topic->signature_version,
    };
}

static bool check_message(struct request *r, const struct value *entry, const struct notification *common,
                          struct publication *p) {
    *p = (struct publication){entry, *common, .size = size_of(entry)};
    struct notification *n = &p->notification;
    n->id = uuid_random(r->arena);
    n->message = value_text(entry, "Message");
    n->subject = value_text(entry, "Subject");
    n->group = value_text(entry, "MessageGroupId");
    n->deduplication_id = value_text(entry, "MessageDeduplicationId");
    if (!n->message.len) return refuse_parameter(r->error, "Empty message");
    if (p->size > topic_of(r->resource)->max_message_bytes)
        return refuse_parameter(r->error, "Message too long");
    return check_subject(n->subject, r->error) && check_attributes(r, p) && check_ids(r, n) &&
           check_structure(r, p);
}

static void describe_published(struct request *r, const struct publication *p, struct value *result) {
    value_add_text(r->arena, result, "MessageId", p->notification.id);
    value_add_text(r->arena, result, "SequenceNumber", p->notification.sequence_number);
}

static void finish_one(struct request *r, const struct publication *p, UNUSED size_t count,
                       size_t published) {
    if (published) describe_published(r, p, r->output);
    request_finish(r);
}

bool sns_publish(struct request *r) {
    struct publication *p = ARENA_NEW(r->arena, struct publication);
    struct notification common = common_parts(r);
    if (!check_message(r, r->input, &common, p)) return false;
    fan_out(sns_of(r), r, p, 1, finish_one);
    return true;
}

static bool check_entries(struct request *r, const struct value *entries) {
    struct slice id = NO_SLICE;
    size_t total = 0;
    switch (batch_fault(entries, &id)) {
    case BATCH_EMPTY:
        return refuse(r->error, &SNS_EMPTY_BATCH, "The batch request doesn't contain any entries.");
    case BATCH_TOO_MANY:
        return refuse(r->error, &SNS_TOO_MANY_ENTRIES,
                      "The batch request contains more entries than permissible.");
    case BATCH_BAD_ID:
        return refuse(r->error, &SNS_ENTRY_ID, "The Id of a batch entry in the batch request %s: %.*s",
                      id.len > LABEL_MAX ? "is too long" : "contains an impermissible character",
                      SLICE_ARG(slice_head(id, QUOTED_MAX)));
    case BATCH_REPEATED_ID:
        return refuse(r->error, &SNS_IDS_NOT_DISTINCT,
                      "Two or more batch entries in the request have the same Id.");
    default: VALUE_EACH(entry, entries) total += size_of(entry);
    }
    return total <= topic_of(r->resource)->max_message_bytes ||
           refuse(r->error, &SNS_BATCH_TOO_LONG,
                  "The length of all the messages put together is more than the limit.");
}

static void finish_batch(struct request *r, const struct publication *all, size_t count, size_t published) {
    value_add(r->arena, r->output, "Successful", VALUE_LIST);
    value_add(r->arena, r->output, "Failed", VALUE_LIST);
    for (size_t i = 0; i < published; i++) describe_published(r, &all[i], batch_succeeded(r, all[i].entry));
    for (size_t i = published; i < count; i++) batch_failed(r, all[i].entry, r->error);
    if (published) r->error->kind = NULL;
    request_finish(r);
}

bool sns_publish_batch(struct request *r) {
    const struct value *entries = value_get(r->input, "PublishBatchRequestEntries");
    if (!check_entries(r, entries)) return false;
    struct publication *all = ARENA_ARRAY(r->arena, struct publication, value_count(entries));
    struct notification common = common_parts(r);
    size_t count = 0;
    VALUE_EACH(entry, entries) {
        if (!check_message(r, entry, &common, &all[count++])) return false;
    }
    fan_out(sns_of(r), r, all, count, finish_batch);
    return true;
}
