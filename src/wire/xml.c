#include "wire/xml.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/escape.h"
#include "base/json.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define ILLEGAL(hex) [0x##hex] = ESCAPE(REPLACEMENT)

/* A parser would turn a raw carriage return into a line feed, and so spoil a body's MD5. */
// clang-format off
static const struct escapes XML_ESCAPES = {"&<>\"", {
    ['&'] = ESCAPE("&amp;"), ['<'] = ESCAPE("&lt;"), ['>'] = ESCAPE("&gt;"), ['"'] = ESCAPE("&quot;"),
    ['\r'] = ESCAPE("&#xD;"),
    ILLEGAL(00), ILLEGAL(01), ILLEGAL(02), ILLEGAL(03), ILLEGAL(04), ILLEGAL(05), ILLEGAL(06), ILLEGAL(07),
    ILLEGAL(08), ILLEGAL(0b), ILLEGAL(0c), ILLEGAL(0e), ILLEGAL(0f),
    ILLEGAL(10), ILLEGAL(11), ILLEGAL(12), ILLEGAL(13), ILLEGAL(14), ILLEGAL(15), ILLEGAL(16), ILLEGAL(17),
    ILLEGAL(18), ILLEGAL(19), ILLEGAL(1a), ILLEGAL(1b), ILLEGAL(1c), ILLEGAL(1d), ILLEGAL(1e), ILLEGAL(1f),
}};
// clang-format on

static void write_text(struct buffer *out, struct slice text) {
    if (!text.len) return;
    size_t start = out->len;
    escape_write(out, text, &XML_ESCAPES);

    /* U+FFFE and U+FFFF are illegal too, and differ from U+FFFD in their last byte only. */
    char *end = out->ptr + out->len;
    for (char *at = out->ptr + start; (at = memchr(at, 0xef, (size_t)(end - at))) && end - at >= 3; at += 3)
        if ((uint8_t)at[1] == 0xbf && (uint8_t)at[2] >= 0xbe) at[2] = REPLACEMENT[2];
}

static void write_tag(struct buffer *out, struct slice opening, struct slice name, struct slice closing) {
    buffer_add(out, opening);
    buffer_add(out, name);
    buffer_add(out, closing);
}

const struct xml_flattening *xml_flattening_of(const struct xml_writer *w, const struct value *member) {
    if (member->type < VALUE_LIST) return NULL;
    for (const struct xml_flattening *row = w->flattenings; row && row->member; row++)
        if (slice_is(member->key, row->member) && (!row->action || slice_is(w->action, row->action)))
            return row;
    return NULL;
}

static void write_items(const struct xml_writer *w, const struct value *list, struct slice element) {
    VALUE_EACH(item, list) xml_write(w, element, item);
}

static void write_entries(const struct xml_writer *w, const struct value *map, struct slice element,
                          struct slice key_element, struct slice value_element) {
    VALUE_EACH(entry, map) {
        write_tag(w->out, S("<"), element, S(">"));
        xml_write(w, key_element, &(struct value){.type = VALUE_TEXT, .text = entry->key});
        xml_write(w, value_element, entry);
        write_tag(w->out, S("</"), element, S(">"));
    }
}

static void write_members(const struct xml_writer *w, const struct value *object) {
    VALUE_EACH(member, object) {
        const struct xml_flattening *flat = xml_flattening_of(w, member);
        if (!flat)
            xml_write(w, member->key, member);
        else if (flat->key_element)
            write_entries(w, member, slice_of(flat->element), slice_of(flat->key_element), S("Value"));
        else
            write_items(w, member, slice_of(flat->element));
    }
}

static void write_content(const struct xml_writer *w, const struct value *v) {
    char time[ISO_TIME_SIZE];
    switch (v->type) {
    case VALUE_TEXT: write_text(w->out, v->text); break;
    case VALUE_BYTES: base64_write(w->out, v->text); break;
    case VALUE_TIME:
        iso_time_write(time, v->integer);
        buffer_add(w->out, slice_of(time));
        break;
    case VALUE_LIST: write_items(w, v, S("member")); break;
    case VALUE_MAP: write_entries(w, v, S("entry"), S("key"), S("value")); break;
    case VALUE_OBJECT: write_members(w, v); break;
    default: json_write(w->out, v); /* numbers and booleans look the same in both */
    }
}

void xml_write(const struct xml_writer *w, struct slice name, const struct value *v) {
    if (v->type == VALUE_NULL) return;
    write_tag(w->out, S("<"), name, S(">"));
    size_t content_at = w->out->len;
    write_content(w, v);
    if (w->out->len > content_at) {
        write_tag(w->out, S("</"), name, S(">"));
    } else {
        w->out->len--;
        buffer_add(w->out, S("/>"));
    }
}
