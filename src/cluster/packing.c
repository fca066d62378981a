/* A value is its type (1 byte), then a number (8), a text, or a count (4) and that many children, each after
 * its key if it has one. A text is its length (4), its bytes and a NUL, which some readers of values rely on.
 */
#include "cluster/packing.h"

#include "base/bytes.h"

enum { DEPTH_MAX = 256 }; /* above what any protocol lets in */

static void add_text(struct buffer *out, struct slice text) {
    buffer_add_uint(out, text.len, 4);
    buffer_add(out, text);
    buffer_add_char(out, '\0');
}

void value_pack(struct buffer *out, const struct value *v) {
    buffer_add_uint(out, v->type, 1);
    if (v->type == VALUE_TEXT || v->type == VALUE_BYTES) {
        add_text(out, v->text);
    } else if (v->type < VALUE_LIST) {
        buffer_add_uint(out, v->type == VALUE_BOOL ? v->boolean : (uint64_t)v->integer, 8);
    } else {
        buffer_add_uint(out, v->count, 4);
        VALUE_EACH(child, v) {
            if (v->type != VALUE_LIST) add_text(out, child->key);
            value_pack(out, child);
        }
    }
}

static struct slice read_text(struct reader *r) {
    struct slice text = read_bytes(r, read_uint(r, 4));
    r->overrun |= read_uint(r, 1) != 0;
    return text;
}

static struct value *read_value(struct arena *a, struct reader *r, int depth) {
    uint64_t type = read_uint(r, 1);
    if (type > VALUE_MAP || depth > DEPTH_MAX) r->overrun = true;
    struct value *v = value_new(a, r->overrun ? VALUE_NULL : (enum value_type)type);
    if (v->type == VALUE_TEXT || v->type == VALUE_BYTES) {
        v->text = read_text(r);
    } else if (v->type == VALUE_BOOL) {
        v->boolean = read_uint(r, 8);
    } else if (v->type < VALUE_LIST) {
        v->integer = (int64_t)read_uint(r, 8); /* or the bits of a real */
    } else {
        for (uint64_t left = read_uint(r, 4); left && !r->overrun; left--) {
            struct slice key = v->type == VALUE_LIST ? NO_SLICE : read_text(r);
            value_append(v, key, read_value(a, r, depth + 1));
        }
    }
    return v;
}

struct value *value_unpack(struct arena *a, struct slice bytes) {
    struct reader r = {bytes};
    struct value *v = read_value(a, &r, 0);
    return r.overrun || r.rest.len ? NULL : v;
}
