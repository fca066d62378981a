/* The command line's part in running functions: the operator's rules for code, and the SDKs that functions
 * get. */
#pragma once

#include "base/arena.h"
#include "workers/confinement.h"

struct server_settings;

struct function_settings {
    bool allow_unconfined, allow_anonymous;
    const char *sdk_directory;
    int64_t concurrency; /* 0 for the default */
};

/* `data_path` is NULL under --memory. */
const struct code_policy *code_policy_new(struct arena *a, const struct server_settings *settings,
                                          const char *data_path, bool listens_on_loopback);

int install_sdks_command(int argc, char **argv);
