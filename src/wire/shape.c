#include "wire/shape.h"

#include "wire/scalar.h"

static struct value *fit_object(const struct fitting *f, const struct field *shape,
                                const struct value *given);

static bool refuse_missing(const struct fitting *f, const char *name, const char *suffix) {
    return refuse(f->error, &ERROR_MISSING_PARAMETER, "The request must contain the parameter %s%s.", name,
                  suffix);
}

/* An object or a scalar. */
static struct value *fit_single(const struct fitting *f, const struct field *field, struct slice name,
                                enum value_type type, const struct value *given) {
    if (type != VALUE_OBJECT) return scalar_fit(f, name, type, given);
    return value_has_members(given) ? fit_object(f, field->members, given)
                                    : refuse_type(f, name, type, given);
}

/* The key is absent for a list's item. */
static bool add_item(const struct fitting *f, const struct field *field, struct value *collection,
                     struct slice key, const struct value *given) {
    struct value *item = fit_single(f, field, key.ptr ? key : slice_of(field->name), field->item_type, given);
    if (item) value_append(collection, key, item);
    return item;
}

struct placed_entry {
    struct value *entry;
    size_t place;
};

static int compare_entries(const void *left, const void *right) {
    const struct placed_entry *a = left, *b = right;
    int order = slice_compare(a->entry->key, b->entry->key);
    return order ? order : COMPARE(a->place, b->place);
}

static void keep_last_of_each_key(struct arena *a, struct value *map) {
    if (map->count < 2) return;
    struct placed_entry *sorted = arena_alloc(a, map->count * sizeof *sorted);
    size_t count = 0;
    VALUE_EACH(entry, map) {
        sorted[count] = (struct placed_entry){entry, count};
        count++;
    }
    qsort(sorted, count, sizeof *sorted, compare_entries);
    for (size_t i = 1; i < count; i++)
        if (slice_equal(sorted[i - 1].entry->key, sorted[i].entry->key))
            sorted[i - 1].entry->type = VALUE_NULL;

    struct value *entry = map->first;
    *map = (struct value){.type = VALUE_MAP};
    for (struct value *next; entry; entry = next) {
        next = entry->next;
        if (entry->type != VALUE_NULL) value_append(map, entry->key, entry);
    }
}

/* Lists and maps as JSON and the config file have them. */

static struct value *fit_collection(const struct fitting *f, const struct field *field,
                                    const struct value *given) {
    bool is_map = field->type == VALUE_MAP;
    if (is_map ? !value_has_members(given) : given->type != VALUE_LIST)
        return refuse_type(f, slice_of(field->name), field->type, given);

    struct value *collection = value_new(f->arena, field->type);
    VALUE_EACH(item, given) {
        if (item->type == VALUE_NULL) continue;
        if (!add_item(f, field, collection, is_map ? item->key : NO_SLICE, item)) return NULL;
    }
    return collection;
}

/* Lists and maps as the Query protocol has them. */

static bool add_query_entry(const struct fitting *f, const struct field *field, struct value *map,
                            const struct value *entry) {
    static const struct value NO_MEMBERS = {.type = VALUE_OBJECT};
    struct slice key = NO_SLICE;
    /* An object with no members leaves no trace in a form. */
    const struct value *given = field->item_type == VALUE_OBJECT ? &NO_MEMBERS : NULL;
    VALUE_EACH(part, entry) {
        if (slice_is(part->key, "Name") || slice_is(part->key, "Key") || slice_is(part->key, "key"))
            key = value_as_text(part);
        else if (slice_is(part->key, "Value") || slice_is(part->key, "value"))
            given = part;
    }
    if (key.ptr && given) return add_item(f, field, map, key, given);
    return refuse_missing(f, field->flattened_as ? field->flattened_as : field->name,
                          key.ptr ? ".N.Value" : ".N.Name (or .Key)");
}

static bool add_query_item(const struct fitting *f, const struct field *field, struct value *collection,
                           const struct value *item) {
    return field->type == VALUE_MAP ? add_query_entry(f, field, collection, item)
                                    : add_item(f, field, collection, NO_SLICE, item);
}

static bool is_index(struct slice key) {
    int64_t index;
    return slice_to_int(key, &index) && index >= 0;
}

/* Takes Name.N, Name.member.N, Name.entry.N and a lone item with no index. "Name=" is an empty collection. */
static bool add_query_items(const struct fitting *f, const struct field *field, struct value *collection,
                            const struct value *node) {
    bool unindexed = value_as_text(node).len;
    VALUE_EACH(child, node) {
        if (is_index(child->key)) {
            if (!add_query_item(f, field, collection, child)) return false;
        } else if (slice_is(child->key, "member") || slice_is(child->key, "entry")) {
            if (!add_query_items(f, field, collection, child)) return false;
        } else {
            unindexed = true;
        }
    }
    return !unindexed || add_query_item(f, field, collection, node);
}

/* A flattened field also answers to its own name and that name's singular, unless that is the request's own
 * Action. */
static bool names_query_collection(const struct field *field, struct slice name, struct slice key) {
    bool singular = slice_ends_with(name, S("s")) && slice_equal(key, slice_head(name, name.len - 1)) &&
                    !slice_is(key, "Action");
    return slice_equal(key, name) ||
           (field->flattened_as && (singular || slice_is(key, field->flattened_as)));
}

static bool gather_query_collection(const struct fitting *f, const struct field *field, struct slice name,
                                    const struct value *object, struct value **collection) {
    VALUE_EACH(member, object) {
        if (!names_query_collection(field, name, member->key)) continue;
        if (!*collection) *collection = value_new(f->arena, field->type);
        if (!add_query_items(f, field, *collection, member)) return false;
    }
    return true;
}

/* Objects. */

static bool names_field(enum dialect dialect, struct slice key, struct slice name) {
    return dialect == DIALECT_CONFIG ? slice_equal_nocase(key, name) : slice_equal(key, name);
}

const struct value *shape_find(const struct value *object, struct slice name, enum dialect dialect) {
    const struct value *found = NULL;
    VALUE_EACH(member, object) {
        if (names_field(dialect, member->key, name)) found = member;
    }
    return found;
}

/* Leaves *fitted NULL if the object lacks the field. */
static bool fit_field(const struct fitting *f, const struct field *field, struct slice name,
                      const struct value *object, struct value **fitted) {
    bool is_collection = field->type == VALUE_LIST || field->type == VALUE_MAP;
    if (is_collection && f->dialect == DIALECT_QUERY)
        return gather_query_collection(f, field, name, object, fitted);

    const struct value *given = shape_find(object, name, f->dialect);
    if (!given || given->type == VALUE_NULL) return true;
    *fitted =
        is_collection ? fit_collection(f, field, given) : fit_single(f, field, name, field->type, given);
    return *fitted;
}

static bool check_all_known(const struct fitting *f, const struct field *shape, const struct value *object) {
    VALUE_EACH(member, object) {
        const struct field *field = shape;
        while (field && field->name && !names_field(f->dialect, member->key, slice_of(field->name))) field++;
        if (!field || !field->name)
            return refuse(f->error, &ERROR_INVALID_PARAMETER, "Unknown parameter %.*s.",
                          SLICE_ARG(member->key));
    }
    return true;
}

static struct value *fit_object(const struct fitting *f, const struct field *shape,
                                const struct value *given) {
    if (f->dialect == DIALECT_CONFIG && !check_all_known(f, shape, given)) return NULL;

    struct value *object = value_new(f->arena, VALUE_OBJECT);
    for (const struct field *field = shape; field && field->name; field++) {
        struct slice name = slice_of(field->name);
        struct value *fitted = NULL;
        if (!fit_field(f, field, name, given, &fitted)) return NULL;
        if (fitted) {
            if (field->type == VALUE_MAP) keep_last_of_each_key(f->arena, fitted);
            value_append(object, name, fitted);
        } else if (field->required) {
            refuse_missing(f, field->name, "");
            return NULL;
        }
    }
    return object;
}

struct value *shape_fit(struct arena *a, const struct field *shape, struct value *input, enum dialect dialect,
                        struct error *error) {
    const struct fitting f = {a, dialect, error};
    if (input && !value_has_members(input)) return refuse_type(&f, S("input"), VALUE_OBJECT, input);
    return fit_object(&f, shape, input);
}
