/* The directory that holds all a restart needs:
 *
 *   sluice.json  the manifest. Written last at the first start: the directory is set up once it exists
 *   master.key   only if no master key was given
 *   master.key.next  its successor, while the master key is being changed
 *   sluice.lock  locked by the one process that may write
 *   cluster      only on a node of a cluster, whose copy the journal then is
 *   journal/     the broker's; with several shards, the first one's
 *   journal-K/   that of shard K, from 1 on */
#pragma once

#include "cli/manifest.h"

#define MANIFEST "sluice.json"
#define MASTER_KEY "master.key"
#define JOURNAL "journal"

enum { MANIFEST_BYTES_MAX = 64 * KIB };

enum data_access {
    DATA_READ,    /* takes no lock and changes nothing */
    DATA_INSPECT, /* changes nothing, but keeps servers out */
    DATA_REKEY,   /* for data_directory_change_key, which a running server does not notice */
    DATA_CREATE,  /* locks it, and sets it up if it is missing or empty */
};

struct data_directory_options {
    const char *path;
    enum data_access access;
    const char *key_file;         /* may be NULL */
    const char *account, *region; /* for a new directory, and checked against an old one; NULL for any */
    const struct master_key *other_key; /* tried if the master key does not fit; may be NULL */
    const struct manifest *manifest;    /* for a new directory, in place of a generated one; may be NULL */
};

struct data_directory {
    const char *path, *journal_path; /* absolute */
    struct manifest manifest;
    struct master_key master; /* except under DATA_CREATE, since a server does not keep it */
    bool key_is_inside;
};

/* $XDG_STATE_HOME/sluice, else ~/.local/state/sluice. NULL on failure. */
const char *data_directory_default(struct arena *a, struct error *error);

/* The result and the lock last until `a` is freed. NULL names the file and the cause. */
struct data_directory *data_directory_open(struct arena *a, const struct data_directory_options *options,
                                           struct error *error);

/* Seals the data key under `key`, or if that is NULL under a new one that is kept inside the directory. After
 * a crash it is sealed under the old key or the new, and a key that is kept inside is found either way. */
MUST_USE bool data_directory_change_key(struct arena *a, const struct data_directory *directory,
                                        const struct master_key *key, struct error *error);

const char *data_directory_journal_path(struct arena *a, const char *path, unsigned shard);
/* An empty one, unless it is there. */
MUST_USE bool data_directory_add_journal(struct arena *a, const char *path, unsigned shard,
                                         struct error *error);
/* How many journals it holds, counted from shard 0 up to the first that is missing. */
unsigned data_directory_shards(struct arena *a, const char *path);

/* Whether it has been set up. */
bool data_directory_exists(struct arena *a, const char *path);
/* The key that is given, or else the directory's own. Leaves key->source NULL if there is neither. */
MUST_USE bool data_directory_master_key(struct arena *a, const struct data_directory_options *options,
                                        struct master_key *key, struct error *error);
