/* Built on libcbor's tokens, since its trees allocate whatever size a sender claims. */
#include "wire/cbor_value.h"

#include <cbor.h>
#include <math.h>

#include "base/encoding.h"
#include "base/json.h"

enum { HEAD_BYTES_MAX = 9, TAG_EPOCH_TIME = 1 };

enum token_kind { TOKEN_SCALAR, TOKEN_SIZED, TOKEN_OPEN, TOKEN_BREAK, TOKEN_TAG };

struct token {
    enum token_kind kind;
    struct value value;
    uint64_t size;
};

struct parser {
    struct arena *arena;
    struct slice rest;
    size_t tokens;
    const char *fault;
};

#define ON(name, parameters, ...) \
    static void on_##name parameters { *(struct token *)token = (struct token){__VA_ARGS__}; }
#define ON_INTEGERS(bits)                                                     \
    ON(uint##bits, (void *token, uint##bits##_t n), .value = whole(n, false)) \
    ON(negint##bits, (void *token, uint##bits##_t n), .value = whole(n, true))
#define STRING(string_type) .value = {.type = (string_type), .text = {(const char *)at, len}}

static struct value whole(uint64_t n, bool negative) {
    if (n > INT64_MAX) return (struct value){.type = VALUE_REAL, .real = negative ? -(double)n : (double)n};
    return (struct value){.type = VALUE_INT, .integer = negative ? -1 - (int64_t)n : (int64_t)n};
}

// clang-format off
ON_INTEGERS(8) ON_INTEGERS(16) ON_INTEGERS(32) ON_INTEGERS(64)
ON(float, (void *token, float n), .value = {.type = VALUE_REAL, .real = n})
ON(double, (void *token, double n), .value = {.type = VALUE_REAL, .real = n})
ON(bool, (void *token, bool truth), .value = {.type = VALUE_BOOL, .boolean = truth})
ON(null, (void *token), TOKEN_SCALAR)
ON(text, (void *token, cbor_data at, size_t len), STRING(VALUE_TEXT))
ON(bytes, (void *token, cbor_data at, size_t len), STRING(VALUE_BYTES))
ON(list, (void *token, size_t size), TOKEN_SIZED, {.type = VALUE_LIST}, size)
ON(map, (void *token, size_t size), TOKEN_SIZED, {.type = VALUE_OBJECT}, size)
ON(open_text, (void *token), TOKEN_OPEN, {.type = VALUE_TEXT})
ON(open_bytes, (void *token), TOKEN_OPEN, {.type = VALUE_BYTES})
ON(open_list, (void *token), TOKEN_OPEN, {.type = VALUE_LIST})
ON(open_map, (void *token), TOKEN_OPEN, {.type = VALUE_OBJECT})
ON(break, (void *token), TOKEN_BREAK)
ON(tag, (void *token, uint64_t tag), TOKEN_TAG, .size = tag)

static const struct cbor_callbacks CALLBACKS = {
    .uint8 = on_uint8, .uint16 = on_uint16, .uint32 = on_uint32, .uint64 = on_uint64,
    .negint8 = on_negint8, .negint16 = on_negint16, .negint32 = on_negint32, .negint64 = on_negint64,
    .float2 = on_float, .float4 = on_float, .float8 = on_double,
    .boolean = on_bool, .null = on_null, .undefined = on_null, .tag = on_tag, .indef_break = on_break,
    .string = on_text, .string_start = on_open_text, .byte_string = on_bytes, .byte_string_start = on_open_bytes,
    .array_start = on_list, .indef_array_start = on_open_list, .map_start = on_map, .indef_map_start = on_open_map,
};
// clang-format on

static bool fail(struct parser *p, const char *fault) {
    p->fault = fault;
    return false;
}

static bool is_string(const struct value *v) { return v->type == VALUE_TEXT || v->type == VALUE_BYTES; }

static bool next_token(struct parser *p, struct token *t) {
    do {
        if (++p->tokens > 2UL * JSON_VALUES_MAX) return fail(p, "it holds too many values");
        if (!p->rest.len) return fail(p, "it ends too soon");
        struct cbor_decoder_result result =
            cbor_stream_decode((cbor_data)p->rest.ptr, p->rest.len, &CALLBACKS, t);
        if (result.status == CBOR_DECODER_ERROR) return fail(p, "it has an unknown kind of item");
        if (result.status != CBOR_DECODER_FINISHED ||
            (is_string(&t->value) && t->value.text.len > p->rest.len))
            return fail(p, "it ends too soon");
        p->rest = slice_skip(p->rest, result.read);
    } while (t->kind == TOKEN_TAG);
    if (t->value.type == VALUE_REAL && !isfinite(t->value.real)) return fail(p, "a number is not finite");
    return t->value.type != VALUE_TEXT || utf8_valid(t->value.text) || fail(p, "a text is not UTF-8");
}

static bool join_pieces(struct parser *p, struct value *string) {
    struct buffer joined = {0};
    struct token piece = {0};
    while (next_token(p, &piece) && piece.kind == TOKEN_SCALAR && piece.value.type == string->type)
        buffer_add(&joined, piece.value.text);
    string->text = arena_take_buffer(p->arena, &joined);
    return !p->fault && (piece.kind == TOKEN_BREAK || fail(p, "a string has a piece of another type"));
}

static struct value *parse_value(struct parser *p, const struct token *first, int depth);

static bool parse_children(struct parser *p, const struct token *first, struct value *parent, int depth) {
    if (depth >= JSON_DEPTH_MAX) return fail(p, "it is nested too deeply");
    for (uint64_t i = 0; first->kind == TOKEN_OPEN || i < first->size; i++) {
        struct token t = {0};
        struct slice key = NO_SLICE;
        if (!next_token(p, &t)) return false;
        if (t.kind == TOKEN_BREAK && first->kind == TOKEN_OPEN) break;
        if (parent->type == VALUE_OBJECT) {
            if (t.value.type != VALUE_TEXT) return fail(p, "a key is not text");
            key = value_as_text(parse_value(p, &t, depth));
            if (!key.ptr || !next_token(p, &t)) return false;
        }
        struct value *child = parse_value(p, &t, depth + 1);
        if (!child) return false;
        value_append(parent, key, child);
    }
    return true;
}

static struct value *parse_value(struct parser *p, const struct token *first, int depth) {
    struct value *v = memcpy(arena_alloc(p->arena, sizeof *v), &first->value, sizeof *v);
    bool parsed = first->kind == TOKEN_BREAK    ? fail(p, "it has a stray break")
                  : first->kind == TOKEN_SCALAR ? true
                  : is_string(v)                ? join_pieces(p, v)
                                                : parse_children(p, first, v, depth);
    return parsed ? v : NULL;
}

struct value *cbor_parse(struct arena *a, struct slice bytes, struct error *error) {
    struct parser p = {a, bytes};
    struct token first = {0};
    struct value *v = next_token(&p, &first) ? parse_value(&p, &first, 0) : NULL;
    if (v && !p.rest.len) return v;
    error_set(error, &ERROR_MALFORMED, "The body is not valid CBOR: %s.",
              v ? "more follows its end" : p.fault);
    return NULL;
}

#define ENCODE(out, what, argument)                                              \
    do {                                                                         \
        unsigned char *room = (unsigned char *)buffer_room(out, HEAD_BYTES_MAX); \
        (out)->len += cbor_encode_##what(argument, room, HEAD_BYTES_MAX);        \
    } while (0)

static void write_text(struct buffer *out, struct slice text) {
    ENCODE(out, string_start, text.len);
    buffer_add(out, text);
}

static void write_members(struct buffer *out, const struct value *object) {
    size_t count = 0;
    VALUE_EACH(member, object) count += member->type != VALUE_NULL;
    ENCODE(out, map_start, count);
    VALUE_EACH(member, object) {
        if (member->type == VALUE_NULL) continue;
        write_text(out, member->key);
        cbor_write(out, member);
    }
}

void cbor_write(struct buffer *out, const struct value *v) {
    switch (v->type) {
    case VALUE_NULL: ENCODE(out, ctrl, CBOR_CTRL_NULL); break;
    case VALUE_BOOL: ENCODE(out, bool, v->boolean); break;
    case VALUE_INT:
        if (v->integer < 0)
            ENCODE(out, negint, ~(uint64_t)v->integer);
        else
            ENCODE(out, uint, (uint64_t)v->integer);
        break;
    case VALUE_REAL: ENCODE(out, double, v->real); break;
    case VALUE_TIME:
        ENCODE(out, tag, TAG_EPOCH_TIME);
        ENCODE(out, double, (double)v->integer / 1000);
        break;
    case VALUE_TEXT: write_text(out, v->text); break;
    case VALUE_BYTES:
        ENCODE(out, bytestring_start, v->text.len);
        buffer_add(out, v->text);
        break;
    case VALUE_LIST:
        ENCODE(out, array_start, v->count);
        VALUE_EACH(item, v) cbor_write(out, item);
        break;
    default: write_members(out, v);
    }
}
