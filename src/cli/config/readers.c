#include "cli/config/readers.h"

#include "api/arn.h"
#include "base/json.h"
#include "cli/files.h"
#include "cli/options.h"

struct slice read_text(struct config_pass *pass, const struct value *node) {
    if (node->type == VALUE_TEXT) return slice_trim(node->text);
    tree_blame(pass->error, node, node->type == VALUE_NULL ? "Needs a value." : "Expected a single value.");
    return NO_SLICE;
}

struct slice read_number(struct config_pass *pass, const struct value *node) {
    struct slice text = read_text(pass, node);
    int64_t number;
    if (!text.ptr) return text;
    if (slice_to_int(text, &number)) return arena_int(pass->arena, number);
    tree_blame(pass->error, node, "Expected a whole number with no unit, not '%.*s'.", SLICE_ARG(text));
    return NO_SLICE;
}

struct slice read_boolean(struct config_pass *pass, const struct value *node) {
    struct slice text = read_text(pass, node);
    bool truth;
    if (!text.ptr) return text;
    if (switch_from_text(text, &truth)) return truth ? S("true") : S("false");
    tree_blame(pass->error, node, "Expected true or false, not '%.*s'.", SLICE_ARG(text));
    return NO_SLICE;
}

struct slice read_policy(struct config_pass *pass, const struct value *node) {
    if (node->type == VALUE_TEXT) return slice_trim(node->text);
    if (node->type == VALUE_OBJECT) return json_text(pass->arena, tree_typed(pass->arena, node));
    tree_blame(pass->error, node, "Expected a mapping, JSON text, or \"\" for none.");
    return NO_SLICE;
}

struct slice read_queue_arn(struct config_pass *pass, const struct value *node) {
    struct slice name = read_text(pass, node);
    if (!name.ptr || slice_contains(name, S(":"))) return name;
    return arn_make(pass->arena, pass->server, "sqs", name);
}

struct slice path_beside_file(struct config_pass *pass, const struct value *node, struct slice path) {
    struct slice file = slice_of(tree_path(node)),
                 folder = slice_head(
                     file, slice_starts_with(path, S("/")) ? 0 : file.len - slice_after_last(file, '/').len);
    return slice_of(path_absolute(
        pass->arena, arena_printf(pass->arena, "%.*s%.*s", SLICE_ARG(folder), SLICE_ARG(path)).ptr));
}

struct slice read_path(struct config_pass *pass, const struct value *node) {
    struct slice path = read_text(pass, node);
    return path.ptr ? path_beside_file(pass, node, path) : path;
}

static void list_pairs(struct arena *a, struct value *parent) {
    VALUE_EACH(member, parent) {
        const char *name = slice_equal_nocase(member->key, S("Dimensions")) ? "Name"
                           : slice_equal_nocase(member->key, S("Tags"))     ? "Key"
                                                                            : NULL;
        if (!name || !value_has_members(member)) {
            list_pairs(a, member);
            continue;
        }
        struct value mapping = *member;
        *member = (struct value){member->next, member->key, VALUE_LIST};
        VALUE_EACH(entry, &mapping) {
            struct value *pair = value_add(a, member, NULL, VALUE_OBJECT);
            value_add_text(a, pair, name, entry->key);
            value_append(pair, S("Value"), value_copy(a, entry));
        }
    }
}

struct value *read_parameters(struct config_pass *pass, const struct value *mapping) {
    struct value *input =
        value_has_members(mapping) ? value_copy(pass->arena, mapping) : value_new(pass->arena, VALUE_OBJECT);
    list_pairs(pass->arena, input);
    return input;
}

bool add_read(struct config_pass *pass, struct value *parent, const char *key, setting_reader *read,
              const struct value *node) {
    if (!node) return true;
    struct slice text = read(pass, node);
    value_add_text(pass->arena, parent, key, text);
    return text.ptr != NULL;
}

bool read_each(struct config_pass *pass, const struct value *node, item_adder *add, struct value *list) {
    if (node && node->type != VALUE_LIST && node->type != VALUE_NULL) return add(pass, node, list);
    VALUE_EACH(item, node) {
        if (!add(pass, item, list)) return false;
    }
    return true;
}

bool check_fifo(struct config_pass *pass, const struct value *node, struct slice name, const char *noun) {
    if (!node) return true;
    struct slice said = read_boolean(pass, node);
    return said.ptr &&
           (slice_is(said, "true") == slice_ends_with(name, S(".fifo")) ||
            tree_refuse(pass->error, node, "A %s is FIFO if, and only if, its name ends in .fifo.", noun));
}

bool read_tags(struct config_pass *pass, const struct value *node, struct value *tags) {
    if (!tree_check_mapping(node, pass->error)) return false;
    VALUE_EACH(tag, node) {
        if (tag->type >= VALUE_LIST) return tree_refuse(pass->error, tag, "Expected a single value.");
        value_append(tags, tag->key,
                     value_new_text(pass->arena, tag->type == VALUE_TEXT ? tag->text : S("")));
    }
    return true;
}
