/* What a server settles at its first start, and the file that keeps it: one JSON object with
 *
 *   Format       the data directory's format version
 *   Account      \ in the clear, but the boxes are bound to them,
 *   Region       / so an edit is noticed
 *   MasterKeyId  tells a wrong master key from a damaged file
 *   DataKey      boxed under the master key
 *   RootKeyId    \ root's generated access key, boxed under the data key,
 *   RootSecret   / so that a new master key changes only the two members above */
#pragma once

#include "cli/keys.h"

enum { DATA_FORMAT = 1 };

struct manifest {
    const char *account, *region;
    uint8_t data_key[KEY_LEN];
    struct access_key root_key;
};

/* With new keys. A NULL account or region takes the default. */
struct manifest manifest_generate(struct arena *a, const char *account, const char *region);

struct slice manifest_encode(struct arena *a, const struct manifest *manifest,
                             const struct master_key *master);
/* `path` is for messages. A master key with no source is reported as missing, once the format is known. */
MUST_USE bool manifest_decode(struct arena *a, const char *path, struct slice text,
                              const struct master_key *master, struct manifest *manifest,
                              struct error *error);
