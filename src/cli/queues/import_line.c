#include "cli/queues/import_line.h"

#include "api/sqs/sqs.h"
#include "base/json.h"

#define TEXT(name) \
    { name, VALUE_TEXT }

static const struct field LINE[] = {
    TEXT("Body"),
    TEXT("MessageBody"),
    TEXT("MessageGroupId"),
    TEXT("MessageDeduplicationId"),
    {"DelaySeconds", VALUE_INT},
    {"MessageAttributes", VALUE_MAP, VALUE_OBJECT, MESSAGE_ATTRIBUTE_SHAPE},
    {"Attributes", VALUE_MAP, VALUE_TEXT},
    TEXT("State"),
    {"VisibleTimestamp", VALUE_INT},
    /* These describe the original, and are of no use to its copy. */
    TEXT("MessageId"),
    TEXT("ReceiptHandle"),
    TEXT("MD5OfBody"),
    TEXT("MD5OfMessageAttributes"),
    {"BodyBytes", VALUE_INT},
    {"LastReceiveTimestamp", VALUE_INT},
    {"ExpiresTimestamp", VALUE_INT},
    {0},
};

/* Gives members the spelling of the shape, whatever their letter case. */
static bool respell(const struct value *object, const struct field *shape, struct error *error) {
    if (!value_has_members(object)) return true;
    VALUE_EACH(member, object) {
        for (const struct field *field = shape; field->name; field++) {
            if (!slice_equal_nocase(member->key, slice_of(field->name))) continue;
            member->key = slice_of(field->name);
            if (value_find(object, member->key) != member)
                return complain(error, "%s comes twice.", field->name);
            VALUE_EACH(item, field->members ? member : NULL) {
                if (!respell(item, field->members, error)) return false;
            }
        }
    }
    return true;
}

static struct slice system_attribute(const struct value *line, const char *name) {
    VALUE_EACH(attribute, value_get(line, "Attributes")) {
        if (slice_equal_nocase(attribute->key, slice_of(name))) return attribute->text;
    }
    return NO_SLICE;
}

static bool read_delay(const struct value *line, int64_t wall_ms, int64_t *delay_s, struct error *error) {
    *delay_s = value_int(line, "DelaySeconds", NO_DELAY);
    if (value_get(line, "DelaySeconds")) return *delay_s >= 0 || complain(error, "DelaySeconds is negative.");
    int64_t visible_ms = value_int(line, "VisibleTimestamp", 0);
    if (slice_equal_nocase(value_text(line, "State"), S("Delayed")) && visible_ms > wall_ms)
        *delay_s = (visible_ms - wall_ms - 1) / 1000 + 1;
    return true;
}

bool import_line_read(struct arena *a, struct slice text, int64_t wall_ms, struct outgoing_message *m,
                      struct error *error) {
    struct value *line = json_parse(a, text, error);
    if (!line) {
        struct error cause = *error;
        return complain(error, "Each line must be one whole JSON object, ended by a line feed. %s",
                        cause.message);
    }
    if (!value_has_members(line))
        return complain(error, "Expected an object, such as {\"Body\": \"hello\"}.");
    if (!respell(line, LINE, error)) return false;
    line = shape_fit(a, LINE, line, DIALECT_CONFIG, error);
    if (!line) return false;
    if (!value_get(line, "Body") == !value_get(line, "MessageBody"))
        return complain(error, "A message needs one Body.");

    *m = (struct outgoing_message){
        .body = value_text(line, value_get(line, "Body") ? "Body" : "MessageBody"),
        .group = value_text(line, "MessageGroupId"),
        .deduplication_id = value_text(line, "MessageDeduplicationId"),
        .trace_header = system_attribute(line, "AWSTraceHeader"),
        .attributes = value_get(line, "MessageAttributes"),
    };
    if (!m->group.ptr) m->group = system_attribute(line, "MessageGroupId");
    return read_delay(line, wall_ms, &m->delay_s, error);
}
