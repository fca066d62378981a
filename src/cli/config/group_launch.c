#include "cli/config/group_launch.h"

#include <sys/stat.h>

#include "cli/config/readers.h"
#include "cli/files.h"

/* Not trimmed, and perhaps empty. */
static bool check_word(struct config_pass *pass, const struct value *node) {
    if (node->type != VALUE_TEXT) return tree_refuse(pass->error, node, "Expected a single value.");
    return strlen(node->text.ptr) == node->text.len || tree_refuse(pass->error, node, "Cannot hold a NUL.");
}

static bool read_command(struct config_pass *pass, const struct value *node, struct value *words) {
    struct arena *a = pass->arena;
    if (node->type == VALUE_OBJECT ||
        !slice_trim(value_as_text(node->type == VALUE_LIST ? node->first : node)).len)
        return tree_refuse(pass->error, node,
                           "Expected a program and its arguments as a list, or a line for the shell.");
    VALUE_EACH(word, node) {
        if (!check_word(pass, word)) return false;
        value_add_text(a, words, NULL, word->text);
    }
    if (node->type == VALUE_LIST) return true;
    /* A shell that died of the SIGTERM would end the grace period of the program that it runs. */
    value_add_text(a, words, NULL, S("/bin/sh"));
    value_add_text(a, words, NULL, S("-c"));
    value_add_text(a, words, NULL,
                   arena_printf(a, "trap exit TERM; %.*s", SLICE_ARG(slice_trim(node->text))));
    return check_word(pass, node);
}

static bool add_writable(struct config_pass *pass, const struct value *node, struct value *paths) {
    struct slice path = read_path(pass, node);
    value_add_text(pass->arena, paths, NULL, path);
    return path.ptr &&
           (!path_is_missing(path.ptr) || tree_refuse(pass->error, node, "%s does not exist.", path.ptr));
}

static bool read_directory(struct config_pass *pass, const struct launch_nodes *nodes, struct value *launch) {
    struct slice path =
        nodes->directory ? read_path(pass, nodes->directory) : path_beside_file(pass, nodes->command, S("."));
    struct stat status;
    value_add_text(pass->arena, launch, "Directory", path);
    return path.ptr && ((stat(path.ptr, &status) == 0 && S_ISDIR(status.st_mode)) ||
                        tree_refuse(pass->error, nodes->directory ? nodes->directory : nodes->command,
                                    "%s is not a directory.", path.ptr));
}

static bool read_environment(struct config_pass *pass, const struct value *node, struct value *variables) {
    if (!tree_check_mapping(node, pass->error)) return false;
    VALUE_EACH(variable, node) {
        if (!variable->key.len || strcspn(variable->key.ptr, "=") != variable->key.len)
            return tree_refuse(pass->error, variable,
                               "A variable's name cannot be empty, or hold = or a NUL.");
        if (variable->type != VALUE_NULL && !check_word(pass, variable)) return false;
        value_append(variables, variable->key,
                     value_new_text(pass->arena, variable->type == VALUE_NULL ? S("") : variable->text));
    }
    return true;
}

bool read_launch(struct config_pass *pass, const struct launch_nodes *nodes, struct value *launch) {
    struct arena *a = pass->arena;
    return read_command(pass, nodes->command, value_add(a, launch, "Command", VALUE_LIST)) &&
           read_directory(pass, nodes, launch) &&
           read_environment(pass, nodes->environment, value_add(a, launch, "Environment", VALUE_OBJECT)) &&
           read_each(pass, nodes->writable, add_writable, value_add(a, launch, "Writable", VALUE_LIST));
}
