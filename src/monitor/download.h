/* A snapshot of another node's database on its way here, beside the one that it will replace. */
#pragma once

#include "monitor/database.h"

/* All zeroes is none. */
struct download {
    uint64_t snapshot; /* its id */
    int64_t file_size, received;
    struct arena arena;
    const char *path;
    int fd;
};

/* These fail with the cause, and then there is no download. */

MUST_USE bool download_begin(struct download *d, const struct database *db, uint64_t snapshot,
                             int64_t file_size, struct error *error);
/* The next bytes, as database_read_frozen gave them. */
MUST_USE bool download_add(struct download *d, struct slice bytes, struct error *error);
/* Outside a transaction. After a crash the database is the old one or the new one. */
MUST_USE bool download_install(struct download *d, struct database *db, struct error *error);

void download_drop(struct download *d);
/* Deletes what a crash may have left. */
void download_clean_up(const struct database *db);
