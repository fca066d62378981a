#include "base/json.h"
#include "base/json_string.h"
#include "base/simdjson_bridge.h"

struct builder {
    struct arena *arena;
    struct value *root;
    size_t count, count_max;
    bool bad_escape;
};

static void *add_value(void *context, void *parent, const struct json_event *event) {
    static const enum value_type TYPES[] = {
        [JSON_NULL] = VALUE_NULL,     [JSON_BOOL] = VALUE_BOOL, [JSON_INT] = VALUE_INT,
        [JSON_REAL] = VALUE_REAL,     [JSON_TEXT] = VALUE_TEXT, [JSON_LIST] = VALUE_LIST,
        [JSON_OBJECT] = VALUE_OBJECT,
    };
    struct builder *b = context;
    if (++b->count > b->count_max) return NULL;

    struct value *v = value_new(b->arena, TYPES[event->type]);
    switch (event->type) {
    case JSON_BOOL: v->boolean = event->integer; break;
    case JSON_INT: v->integer = event->integer; break;
    case JSON_REAL: v->real = event->real; break;
    case JSON_TEXT:
        v->text = json_unescape(b->arena, slice_at(event->escaped, event->escaped_len));
        b->bad_escape |= !v->text.ptr;
        break;
    default: break;
    }
    if (!parent) return b->root = v;
    return value_append(parent, arena_copy(b->arena, slice_at(event->key, event->key_len)), v);
}

/* NULL, or what is wrong. */
static const char *build(struct builder *b, struct slice text, size_t depth_max) {
    const char *fault = text.len ? json_walk(text.ptr, text.len, depth_max, add_value, b) : "It is empty";
    return !fault && b->bad_escape ? "A string has a malformed escape" : fault;
}

struct value *json_parse_payload(struct arena *a, struct slice text) {
    struct builder b = {.arena = a, .count_max = PAYLOAD_VALUES_MAX};
    return build(&b, json_mend_surrogates(a, text), PAYLOAD_DEPTH_MAX) ? NULL : b.root;
}

struct value *json_parse(struct arena *a, struct slice text, struct error *error) {
    struct builder b = {.arena = a, .count_max = JSON_VALUES_MAX};
    const char *fault = build(&b, text, JSON_DEPTH_MAX);
    if (b.count > JSON_VALUES_MAX)
        error_set(error, &ERROR_MALFORMED, "The JSON text has more than %d values.", JSON_VALUES_MAX);
    else if (fault)
        error_set(error, &ERROR_MALFORMED, "The JSON text is not valid: %s", fault);
    else
        return b.root;
    return NULL;
}
