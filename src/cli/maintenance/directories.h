/* What the commands that read one data directory, and write another, share. All lasts until the arena is
 * freed.
 */
#pragma once

#include "broker/audit.h"
#include "cli/data_directory.h"
#include "cli/options.h"

struct maintenance_settings {
    struct option_list operands;
    const char *data, *key_file;
    const char *salvage, *new_key_file;
    bool with_key;
};

#define MAINTENANCE_AT(field) offsetof(struct maintenance_settings, field)
#define DATA_OPTION(help)                                                \
    {                                                                    \
        "data", OPTION_TEXT, MAINTENANCE_AT(data), "DIR", "SLUICE_DATA", \
            help " Default: $XDG_STATE_HOME/sluice"                      \
    }
#define KEY_FILE_OPTION                                                                  \
    {                                                                                    \
        "key-file", OPTION_TEXT, MAINTENANCE_AT(key_file), "FILE", "SLUICE_KEY_FILE",    \
            "The master key, unless it is in SLUICE_MASTER_KEY or inside the directory." \
    }

/* Reads the flags, fills in the default data directory, and prints the error if `run` fails. Returns the exit
 * status. */
typedef bool maintenance(struct arena *a, const struct maintenance_settings *settings, struct error *error);
int maintenance_run(const struct usage *usage, int argc, char **argv, maintenance *run);

/* These return NULL on failure. */

/* The journal of the data directory at `path`. */
struct disk *journal_disk(struct arena *a, const char *path, bool read_only, struct error *error);
struct broker *broker_on(struct arena *a, struct disk *disk, const struct manifest *manifest,
                         struct error *error);

/* A data directory being written. Unless it is finished, what was written is removed again; and even after a
 * crash, it has no manifest until it is whole. */
struct new_directory {
    const char *path; /* absolute */
    struct disk *disk;
    bool existed, finished;
};

/* `path` must be missing or empty, and outside `source`. */
struct new_directory *new_directory_begin(struct arena *a, const char *path, const char *source,
                                          struct error *error);
/* Copies the source's journal, which a server may be using, and shows progress. */
MUST_USE bool new_directory_copy_journal(struct arena *a, struct new_directory *d, const char *source,
                                         struct error *error);
/* `key` is NULL to leave the master key out. */
MUST_USE bool new_directory_finish(struct arena *a, struct new_directory *d, struct slice manifest,
                                   const struct master_key *key, struct error *error);

/* Prints a line for each message that cannot be read. */
MUST_USE bool audit_and_print(struct broker *b, struct audit *audit, struct error *error);
