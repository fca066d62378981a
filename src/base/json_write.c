#include <math.h>
#include <stdio.h>

#include "base/encoding.h"
#include "base/json.h"
#include "base/json_string.h"

void json_write_text(struct buffer *out, struct slice text) {
    buffer_add_char(out, '"');
    json_escape(out, text);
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
