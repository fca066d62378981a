#include "cli/config/node.h"

#include "base/json.h"

static struct value *typed_scalar(struct arena *a, struct slice text) {
    bool truth = slice_equal_nocase(text, S("true"));
    if (truth || slice_equal_nocase(text, S("false"))) {
        struct value *boolean = value_new(a, VALUE_BOOL);
        boolean->boolean = truth;
        return boolean;
    }
    /* By JSON's rules, which leave a date or an account with leading zeroes as text. */
    struct error ignored;
    struct value *number = strspn(text.ptr, "-0123456789") ? json_parse(a, text, &ignored) : NULL;
    return number ? number : value_new_text(a, text);
}

struct value *tree_typed(struct arena *a, const struct value *node) {
    if (node->type == VALUE_TEXT)
        return node_of(node)->plain ? typed_scalar(a, node->text) : value_new_text(a, node->text);
    struct value *copy = value_new(a, node->type);
    VALUE_EACH(child, node) value_append(copy, child->key, tree_typed(a, child));
    return copy;
}

static void write_keys(struct buffer *out, const struct node *node) {
    if (node->parent) write_keys(out, node->parent);
    if (!node->value.key.ptr) return;
    if (out->len) buffer_add_char(out, '.');
    buffer_add(out, slice_head(node->value.key, 128));
}

void tree_blame(struct error *error, const struct value *node, const char *format, ...) {
    struct buffer text = {0};
    write_keys(&text, node_of(node));
    if (text.len) buffer_add(&text, S(": "));
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    error_set(error, &ERROR_INVALID_PARAMETER, "%s:%u: %.*s", node_of(node)->path, node_of(node)->line,
              SLICE_ARG(text));
    buffer_free(&text);
}

bool tree_check_mapping(const struct value *node, struct error *error) {
    return !node || node->type == VALUE_OBJECT || node->type == VALUE_NULL ||
           tree_refuse(error, node, "Expected a mapping of 'name: value' entries, not %s.",
                       node->type == VALUE_LIST ? "a list" : "a single value");
}

static bool refuse_unknown(const struct value *member, const char *const *names, size_t count,
                           struct error *error) {
    struct buffer known = {0};
    for (size_t i = 0; i < count; i++) buffer_printf(&known, "%s%s", i ? ", " : "", names[i]);
    tree_blame(error, member, "Unknown key. The keys here are: %.*s.", SLICE_ARG(known));
    buffer_free(&known);
    return false;
}

bool tree_members(const struct value *mapping, const char *const *names, size_t count,
                  const struct value **found, struct error *error) {
    for (size_t i = 0; i < count; i++) found[i] = NULL;
    if (!tree_check_mapping(mapping, error)) return false;
    VALUE_EACH(member, mapping) {
        size_t i = 0;
        while (i < count && !slice_equal_nocase(member->key, slice_of(names[i]))) i++;
        if (i == count) return refuse_unknown(member, names, count, error);
        if (found[i])
            return tree_refuse(error, member, "Duplicate key; the first is on line %u.",
                               node_of(found[i])->line);
        found[i] = member;
    }
    return true;
}

const char *tree_path(const struct value *node) { return node_of(node)->path; }
