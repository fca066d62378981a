#include <math.h>
#include <stdio.h>

#include "base/encoding.h"
#include "base/escape.h"
#include "base/json.h"

#define CONTROL(hex) [0x##hex] = ESCAPE("\\u00" #hex)

static const struct escapes JSON_ESCAPES = {
    "\"\\",
    {CONTROL(00),
     CONTROL(01),
     CONTROL(02),
     CONTROL(03),
     CONTROL(04),
     CONTROL(05),
     CONTROL(06),
     CONTROL(07),
     CONTROL(08),
     CONTROL(0b),
     CONTROL(0c),
     CONTROL(0e),
     CONTROL(0f),
     CONTROL(10),
     CONTROL(11),
     CONTROL(12),
     CONTROL(13),
     CONTROL(14),
     CONTROL(15),
     CONTROL(16),
     CONTROL(17),
     CONTROL(18),
     CONTROL(19),
     CONTROL(1a),
     CONTROL(1b),
     CONTROL(1c),
     CONTROL(1d),
     CONTROL(1e),
     CONTROL(1f),
     ['\t'] = ESCAPE("\\t"),
     ['\n'] = ESCAPE("\\n"),
     ['\r'] = ESCAPE("\\r"),
     ['"'] = ESCAPE("\\\""),
     ['\\'] = ESCAPE("\\\\")},
};

void json_write_text(struct buffer *out, struct slice text) {
    buffer_add_char(out, '"');
    escape_write(out, text, &JSON_ESCAPES);
    buffer_add_char(out, '"');
}

/* 15 digits where they read back as the same number, so that 0.1 stays 0.1. */
static void write_real(struct buffer *out, double real) {
    char text[32];
    snprintf(text, sizeof text, "%.15g", real);
    if (strtod(text, NULL) != real) snprintf(text, sizeof text, "%.17g", real);
    buffer_add(out, isfinite(real) ? slice_of(text) : S("null"));
}

static void write_children(struct buffer *out, const struct value *parent) {
    bool keyed = value_has_members(parent);
    buffer_add_char(out, keyed ? '{' : '[');
    VALUE_EACH(child, parent) {
        if (keyed) {
            json_write_text(out, child->key);
            buffer_add_char(out, ':');
        }
        json_write(out, child);
        if (child->next) buffer_add_char(out, ',');
    }
    buffer_add_char(out, keyed ? '}' : ']');
}

void json_write(struct buffer *out, const struct value *v) {
    switch (v->type) {
    case VALUE_NULL: buffer_add(out, S("null")); break;
    case VALUE_BOOL: buffer_add(out, v->boolean ? S("true") : S("false")); break;
    case VALUE_INT: buffer_add_int(out, v->integer); break;
    case VALUE_REAL: write_real(out, v->real); break;
    case VALUE_TIME: write_real(out, (double)v->integer / 1000); break;
    case VALUE_TEXT: json_write_text(out, v->text); break;
    case VALUE_BYTES:
        buffer_add_char(out, '"');
        base64_write(out, v->text);
        buffer_add_char(out, '"');
        break;
    default: write_children(out, v);
    }
}

struct slice json_text(struct arena *a, const struct value *v) {
    struct buffer text = {0};
    json_write(&text, v);
    return arena_take_buffer(a, &text);
}
