/* What a supervised command may reach, enforced by the kernel's Landlock. A confined command also holds no
 * capabilities, and cannot trace other processes or read their memory and environment. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Lists of absolute paths that end with NULL; a NULL list is empty. Paths that do not exist are skipped. */
struct confinement {
    const char *const *readable, *const *writable;
    /* Out of reach even where they lie inside the above, though a path granted inside one stays granted.
     * Landlock cannot subtract, so no file can be made directly in a directory that has a secret below it. */
    const char *const *secrets;
    /* If set, this directory is writable, and is the command's /tmp where the kernel gives it mounts of its
     * own. Elsewhere the command shares the machine's /tmp, unless a secret lies there.
     * The keeper gives each command a new directory inside the one that it is given. */
    const char *tmp;
    bool filters_calls; /* no Unix sockets but pairs of streams, and no setting of others' limits */
    bool own_shm;       /* an empty /dev/shm where the kernel gives it mounts, since a secret may lie in the
                           machine's */
};

/* How the operator lets this server run code. */
struct code_policy {
    const char *const *secrets; /* the data and runtime directories, the config file, and those with keys */
    bool unconfined;            /* the kernel cannot confine, and the operator accepts that */
    const char *refusal;        /* unless NULL, why no code may run; it names the flag that would allow it */
    const char *sdk_path;       /* of the AWS SDKs that functions get; may not exist */
    int64_t concurrency;        /* of the functions that reserve none, together */
    bool has_config_file;       /* without one, no group has a command */
};

bool confinement_available(void);

/* These change the calling process, which has one thread, for good. After a failure it must exit. */

/* Optional, and first: gives the process the /tmp and /dev/shm that it is to have of its own. */
MUST_USE bool confinement_mount(const struct confinement *c);
MUST_USE bool confinement_enter(const struct confinement *c, bool tmp_mounted, struct error *error);
