#include "api/sqs/message_attributes.h"

#include "api/characters.h"
#include "api/sqs/number.h"
#include "base/bytes.h"
#include "base/crypto.h"
#include "base/encoding.h"

enum { NAME_BYTES_MAX = 256, LENGTH_WIDTH = 4, AS_TEXT = 1, AS_BINARY = 2, QUOTED_MAX = 200 };

#define ATTRIBUTE "Message (user) attribute "
#define refuse_attribute(...) refuse(error, &ERROR_INVALID_PARAMETER, __VA_ARGS__)
#define refuse_as(which, ...) (*fault = (which), refuse_attribute(__VA_ARGS__))

/* The encoding. */

static char *put_counted(char *at, struct slice bytes) {
    return put_bytes(put_uint(at, __builtin_bswap32((uint32_t)bytes.len), LENGTH_WIDTH), bytes);
}

static struct slice read_counted(struct reader *r) {
    return read_bytes(r, __builtin_bswap32((uint32_t)read_uint(r, LENGTH_WIDTH)));
}

static int compare_names(const void *a, const void *b) {
    return slice_compare(((const struct message_attribute *)a)->name,
                         ((const struct message_attribute *)b)->name);
}

struct slice message_attributes_encode(struct arena *a, struct message_attribute *attributes, size_t count) {
    if (!count) return NO_SLICE;
    qsort(attributes, count, sizeof *attributes, compare_names);
    size_t len = count * (3 * LENGTH_WIDTH + 1);
    for (size_t i = 0; i < count; i++)
        len += attributes[i].name.len + attributes[i].type.len + attributes[i].value.len;
    char *encoded = arena_alloc(a, len), *at = encoded;
    for (const struct message_attribute *one = attributes; one < attributes + count; one++) {
        at = put_counted(put_counted(at, one->name), one->type);
        at = put_counted(put_uint(at, one->binary ? AS_BINARY : AS_TEXT, 1), one->value);
    }
    return slice_at(encoded, len);
}

bool message_attribute_next(struct slice *rest, struct message_attribute *attribute) {
    struct reader r = {*rest};
    attribute->name = read_counted(&r);
    attribute->type = read_counted(&r);
    attribute->binary = read_uint(&r, 1) == AS_BINARY;
    attribute->value = read_counted(&r);
    *rest = r.rest;
    return !r.overrun;
}

void attribute_digests_add(struct attribute_digests *d, struct value *result, const char *key,
                           struct slice encoded) {
    if (!encoded.len) return;
    ASSERT(d->count < COUNT_OF(d->encoded));
    d->encoded[d->count] = encoded;
    d->members[d->count++] = value_add(d->arena, result, key, VALUE_TEXT);
}

void attribute_digests_finish(struct attribute_digests *d) {
    uint8_t digests[COUNT_OF(d->encoded)][MD5_LEN];
    md5_many(d->encoded, d->count, digests);
    for (size_t i = 0; i < d->count; i++)
        d->members[i]->text = hex_encode(d->arena, slice_at(digests[i], MD5_LEN));
}

/* Sending. */

static bool check_name(struct slice name, enum attribute_fault *fault, struct error *error) {
    if (!name.len)
        return refuse_attribute("The request must contain non-empty message (user) attribute name.");
    if (name.len > NAME_BYTES_MAX)
        return refuse_as(ATTRIBUTE_NAME_TOO_LONG, ATTRIBUTE "name must be shorter than 256 bytes.");
    int32_t forbidden = first_forbidden_in_name(name, "_-.");
    if (forbidden != ALL_ALLOWED)
        return refuse_attribute(ATTRIBUTE
                                "name contains invalid non-alphanumeric character '#x%X'. You can use only "
                                "alphanumeric characters, hyphens (-), underscores (_), or periods (.).",
                                forbidden);
    if (slice_equal_nocase(slice_head(name, 4), S("AWS.")) ||
        slice_equal_nocase(slice_head(name, 7), S("Amazon.")))
        return refuse_attribute("You can't use message attribute names beginning with 'AWS.' or 'Amazon'. "
                                "These strings are reserved for internal use.");
    if (slice_starts_with(name, S(".")))
        return refuse_as(ATTRIBUTE_LEADING_DOT, ATTRIBUTE "name must not begin with character '.'.");
    if (slice_ends_with(name, S(".")))
        return refuse_as(ATTRIBUTE_TRAILING_DOT, ATTRIBUTE "name must not end with character '.'.");
    return !slice_contains(name, S("..")) ||
           refuse_as(ATTRIBUTE_TWO_DOTS, ATTRIBUTE "name must not have successive '.' characters.");
}

static bool check_type(const struct message_attribute *attribute, struct slice *base,
                       enum attribute_fault *fault, struct error *error) {
    struct slice label = attribute->type;
    if (!label.len)
        return refuse_attribute("The message attribute '%.*s' must contain a non-empty attribute type.",
                                SLICE_ARG(attribute->name));
    if (label.len > NAME_BYTES_MAX) return refuse_attribute(ATTRIBUTE "type must be shorter than 256 bytes.");
    slice_next(&label, '.', base);
    bool known = slice_is(*base, "String") || slice_is(*base, "Number") || slice_is(*base, "Binary");
    return (known && (!label.ptr || (label.len && first_forbidden_in_message(label) == ALL_ALLOWED))) ||
           refuse_as(ATTRIBUTE_UNKNOWN_TYPE,
                     "The type of message (user) attribute '%.*s' is invalid. You must use only the "
                     "following supported type prefixes: Binary, Number, String.",
                     SLICE_ARG(attribute->name));
}

static bool check_number(struct arena *a, const struct message_attribute *sent, struct slice *normal,
                         struct error *error) {
    enum number_fault fault = number_normalise(a, sent->value, normal);
    if (fault == NUMBER_MALFORMED)
        return refuse_attribute("Can't cast the value of message (user) attribute '%.*s' to a number.",
                                SLICE_ARG(sent->name));
    return fault == NUMBER_OK ||
           refuse_attribute(ATTRIBUTE "'%.*s' number value [%.*s] must %s.", SLICE_ARG(sent->name),
                            SLICE_ARG(slice_head(sent->value, QUOTED_MAX)),
                            fault == NUMBER_TOO_PRECISE ? "contain fewer than 38 precision digits"
                                                        : "have a magnitude between 10^-128 and 10^126");
}

bool message_attribute_check(struct arena *a, const struct value *given, struct message_attribute *sent,
                             struct message_attribute *stored, enum attribute_fault *fault,
                             struct error *error) {
    struct slice base, text = value_text(given, "StringValue"), bytes = value_text(given, "BinaryValue");
    *sent = (struct message_attribute){given->key, value_text(given, "DataType")};
    if (!check_name(sent->name, fault, error) || !check_type(sent, &base, fault, error)) return false;
    sent->binary = slice_is(base, "Binary");
    sent->value = sent->binary ? bytes : text;
    *stored = *sent;

    if (value_count(value_get(given, "StringListValues")) ||
        value_count(value_get(given, "BinaryListValues")))
        return refuse_attribute("Message attribute list values are not supported.");
    if (!sent->value.len)
        return refuse_as(ATTRIBUTE_NO_VALUE,
                         ATTRIBUTE "'%.*s' must contain a non-empty value of type '%.*s'.",
                         SLICE_ARG(sent->name), SLICE_ARG(base));
    if (text.len && bytes.len)
        return refuse_attribute(ATTRIBUTE "'%.*s' must contain only one of StringValue and BinaryValue.",
                                SLICE_ARG(sent->name));
    if (slice_is(base, "Number")) return check_number(a, sent, &stored->value, error);
    int32_t forbidden = first_forbidden_in_message(text);
    return forbidden == ALL_ALLOWED ||
           refuse_attribute("Invalid binary character '#x%X' was found in the value of message (user) "
                            "attribute '%.*s', " ALLOWED_IN_MESSAGES,
                            forbidden, SLICE_ARG(sent->name));
}

size_t message_attributes_size(const struct value *map) {
    size_t size = 0;
    VALUE_EACH(given, map) {
        size += given->key.len;
        VALUE_EACH(part, given) size += value_as_text(part).len;
    }
    return size;
}

bool message_attributes_check(struct arena *a, const struct value *map, struct checked_attributes *checked,
                              struct error *error) {
    struct message_attribute sent[MESSAGE_ATTRIBUTES_MAX], stored[MESSAGE_ATTRIBUTES_MAX];
    size_t count = 0;
    bool normalised = false;
    if (value_count(map) > MESSAGE_ATTRIBUTES_MAX)
        return refuse_attribute("Number of message attributes [%zu] exceeds the allowed maximum [10].",
                                value_count(map));
    VALUE_EACH(given, map) {
        enum attribute_fault fault;
        if (!message_attribute_check(a, given, &sent[count], &stored[count], &fault, error)) return false;
        normalised |= sent[count].value.ptr != stored[count].value.ptr &&
                      !slice_equal(sent[count].value, stored[count].value);
        count++;
    }
    checked->as_sent = message_attributes_encode(a, sent, count);
    checked->stored = normalised ? message_attributes_encode(a, stored, count) : checked->as_sent;
    checked->size = message_attributes_size(map);
    return true;
}

/* Receiving. */

/* On Amazon "Hel.*" matches Hello: the dot is no part of the prefix. */
static bool is_asked_for(struct slice name, const struct value *names) {
    VALUE_EACH(asked, names) {
        struct slice text = asked->text;
        if (slice_is(text, "All") || slice_is(text, "*") || slice_equal(text, name)) return true;
        if (slice_ends_with(text, S(".*")) && slice_starts_with(name, slice_head(text, text.len - 2)))
            return true;
    }
    return false;
}

struct slice message_attributes_select(struct arena *a, struct slice encoded, const struct value *names) {
    struct message_attribute chosen[MESSAGE_ATTRIBUTES_MAX], one;
    size_t count = 0, all = 0;
    for (struct slice rest = encoded; message_attribute_next(&rest, &one); all++)
        if (count < MESSAGE_ATTRIBUTES_MAX && is_asked_for(one.name, names)) chosen[count++] = one;
    return count == all ? encoded : message_attributes_encode(a, chosen, count);
}

struct value *message_attributes_value(struct arena *a, struct slice encoded) {
    struct value *map = value_new(a, VALUE_MAP);
    for (struct message_attribute one; message_attribute_next(&encoded, &one);) {
        struct value *entry = value_append(map, one.name, value_new(a, VALUE_OBJECT));
        value_add(a, entry, one.binary ? "BinaryValue" : "StringValue", one.binary ? VALUE_BYTES : VALUE_TEXT)
            ->text = one.value;
        value_add_text(a, entry, "DataType", one.type);
    }
    return map;
}
