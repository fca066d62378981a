/* The directory that holds all a restart needs:
 *
 *   sluice.json  the manifest. Written last at the first start: the directory is set up once it exists
 *   master.key   only if no master key was given
 *   sluice.lock  locked by the one process that may write
 *   journal/     the broker's */
#pragma once

#include "cli/manifest.h"

enum data_access {
    DATA_READ,   /* takes no lock and changes nothing */
    DATA_WRITE,  /* locks it */
    DATA_CREATE, /* locks it, and sets it up if it is missing or empty */
};

struct data_directory_options {
    const char *path;
    enum data_access access;
    const char *key_file;         /* may be NULL */
    const char *account, *region; /* for a new directory, and checked against an old one; NULL for any */
};

struct data_directory {
    const char *path, *journal_path; /* absolute */
    struct manifest manifest;
};

/* $XDG_STATE_HOME/sluice, else ~/.local/state/sluice. NULL on failure. */
const char *data_directory_default(struct arena *a, struct error *error);

/* The result and the lock last until `a` is freed. NULL names the file and the cause. */
struct data_directory *data_directory_open(struct arena *a, const struct data_directory_options *options,
                                           struct error *error);
