/* The tree that requests, replies and catalog documents are made of, whatever their protocol.
 * Nodes live in an arena and borrow their keys and text. */
#pragma once

#include "base/arena.h"

enum value_type {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_REAL,
    VALUE_TEXT,  /* UTF-8 */
    VALUE_BYTES, /* base64 in the text protocols */
    VALUE_TIME,  /* `integer` is milliseconds since 1970 */
    VALUE_LIST,
    VALUE_OBJECT, /* named members */
    VALUE_MAP,    /* an object whose keys are data; only XML tells the two apart */
};

struct value {
    struct value *next; /* in its parent */
    struct slice key;   /* in an object or map */
    enum value_type type;
    uint32_t count; /* of children */
    union {
        bool boolean;
        int64_t integer;
        double real;
        struct slice text; /* also for VALUE_BYTES */
        struct {
            struct value *first, *last;
        };
    };
};

/* Reading. All of these take NULL, or a value of another type, as "absent". */

static inline bool value_has_members(const struct value *v) { return v && v->type >= VALUE_OBJECT; }
static inline struct value *value_first(const struct value *v) {
    return v && v->type >= VALUE_LIST ? v->first : NULL;
}
static inline size_t value_count(const struct value *v) { return v ? v->count : 0; }
#define VALUE_EACH(child, parent) for (struct value *child = value_first(parent); child; child = child->next)

static inline struct value *value_find(const struct value *object, struct slice key) {
    VALUE_EACH(member, object) {
        if (slice_equal(member->key, key)) return member;
    }
    return NULL;
}
static inline struct value *value_get(const struct value *object, const char *key) {
    return value_find(object, slice_of(key));
}
static inline struct slice value_as_text(const struct value *v) {
    return v && (v->type == VALUE_TEXT || v->type == VALUE_BYTES) ? v->text : NO_SLICE;
}
static inline struct slice value_text(const struct value *object, const char *key) {
    return value_as_text(value_get(object, key));
}
static inline int64_t value_int(const struct value *object, const char *key, int64_t otherwise) {
    const struct value *v = value_get(object, key);
    return v && (v->type == VALUE_INT || v->type == VALUE_TIME) ? v->integer : otherwise;
}
static inline bool value_bool(const struct value *object, const char *key, bool otherwise) {
    const struct value *v = value_get(object, key);
    return v && v->type == VALUE_BOOL ? v->boolean : otherwise;
}

bool value_lists_text(const struct value *list, struct slice text);

/* Same content, whatever the order of members. */
bool value_equal(const struct value *a, const struct value *b);

/* Building. */

static inline struct value *value_new(struct arena *a, enum value_type type) {
    struct value *v = ARENA_NEW(a, struct value);
    v->type = type;
    return v;
}
static inline struct value *value_new_text(struct arena *a, struct slice text) {
    struct value *v = value_new(a, VALUE_TEXT);
    v->text = text;
    return v;
}

/* Appends a node that has no parent, without looking for its key, and returns it. In a list the key is
 * NO_SLICE. */
static inline struct value *value_append(struct value *parent, struct slice key, struct value *child) {
    child->key = key;
    child->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->count++;
    return child;
}

/* Each appends a new child. In a list the key is NULL. */
static inline struct value *value_add(struct arena *a, struct value *parent, const char *key,
                                      enum value_type type) {
    return value_append(parent, slice_of(key), value_new(a, type));
}
/* Absent text adds nothing. */
static inline void value_add_text(struct arena *a, struct value *parent, const char *key, struct slice text) {
    if (text.ptr) value_add(a, parent, key, VALUE_TEXT)->text = text;
}
static inline void value_add_int(struct arena *a, struct value *parent, const char *key, int64_t number) {
    value_add(a, parent, key, VALUE_INT)->integer = number;
}
static inline void value_add_bool(struct arena *a, struct value *parent, const char *key, bool truth) {
    value_add(a, parent, key, VALUE_BOOL)->boolean = truth;
}

/* Editing. */

/* A deep copy with no parent, which borrows nothing from v. NULL gives NULL. */
struct value *value_copy(struct arena *a, const struct value *v);
/* Replaces the member of that key in place, or appends one. Returns `child`. */
struct value *value_set(struct value *object, struct slice key, struct value *child);
void value_set_text(struct arena *a, struct value *object, const char *key, struct slice text);
void value_set_int(struct arena *a, struct value *object, const char *key, int64_t number);
/* The member of that key, added as an empty one of `type` if absent. */
struct value *value_ensure(struct arena *a, struct value *object, const char *key, enum value_type type);
/* Takes a child out of its parent; NULL does nothing. */
void value_remove(struct value *parent, struct value *child);
