/* One process of a function. It takes one invocation at a time, enforces its limits, and frames its output
 * with Lambda's START, END and REPORT lines. Left idle, it is frozen and later ends itself. All of this is
 * for one loop's thread. */
#pragma once

#include "workers/invocation.h"
#include "workers/process.h"

struct instance_options {
    /* Of the process's options, the instance sets the channel and the callbacks, and adds to the environment.
     */
    struct process_options process;
    bool uses_runtime_api; /* rather than a shim's channel */
    int timeout_s;
    struct slice runtime; /* its name, for the log */

    void (*on_line)(void *context, struct slice line);
    /* Once the process tree is gone, before any last invocation is done. The instance is then freed. */
    void (*on_end)(void *context);
    void *context;
};

struct instance;

/* NULL on failure. Invoke it at once. */
struct instance *instance_start(struct loop *loop, const struct instance_options *options,
                                struct error *error);
/* False once it is on its way out. */
bool instance_is_usable(const struct instance *instance);
/* For a usable one with no invocation. `done` runs later; after a timeout or a crash, only once the tree is
 * gone. */
void instance_invoke(struct instance *instance, struct invocation *invocation);
/* An invocation under way fails. */
void instance_stop(struct instance *instance);
