/* One section of the config file, such as `queues:`. */
#pragma once

#include "cli/config/calls.h"
#include "cli/config/tree.h"

/* One pass over the file: the rehearsal, or the real thing. */
struct config_pass {
    struct arena *arena;
    const struct api_options *server;
    struct config_calls *calls;
    struct error *error;
};

/* Brings the server in line with `entries`, a mapping by name, or NULL if the file has no such section.
 * Acts only through calls, makes no change that is not needed, and leaves none under way. */
typedef bool section_applier(struct config_pass *pass, const struct value *entries);

section_applier config_apply_users, config_apply_roles;
section_applier config_apply_topics;
section_applier config_apply_queues;
section_applier config_apply_functions;
section_applier config_apply_groups, config_apply_alarms;
