#include "base/json.h"
#include "cli/bench/dialect.h"
#include "cli/bench/payload.h"

static void begin(struct draft *d) { buffer_add_char(d->out, '{'); }
static void end(struct draft *d) { buffer_add_char(d->out, '}'); }
static void begin_entry(struct draft *d) {
    buffer_add(d->out, d->entry == 1 ? S(",\"Entries\":[{") : S("},{"));
}
static void end_entries(struct draft *d) { buffer_add(d->out, S("}]")); }

static void member(struct draft *d, struct slice name) {
    buffer_add(d->out, d->out->ptr[d->out->len - 1] == '{' ? S("\"") : S(",\""));
    buffer_add(d->out, name);
    buffer_add(d->out, S("\":"));
}

static void write_as_reply(struct buffer *out, struct slice text) {
    size_t start = out->len;
    json_write_text(out, text);
    memmove(out->ptr + start, out->ptr + start + 1, --out->len - start);
}

static void escape(struct buffer *out, struct slice text) {
    write_as_reply(out, text);
    out->len--;
}

static void add_message_attributes(struct draft *d, int count) {
    member(d, S("MessageAttributes"));
    for (int i = 0; i < count; i++) {
        buffer_add(d->out, i ? S(",\"" ATTRIBUTE_NAME) : S("{\"" ATTRIBUTE_NAME));
        buffer_add_int(d->out, i);
        buffer_add(d->out, S("\":{\"DataType\":\"String\",\"StringValue\":\"" ATTRIBUTE_VALUE "\"}"));
    }
    end(d);
}

/* Moves past the next string, which keeps its quotes and escapes. */
static bool next_string(struct slice *rest, struct slice *string) {
    const char *limit = rest->ptr + rest->len, *first = memchr(rest->ptr, '"', rest->len), *last = first;
    for (size_t backslashes = 1; last && backslashes % 2;) {
        last = memchr(last + 1, '"', limit - last - 1);
        for (backslashes = 0; last && *(last - backslashes - 1) == '\\';) backslashes++;
    }
    if (!last) return false;
    *string = slice_at(first, last + 1 - first);
    *rest = slice_at(last + 1, limit - last - 1);
    return true;
}

static void skip_space(struct slice *rest) {
    while (rest->len && (unsigned char)rest->ptr[0] <= ' ') *rest = slice_skip(*rest, 1);
}

static struct slice unquoted(struct slice string) { return slice_at(string.ptr + 1, string.len - 2); }

static bool next_field(struct slice *rest, struct slice *name) {
    while (next_string(rest, name)) {
        skip_space(rest);
        if (!slice_take_prefix(rest, S(":"))) continue;
        skip_space(rest);
        *name = unquoted(*name);
        return true;
    }
    return false;
}

static bool take_text(struct slice *rest, struct buffer *out) {
    struct slice string;
    if (!slice_starts_with(*rest, S("\"")) || !next_string(rest, &string)) return false;
    if (!memchr(string.ptr, '\\', string.len)) {
        buffer_add(out, unquoted(string));
        return true;
    }
    struct arena a = {0};
    struct error error;
    struct slice text = value_as_text(json_parse(&a, string, &error));
    buffer_add(out, text);
    arena_free(&a);
    return text.len > 0;
}

const struct dialect JSON_DIALECT = {
    .name = "SQS JSON",
    .content_type = "application/x-amz-json-1.0",
    .names_target = true,
    .begin = begin,
    .end = end,
    .begin_entry = begin_entry,
    .end_entries = end_entries,
    .member = member,
    .quote = {"\"", 1},
    .escape = escape,
    .add_message_attributes = add_message_attributes,
    .fifo_attribute = ",\"Attributes\":{\"FifoQueue\":\"true\"}",
    .all_message_attributes = ",\"MessageAttributeNames\":[\"All\"]",
    .next_field = next_field,
    .take_text = take_text,
    .write_as_reply = write_as_reply,
};
