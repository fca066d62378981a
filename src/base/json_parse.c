#include "base/json.h"
#include "base/json_string.h"
#include "base/simdjson_bridge.h"

struct builder {
    struct arena *arena;
    struct value *root;
    size_t count;
    bool bad_escape;
};

static void *add_value(void *context, void *parent, const struct json_event *event) {
    static const enum value_type TYPES[] = {
        [JSON_NULL] = VALUE_NULL,     [JSON_BOOL] = VALUE_BOOL, [JSON_INT] = VALUE_INT,
        [JSON_REAL] = VALUE_REAL,     [JSON_TEXT] = VALUE_TEXT, [JSON_LIST] = VALUE_LIST,
        [JSON_OBJECT] = VALUE_OBJECT,
    };
    struct builder *b = context;
    if (++b->count > JSON_VALUES_MAX) return NULL;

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

struct value *json_parse(struct arena *a, struct slice text, struct error *error) {
    struct builder b = {.arena = a};
    const char *fault =
        text.len ? json_walk(text.ptr, text.len, JSON_DEPTH_MAX, add_value, &b) : "It is empty";
    if (!fault && b.bad_escape) fault = "A string has a malformed escape";
    if (b.count > JSON_VALUES_MAX)
        error_set(error, &ERROR_MALFORMED, "The JSON text has more than %d values.", JSON_VALUES_MAX);
    else if (fault)
        error_set(error, &ERROR_MALFORMED, "The JSON text is not valid: %s", fault);
    else
        return b.root;
    return NULL;
}
