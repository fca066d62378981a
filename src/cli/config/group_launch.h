/* How a group's workers are run, as the config file says it. */
#pragma once

#include "cli/config/section.h"

/* All but the command may be NULL. */
struct launch_nodes {
    const struct value *command, *directory, *environment, *writable;
};

/* Adds Command, Directory, Environment and Writable to `launch`, with absolute paths. */
MUST_USE bool read_launch(struct config_pass *pass, const struct launch_nodes *nodes, struct value *launch);
