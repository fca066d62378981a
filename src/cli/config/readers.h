/* Settings as people write them, turned into the text that the API takes. */
#pragma once

#include "cli/config/section.h"

/* Gives the text, or an absent slice with pass->error set. */
typedef struct slice setting_reader(struct config_pass *pass, const struct value *node);

setting_reader read_text;
/* In the form that the API reads back, so that "060" is seen to be unchanged from 60. */
setting_reader read_number;
setting_reader read_boolean;
/* A mapping, or JSON text that is passed on as it is, or "" for none. */
setting_reader read_policy;
/* A bare name becomes an ARN. */
setting_reader read_queue_arn;
/* Absolute, and followed by a NUL. A relative one starts at the folder of the config file. */
setting_reader read_path;
struct slice path_beside_file(struct config_pass *pass, const struct value *node, struct slice path);

/* A mapping as an action's input. Dimensions and Tags, at any depth, may be mappings instead of lists of
 * pairs. */
struct value *read_parameters(struct config_pass *pass, const struct value *mapping);

/* Adds what is read to `parent`. A NULL node adds nothing. */
MUST_USE bool add_read(struct config_pass *pass, struct value *parent, const char *key, setting_reader *read,
                       const struct value *node);
/* Calls `add` for each item of a list, or for a single value that stands in its place. The node may be NULL.
 */
typedef bool item_adder(struct config_pass *pass, const struct value *item, struct value *list);
MUST_USE bool read_each(struct config_pass *pass, const struct value *node, item_adder *add,
                        struct value *list);
/* The name decides whether a queue or topic is FIFO. `node`, if there is one, may only agree with it. */
MUST_USE bool check_fifo(struct config_pass *pass, const struct value *node, struct slice name,
                         const char *noun);
/* Adds each to the object `tags`. The node may be NULL. */
MUST_USE bool read_tags(struct config_pass *pass, const struct value *node, struct value *tags);
