/* Which of this user's servers a command means, and how to reach it. */
#pragma once

#include "cli/running.h"

/* As given by flag or variable; NULL where nothing was. */
struct local_server_choice {
    const char *data, *listen, *key_file, *runtime_directory;
};

/* The running server that was picked; with no choice, the default data directory's, else the only one.
 * Failing that, the one that the data directory describes, which sets *running to false. NULL on failure. */
const struct running_server *local_server_find(struct arena *a, struct local_server_choice choice,
                                               bool *running, struct error *error);
