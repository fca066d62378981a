#include "cli/config/readers.h"

#include <inttypes.h>

#include "base/json.h"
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
    if (slice_to_int(text, &number)) return arena_printf(pass->arena, "%" PRId64, number);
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
    return arena_printf(pass->arena, "arn:aws:sqs:%s:%s:%.*s", pass->server->region, pass->server->account,
                        SLICE_ARG(name));
}

bool add_read(struct config_pass *pass, struct value *parent, const char *key, setting_reader *read,
              const struct value *node) {
    if (!node) return true;
    struct slice text = read(pass, node);
    value_add_text(pass->arena, parent, key, text);
    return text.ptr != NULL;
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
