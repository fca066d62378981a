/* The share of the machine that a container or a service is given. Before 1.45 libuv knows only the first
 * version of control groups, and before 1.49 no quota of CPU. */
#pragma once

#include <stdint.h>

struct allowance {
    uint64_t memory_bytes, cores;
};

struct allowance allowance_of_process(void);
/* Lowers it to the limits of `group`, a path below `root`, and of the groups above that. */
void allowance_limit(struct allowance *allowance, const char *root, const char *group);
