/* A YAML file as a tree of values that remember where they were written.
 *
 * A mapping is a VALUE_OBJECT, a sequence a VALUE_LIST, an empty or null scalar a VALUE_NULL, and any other
 * scalar a VALUE_TEXT followed by a NUL. Aliases and `<<` merges share nodes, so the tree must not be edited.
 */
#pragma once

#include "base/error.h"
#include "base/value.h"

enum {
    TREE_DEPTH_MAX = 32,
    TREE_BYTES_MAX = 128 * MIB, /* of the tree in memory, as if every alias were a copy */
};

/* Borrows `path`, for messages. NULL names the file, the line and the cause. */
const struct value *tree_parse(struct arena *a, const char *path, struct slice text, struct error *error);

/* The rest take nodes of such a tree. */

const char *tree_path(const struct value *node); /* of its file */

/* A copy in which unquoted numbers and booleans are typed, as JSON would have them. */
struct value *tree_typed(struct arena *a, const struct value *node);

/* Fills *error with "FILE:LINE: path.to.key: message", and returns false. */
#define tree_refuse(error, ...) (tree_blame(error, __VA_ARGS__), false)
PRINTF_LIKE(3) void tree_blame(struct error *error, const struct value *node, const char *format, ...);

/* A null passes as an empty mapping. */
MUST_USE bool tree_check_mapping(const struct value *node, struct error *error);
/* Sets found[i] to the member named names[i] in any letter case, or NULL. Other keys are refused. */
MUST_USE bool tree_members(const struct value *mapping, const char *const *names, size_t count,
                           const struct value **found, struct error *error);
