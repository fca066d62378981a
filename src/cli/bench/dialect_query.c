#include "base/encoding.h"
#include "base/escape.h"
#include "cli/bench/dialect.h"
#include "cli/bench/payload.h"

static const struct escapes xml = {
    "\"&<>",
    {['"'] = ESCAPE("&quot;"), ['&'] = ESCAPE("&amp;"), ['<'] = ESCAPE("&lt;"), ['>'] = ESCAPE("&gt;")}};

static void begin(struct draft *d) {
    buffer_add(d->out, d->to_topic ? S("Version=2010-03-31&Action=") : S("Version=2012-11-05&Action="));
    buffer_add(d->out, slice_of(d->action));
}

static void add_nothing(UNUSED struct draft *d) {}

static void add_prefix(struct draft *d) {
    buffer_add_char(d->out, '&');
    if (!d->entry) return;
    buffer_add(d->out, slice_of(d->action));
    buffer_add(d->out, d->to_topic ? S("RequestEntries.member.") : S("RequestEntry."));
    buffer_add_int(d->out, d->entry);
    buffer_add_char(d->out, '.');
}

static void member(struct draft *d, struct slice name) {
    add_prefix(d);
    buffer_add(d->out, name);
    buffer_add_char(d->out, '=');
}

static void escape(struct buffer *out, struct slice text) { percent_write(out, text, ""); }

static void add_attribute_part(struct draft *d, int index, struct slice part) {
    add_prefix(d);
    buffer_add(d->out, d->to_topic ? S("MessageAttributes.entry.") : S("MessageAttribute."));
    buffer_add_int(d->out, index + 1);
    buffer_add(d->out, part);
}

static void add_message_attributes(struct draft *d, int count) {
    for (int i = 0; i < count; i++) {
        add_attribute_part(d, i, S(".Name=" ATTRIBUTE_NAME));
        buffer_add_int(d->out, i);
        add_attribute_part(d, i, S(".Value.DataType=String"));
        add_attribute_part(d, i, S(".Value.StringValue=" ATTRIBUTE_VALUE));
    }
}

/* Moves what precedes the character to *head. */
static bool take_until(struct slice *rest, char stop, struct slice *head) {
    const char *at = memchr(rest->ptr, stop, rest->len);
    return at && slice_split(rest, at - rest->ptr, head);
}

/* Closing tags pass as fields too, under names that nobody looks for. */
static bool next_field(struct slice *rest, struct slice *name) {
    if (!take_until(rest, '<', name) || !take_until(rest, '>', name)) return false;
    *name = slice_skip(*name, 1);
    return true;
}

/* `entity` starts with & and is followed by its semicolon. Only ASCII needs escaping in XML. */
static bool add_entity(struct buffer *out, struct slice entity) {
    for (size_t i = 0; i < sizeof xml.printable; i++) {
        if (!slice_is(slice_at(entity.ptr, entity.len + 1), xml.replacements[(int)xml.printable[i]].text))
            continue;
        buffer_add_char(out, xml.printable[i]);
        return true;
    }
    if (!slice_take_prefix(&entity, S("&#"))) return false;
    int base = slice_take_prefix(&entity, S("x")) ? 16 : 10;
    long code = strtol(entity.ptr, NULL, base);
    buffer_add_char(out, (char)code);
    return code > 0 && code < 0x80;
}

static bool take_text(struct slice *rest, struct buffer *out) {
    struct slice text, part;
    if (!slice_take_prefix(rest, S(">")) || !take_until(rest, '<', &text)) return false;
    while (take_until(&text, '&', &part)) {
        buffer_add(out, part);
        if (!take_until(&text, ';', &part) || !add_entity(out, part)) return false;
        text = slice_skip(text, 1);
    }
    buffer_add(out, text);
    return true;
}

static void write_as_reply(struct buffer *out, struct slice text) {
    escape_write(out, text, &xml);
    buffer_add_char(out, '<');
}

const struct dialect QUERY_DIALECT = {
    .name = "SQS Query",
    .content_type = "application/x-www-form-urlencoded; charset=utf-8",
    .begin = begin,
    .end = add_nothing,
    .begin_entry = add_nothing,
    .end_entries = add_nothing,
    .member = member,
    .escape = escape,
    .add_message_attributes = add_message_attributes,
    .fifo_attribute = "&Attribute.1.Name=FifoQueue&Attribute.1.Value=true",
    .all_message_attributes = "&MessageAttributeName.1=All",
    .next_field = next_field,
    .take_text = take_text,
    .write_as_reply = write_as_reply,
};
