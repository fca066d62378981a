/* What the commands that read one data directory, and write another, share. All lasts until the arena is
 * freed.
 */
#pragma once

#include "broker/audit.h"
#include "broker/shards.h"
#include "cli/client/terminal.h"
#include "cli/membership.h"
#include "cli/options.h"

struct maintenance_settings {
    struct option_list operands;
    const char *data, *key_file;
    const char *salvage, *new_key_file;
    bool with_key;
    int64_t shards;
    struct cluster_settings cluster;
    const char *runtime_directory;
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

struct disk *journal_disk(struct arena *a, const char *journal_path, bool read_only, struct error *error);

/* A directory's journals, one for each shard. */
struct journals {
    struct disk *disks[SHARDS_MAX];
    uint32_t count;
};

const struct journals *journals_to_read(struct arena *a, const char *path, struct error *error);
bool journal_has_begun(struct arena *a, const struct disk *disk);
struct broker *broker_on(struct arena *a, const struct journals *journals, uint32_t shard,
                         const struct manifest *manifest, struct error *error);

/* A data directory being written. Unless it is finished, what was written is removed again; and even after a
 * crash, it has no manifest until it is whole. */
struct new_directory {
    const char *path; /* absolute */
    struct journals journals;
    bool existed, finished;
};

/* `path` must be missing or empty, and outside `source`. */
struct new_directory *new_directory_begin(struct arena *a, const char *path, const char *source,
                                          uint32_t shards, struct error *error);
/* Copies as many journals as it has. A server may be using them. Shows progress. */
MUST_USE bool new_directory_copy(struct new_directory *d, const struct journals *source, struct error *error);
/* `key` is NULL to leave the master key out. */
MUST_USE bool new_directory_finish(struct arena *a, struct new_directory *d, struct slice manifest,
                                   const struct master_key *key, struct error *error);

/* All zeroes to begin with. A terminal gets a line that rewrites itself, and a log gets one for each tenth.
 */
struct copy_progress {
    struct progress line;
    uint64_t tenths_logged;
};

void show_copy_progress(void *progress, uint64_t done_bytes, uint64_t total_bytes);

/* Prints a line for each message that cannot be read. */
struct audit printing_audit(bool remove);
/* Of one shard after the other. */
MUST_USE bool audit_journals(const struct journals *journals, const struct manifest *manifest,
                             struct audit *audit, struct error *error);
