#include "api/tags.h"

#include "api/characters.h"
#include "base/encoding.h"

enum { KEY_CHARS_MAX = 128, VALUE_CHARS_MAX = 256 };

static bool check_characters(struct slice text, const char *what, const struct error_kind *invalid,
                             struct error *error) {
    return first_forbidden_in_name(text, " _.:/=+-@") == ALL_ALLOWED ||
           refuse(error, invalid,
                  "Tag %s may only contain unicode letters, digits, whitespace, or these symbols: _ . : / = "
                  "+ - @",
                  what);
}

static bool check_key(struct slice key, const struct error_kind *invalid, struct error *error) {
    if (key.len == 0 || utf8_length(key) > KEY_CHARS_MAX)
        return refuse(error, invalid, "Tag keys must be between 1 and %d characters in length.",
                      KEY_CHARS_MAX);
    if (slice_equal_nocase(slice_head(key, 4), S("aws:")))
        return refuse(error, invalid, "Caller is an end user and not allowed to mutate system tags");
    return check_characters(key, "keys", invalid, error);
}

bool tags_add(struct request *r, struct value *resource, const struct value *map,
              const struct error_kind *invalid) {
    struct value *tags = value_ensure(r->arena, resource, "Tags", VALUE_MAP);
    VALUE_EACH(tag, map) {
        if (!check_key(tag->key, invalid, r->error) ||
            !check_characters(tag->text, "values", invalid, r->error))
            return false;
        if (utf8_length(tag->text) > VALUE_CHARS_MAX)
            return refuse(r->error, invalid, "Tag values must be between 0 and %d characters in length.",
                          VALUE_CHARS_MAX);
        value_set(tags, tag->key, value_new_text(r->arena, tag->text));
        if (tags->count > TAGS_MAX)
            return refuse(r->error, invalid, "Too many tags: a resource may have at most %d.", TAGS_MAX);
    }
    return true;
}

bool tags_remove(struct request *r, struct value *resource, const struct value *keys,
                 const struct error_kind *invalid) {
    struct value *tags = value_ensure(r->arena, resource, "Tags", VALUE_MAP);
    VALUE_EACH(key, keys) {
        if (!check_key(key->text, invalid, r->error)) return false;
        value_remove(tags, value_find(tags, key->text));
    }
    return true;
}

struct value *tags_of(struct arena *a, const struct document *resource) {
    const struct value *stored = value_get(resource->value, "Tags");
    struct value *tags = stored ? value_copy(a, stored) : value_new(a, VALUE_MAP);
    tags->type = VALUE_MAP;
    return tags;
}

struct value *tags_from_pairs(struct arena *a, const struct value *pairs) {
    struct value *map = value_new(a, VALUE_MAP);
    VALUE_EACH(pair, pairs) {
        struct slice text = value_text(pair, "Value");
        value_append(map, value_text(pair, "Key"), value_new_text(a, text.ptr ? text : S("")));
    }
    return map;
}

struct value *tags_to_pairs(struct arena *a, const struct value *map) {
    struct value *pairs = value_new(a, VALUE_LIST);
    VALUE_EACH(tag, map) {
        struct value *pair = value_add(a, pairs, NULL, VALUE_OBJECT);
        value_add_text(a, pair, "Key", tag->key);
        value_add_text(a, pair, "Value", tag->text);
    }
    return pairs;
}

bool tags_list_as_pairs(struct request *r) {
    value_append(r->output, S("Tags"), tags_to_pairs(r->arena, value_get(r->resource->value, "Tags")));
    return true;
}
