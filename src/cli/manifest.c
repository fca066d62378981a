#include "cli/manifest.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "base/json.h"
#include "cli/files.h"

struct manifest manifest_generate(struct arena *a, const char *account, const char *region) {
    struct manifest manifest = {.account = account ? account : "000000000000",
                                .region = region ? region : "us-east-1",
                                .root_key = access_key_generate(a)};
    random_bytes(manifest.data_key, KEY_LEN);
    return manifest;
}

static struct slice master_key_id(struct arena *a, const struct master_key *master) {
    uint8_t mac[SHA256_LEN];
    hmac(slice_at(master->bytes, KEY_LEN), S("master key id"), mac);
    return hex_encode(a, slice_at(mac, 8));
}

static struct slice binding(struct arena *a, const struct value *file, const char *member) {
    return arena_printf(a, "%s %.*s %.*s", member, SLICE_ARG(value_text(file, "Account")),
                        SLICE_ARG(value_text(file, "Region")));
}

static void add_box(struct arena *a, struct value *file, const char *member, const uint8_t key[KEY_LEN],
                    struct slice plain) {
    char *box = arena_alloc(a, plain.len + BOX_OVERHEAD);
    box_seal(key, binding(a, file, member), plain, box);
    value_add_text(a, file, member, base64_encode(a, slice_at(box, plain.len + BOX_OVERHEAD)));
}

/* Followed by a NUL; absent if it does not open. */
static struct slice open_box(struct arena *a, const struct value *file, const char *member,
                             const uint8_t key[KEY_LEN]) {
    struct slice box;
    if (!base64_decode(a, value_text(file, member), &box) || box.len < BOX_OVERHEAD) return NO_SLICE;
    char *plain = ARENA_ARRAY(a, char, box.len);
    return box_open(key, binding(a, file, member), box, plain) ? slice_at(plain, box.len - BOX_OVERHEAD)
                                                               : NO_SLICE;
}

struct slice manifest_encode(struct arena *a, const struct manifest *manifest,
                             const struct master_key *master) {
    struct value *file = value_new(a, VALUE_OBJECT);
    value_add_int(a, file, "Format", DATA_FORMAT);
    value_add_text(a, file, "Account", slice_of(manifest->account));
    value_add_text(a, file, "Region", slice_of(manifest->region));
    value_add_text(a, file, "MasterKeyId", master_key_id(a, master));
    add_box(a, file, "DataKey", master->bytes, slice_at(manifest->data_key, KEY_LEN));
    add_box(a, file, "RootKeyId", manifest->data_key, slice_of(manifest->root_key.id));
    add_box(a, file, "RootSecret", manifest->data_key, slice_of(manifest->root_key.secret));
    struct slice json = json_text(a, file);
    return arena_printf(a, "%.*s\n", SLICE_ARG(json));
}

static bool damaged(const char *path, const char *cause, struct error *error) {
    return complain(error, "%s is damaged: %s. Restore it from a backup.", path, cause);
}

bool manifest_decode(struct arena *a, const char *path, struct slice text, const struct master_key *master,
                     struct manifest *manifest, struct error *error) {
    const struct value *file = json_parse(a, text, error);
    if (!value_has_members(file)) return damaged(path, "it is not a JSON object", error);
    int64_t format = value_int(file, "Format", 0);
    if (format < 1) return damaged(path, "it has no format version", error);
    if (format > DATA_FORMAT)
        return complain(error,
                        "%s has format version %" PRId64 ", but sluice " SLUICE_VERSION
                        " reads only up to %d. Use a newer Sluice.",
                        path, format, DATA_FORMAT);
    if (!master->source)
        return complain(error,
                        "The master key for %s is missing. Give the key it was created with, by "
                        "SLUICE_MASTER_KEY or --key-file, or put back the master.key that was beside it.",
                        path);

    struct slice data_key = open_box(a, file, "DataKey", master->bytes), id = value_text(file, "MasterKeyId");
    if (!data_key.ptr && id.ptr && !slice_equal(id, master_key_id(a, master)))
        return complain(error, "Wrong master key: the one in %s is not the one that %s was sealed with.",
                        master->source, path);
    if (data_key.len != KEY_LEN) return damaged(path, "its data key, account or region has changed", error);
    memcpy(manifest->data_key, data_key.ptr, KEY_LEN);

    manifest->account = arena_copy(a, value_text(file, "Account")).ptr;
    manifest->region = arena_copy(a, value_text(file, "Region")).ptr;
    manifest->root_key.id = open_box(a, file, "RootKeyId", manifest->data_key).ptr;
    manifest->root_key.secret = open_box(a, file, "RootSecret", manifest->data_key).ptr;
    return (manifest->root_key.id && manifest->root_key.secret) ||
           damaged(path, "its root key has changed", error);
}
