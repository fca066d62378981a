#include "api/lambda/sqs_event.h"

#include "base/json.h"

static struct value *take(struct value *object, const char *key) {
    struct value *member = value_get(object, key);
    value_remove(object, member);
    return member;
}

static void add_message_attributes(struct arena *a, struct value *record, struct value *given) {
    struct value *all = value_add(a, record, "messageAttributes", VALUE_MAP);
    VALUE_EACH(attribute, given) {
        struct value *one = value_append(all, attribute->key, value_new(a, VALUE_OBJECT)),
                     *binary = take(attribute, "BinaryValue");
        value_add_text(a, one, "stringValue", value_text(attribute, "StringValue"));
        if (binary) value_append(one, S("binaryValue"), binary);
        value_add(a, one, "stringListValues", VALUE_LIST);
        value_add(a, one, "binaryListValues", VALUE_LIST);
        value_add_text(a, one, "dataType", value_text(attribute, "DataType"));
    }
}

struct value *sqs_record(struct arena *a, struct value *message, struct slice queue_arn, const char *region) {
    struct value *record = value_new(a, VALUE_OBJECT);
    value_add_text(a, record, "messageId", value_text(message, "MessageId"));
    value_add_text(a, record, "receiptHandle", value_text(message, "ReceiptHandle"));
    value_add_text(a, record, "body", value_text(message, "Body"));
    value_append(record, S("attributes"), take(message, "Attributes"));
    add_message_attributes(a, record, value_get(message, "MessageAttributes"));
    value_add_text(a, record, "md5OfMessageAttributes", value_text(message, "MD5OfMessageAttributes"));
    value_add_text(a, record, "md5OfBody", value_text(message, "MD5OfBody"));
    value_add_text(a, record, "eventSource", S("aws:sqs"));
    value_add_text(a, record, "eventSourceARN", queue_arn);
    value_add_text(a, record, "awsRegion", slice_of(region));
    return record;
}

bool sqs_record_passes(struct arena *a, struct value *record, const struct pattern *const *filters) {
    if (!*filters) return true;
    struct value *body = value_get(record, "body"), *parsed = json_parse_payload(a, body->text);
    if (value_has_members(parsed)) value_set(record, S("body"), parsed);
    while (*filters && !pattern_matches(*filters, record)) filters++;
    if (value_has_members(parsed)) value_set(record, S("body"), body);
    return *filters != NULL;
}

static int by_message_id(const void *a, const void *b) {
    return slice_compare(((const struct batch_item *)a)->message_id,
                         ((const struct batch_item *)b)->message_id);
}

static bool mark_named(struct arena *a, struct slice result, struct batch_item *items, size_t count) {
    const struct value *answer = json_parse_payload(a, result.len ? result : S("null"));
    if (!answer || (answer->type != VALUE_NULL && !value_has_members(answer))) return false;
    const struct value *failures = value_get(answer, "batchItemFailures");
    if (failures && failures->type != VALUE_NULL && failures->type != VALUE_LIST) return false;
    if (value_count(failures)) qsort(items, count, sizeof *items, by_message_id);
    VALUE_EACH(failure, failures) {
        struct batch_item *item = bsearch(&(struct batch_item){value_text(failure, "itemIdentifier")}, items,
                                          count, sizeof *items, by_message_id);
        if (!item) return false;
        item->failed = true;
    }
    return true;
}

void sqs_mark_failures(struct arena *a, struct slice result, struct batch_item *items, size_t count) {
    if (mark_named(a, result, items, count)) return;
    for (size_t i = 0; i < count; i++) items[i].failed = true;
}
