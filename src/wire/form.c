#include "wire/form.h"

#include "base/encoding.h"

enum { QUOTED_NAME_MAX = 200 };

struct parameter {
    struct slice name, value;
};

struct parameters {
    struct parameter *items;
    size_t count, capacity;
};

static bool next_pair(struct slice *form, struct parameter *pair) {
    do {
        if (!slice_next(form, '&', &pair->value)) return false;
    } while (!pair->value.len);
    slice_next(&pair->value, '=', &pair->name);
    if (!pair->value.ptr) pair->value = S("");
    return true;
}

struct slice form_find(struct slice form, struct slice name) {
    for (struct parameter pair; next_pair(&form, &pair);)
        if (slice_equal(pair.name, name)) return pair.value;
    return NO_SLICE;
}

static bool malformed(struct error *error, struct slice name, const char *fault) {
    return refuse(error, &ERROR_MALFORMED, "The parameter %.*s %s.",
                  SLICE_ARG(slice_head(name, QUOTED_NAME_MAX)), fault);
}

static bool decode(struct arena *a, struct slice name, struct slice *text, struct error *error) {
    bool encoded = memchr(text->ptr, '%', text->len) || memchr(text->ptr, '+', text->len);
    if (encoded && !percent_decode(a, *text, true, text))
        return malformed(error, name,
                         "has a % that two hex digits do not follow; write a percent sign as %25");
    return utf8_valid(*text) || malformed(error, name, "is not valid UTF-8");
}

static bool collect(struct arena *a, struct slice form, struct parameters *all, struct error *error) {
    for (struct parameter pair; next_pair(&form, &pair);) {
        if (all->count == FORM_PARAMETERS_MAX)
            return refuse(error, &ERROR_MALFORMED, "The request has more than %d parameters.",
                          FORM_PARAMETERS_MAX);
        if (!decode(a, pair.name, &pair.name, error) || !decode(a, pair.name, &pair.value, error))
            return false;
        if (all->count == all->capacity) {
            all->capacity *= 4;
            all->items =
                memcpy(arena_alloc(a, all->capacity * sizeof pair), all->items, all->count * sizeof pair);
        }
        all->items[all->count++] = pair;
    }
    return true;
}

static size_t shared_prefix_len(struct slice a, struct slice b) {
    size_t most = MIN(a.len, b.len), len = 0;
    while (len + 8 <= most && memcmp(a.ptr + len, b.ptr + len, 8) == 0) len += 8;
    while (len < most && a.ptr[len] == b.ptr[len]) len++;
    return len;
}

static bool ends_part(struct slice name, size_t at) { return at == name.len || name.ptr[at] == '.'; }

/* Part by part, and a shorter part before a longer one. */
static int compare_names(const void *left, const void *right) {
    struct slice a = ((const struct parameter *)left)->name, b = ((const struct parameter *)right)->name;
    size_t differ_at = shared_prefix_len(a, b), at = differ_at;
    while (!ends_part(a, at) && !ends_part(b, at)) at++;
    if (ends_part(a, at) != ends_part(b, at)) return ends_part(a, at) ? -1 : 1;
    return at == differ_at ? COMPARE(a.len, b.len)
                           : COMPARE((uint8_t)a.ptr[differ_at], (uint8_t)b.ptr[differ_at]);
}

/* Parameters come sorted, so a branch that exists already is the latest one. */
static bool plant(struct arena *a, struct value *node, const struct parameter *parameter,
                  struct error *error) {
    struct slice rest = parameter->name, part;
    for (int depth = 1; slice_next(&rest, '.', &part) && rest.ptr; depth++) {
        if (depth == FORM_DEPTH_MAX)
            return refuse(error, &ERROR_MALFORMED, "The name of the parameter %.*s has more than %d parts.",
                          SLICE_ARG(slice_head(parameter->name, QUOTED_NAME_MAX)), FORM_DEPTH_MAX);
        bool exists = value_has_members(node->last) && slice_equal(node->last->key, part);
        node = exists ? node->last : value_append(node, part, value_new(a, VALUE_OBJECT));
    }
    if (node->last && slice_equal(node->last->key, part))
        return slice_equal(node->last->text, parameter->value) ||
               malformed(error, parameter->name, "is given twice, with different values");
    value_append(node, part, value_new_text(a, parameter->value));
    return true;
}

struct value *form_parse(struct arena *a, struct slice query, struct slice body, struct error *error) {
    struct parameter usual[64];
    struct parameters all = {usual, 0, COUNT_OF(usual)};
    if (!collect(a, query, &all, error) || !collect(a, body, &all, error)) return NULL;
    qsort(all.items, all.count, sizeof *all.items, compare_names);

    struct value *root = value_new(a, VALUE_OBJECT);
    for (size_t i = 0; i < all.count; i++)
        if (!plant(a, root, &all.items[i], error)) return NULL;
    return root;
}
