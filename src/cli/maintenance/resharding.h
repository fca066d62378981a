/* The journals of several shards, as `sluice restore` and `sluice check` take them together. */
#pragma once

#include "cli/maintenance/directories.h"

/* Fails if one of several is empty, or older than the others. */
MUST_USE bool check_journals_fit(const struct journals *journals, struct error *error);

struct resharding {
    const struct journals *from, *to; /* `to` are empty */
    const struct manifest *manifest;
    struct audit *salvage; /* as in reshard_options; `from` is then written to as well */
    bool adopts_orphans;
};

MUST_USE bool reshard_journals(const struct resharding *resharding, struct error *error);

void print_adoption(struct slice queue_name);
