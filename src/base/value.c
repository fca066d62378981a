#include "base/value.h"

bool value_lists_text(const struct value *list, struct slice text) {
    VALUE_EACH(item, list) {
        if (slice_equal(value_as_text(item), text)) return true;
    }
    return false;
}

static bool children_equal(const struct value *a, const struct value *b) {
    const struct value *beside = b->first;
    if (a->count != b->count) return false;
    VALUE_EACH(child, a) {
        /* Members usually come in the same order, which spares the search. */
        if (!value_equal(child, slice_equal(child->key, beside->key) ? beside : value_find(b, child->key)))
            return false;
        beside = beside->next;
    }
    return true;
}

bool value_equal(const struct value *a, const struct value *b) {
    if (!a || !b) return a == b;
    if (a->type != b->type && !(value_has_members(a) && value_has_members(b))) return false;
    switch (a->type) {
    case VALUE_NULL: return true;
    case VALUE_BOOL: return a->boolean == b->boolean;
    case VALUE_INT:
    case VALUE_TIME: return a->integer == b->integer;
    case VALUE_REAL: return a->real == b->real;
    case VALUE_TEXT:
    case VALUE_BYTES: return slice_equal(a->text, b->text);
    default: return children_equal(a, b);
    }
}

struct value *value_copy(struct arena *a, const struct value *v) {
    if (!v) return NULL;
    struct value *copy = value_new(a, v->type);
    if (v->type >= VALUE_LIST) {
        VALUE_EACH(child, v) value_append(copy, arena_copy(a, child->key), value_copy(a, child));
        return copy;
    }
    *copy = *v;
    copy->next = NULL;
    copy->key = NO_SLICE;
    if (v->type == VALUE_TEXT || v->type == VALUE_BYTES) copy->text = arena_copy(a, v->text);
    return copy;
}

struct value *value_set(struct value *object, struct slice key, struct value *child) {
    for (struct value **place = &object->first; *place; place = &(*place)->next) {
        if (!slice_equal((*place)->key, key)) continue;
        if (object->last == *place) object->last = child;
        child->key = key;
        child->next = (*place)->next;
        return *place = child;
    }
    return value_append(object, key, child);
}

void value_set_text(struct arena *a, struct value *object, const char *key, struct slice text) {
    value_set(object, slice_of(key), value_new_text(a, text));
}

void value_set_int(struct arena *a, struct value *object, const char *key, int64_t number) {
    value_set(object, slice_of(key), value_new(a, VALUE_INT))->integer = number;
}

struct value *value_ensure(struct arena *a, struct value *object, const char *key, enum value_type type) {
    struct value *member = value_get(object, key);
    return member ? member : value_add(a, object, key, type);
}

void value_remove(struct value *parent, struct value *child) {
    if (!child) return;
    struct value *previous = NULL;
    for (struct value *v = parent->first; v != child; v = v->next) previous = v;
    *(previous ? &previous->next : &parent->first) = child->next;
    if (parent->last == child) parent->last = previous;
    parent->count--;
}
