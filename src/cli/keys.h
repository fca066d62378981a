/* The two keys an operator may supply: root's access key, and the master key that protects the data key. */
#pragma once

#include "base/arena.h"
#include "base/crypto.h"
#include "base/error.h"

struct access_key {
    const char *id, *secret;
};

struct access_key access_key_generate(struct arena *a);
/* Replaces *key if SLUICE_ACCESS_KEY_ID and SLUICE_SECRET_ACCESS_KEY are set. One alone is a mistake. */
MUST_USE bool access_key_from_environment(struct access_key *key, struct error *error);

struct master_key {
    const char *source; /* the variable or file it came from; NULL if there is no key */
    uint8_t bytes[KEY_LEN];
};

/* From `key_file`, which may be NULL, or SLUICE_MASTER_KEY. Leaves key->source NULL if there is neither. */
MUST_USE bool master_key_given(const char *key_file, struct master_key *key, struct error *error);
/* Both borrow `path`. */
MUST_USE bool master_key_read(const char *path, struct master_key *key, struct error *error);
MUST_USE bool master_key_generate(const char *path, struct master_key *key, struct error *error);

MUST_USE bool master_key_write(const char *path, const struct master_key *key, struct error *error);

/* NULL if the variable is unset or empty. */
const char *environment_value(const char *name);
