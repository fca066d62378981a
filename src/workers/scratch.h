/* Where functions' unpacked code and temporary files lie. None of it needs to outlast the server. These
 * block. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Functions cannot see it, as they may /tmp. Workers must be kept out of it. */
#define SCRATCH_PARENT_WITHOUT_DATA "/var/tmp"

/* An empty directory that goes when `a` is freed, inside the data directory if there is one. NULL on failure.
 */
const char *scratch_open(struct arena *a, const char *data_path, struct error *error);
/* Removes what killed servers left behind. */
void scratch_sweep(const char *data_path);

/* Follows no link, even one that is swapped in meanwhile. */
void remove_tree(const char *path);
/* What its files take on disk. Follows no link. */
uint64_t tree_bytes(const char *path);
/* A new file, for its owner to read. */
MUST_USE bool write_new_file(const char *path, struct slice contents, struct error *error);
