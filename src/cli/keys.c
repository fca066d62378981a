#include "cli/keys.h"

#include <ctype.h>

#include "base/encoding.h"
#include "cli/files.h"

#define KEY_ID_VARIABLE "SLUICE_ACCESS_KEY_ID"
#define SECRET_VARIABLE "SLUICE_SECRET_ACCESS_KEY"
#define MASTER_KEY_VARIABLE "SLUICE_MASTER_KEY"

const char *environment_value(const char *name) {
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

struct access_key access_key_generate(struct arena *a) {
    /* As long as Amazon's, since some tools check, but never mistaken for one of theirs. */
    uint8_t id[7], secret[20];
    random_bytes(id, sizeof id);
    random_bytes(secret, sizeof secret);
    char *text = (char *)arena_printf(a, "SLUICE%s", hex_encode(a, slice_at(id, sizeof id)).ptr).ptr;
    for (char *c = text; *c; c++) *c = (char)toupper(*c);
    return (struct access_key){text, hex_encode(a, slice_at(secret, sizeof secret)).ptr};
}

bool access_key_from_environment(struct access_key *key, struct error *error) {
    struct access_key given = {environment_value(KEY_ID_VARIABLE), environment_value(SECRET_VARIABLE)};
    if (!given.id != !given.secret)
        return complain(error, "%s is set but %s is not. Set both, or neither to use a generated key.",
                        given.id ? KEY_ID_VARIABLE : SECRET_VARIABLE,
                        given.id ? SECRET_VARIABLE : KEY_ID_VARIABLE);
    if (given.id) *key = given;
    return true;
}

static bool decode_master_key(struct slice text, const char *source, struct master_key *key,
                              struct error *error) {
    slice_take_prefix(&text, S("\xef\xbb\xbf"));
    if (!hex_decode(slice_trim(text), key->bytes, KEY_LEN))
        return complain(
            error, "The master key in %s must be 64 hex digits, as 'openssl rand -hex 32' prints.", source);
    key->source = source;
    return true;
}

bool master_key_given(const char *key_file, struct master_key *key, struct error *error) {
    const char *text = environment_value(MASTER_KEY_VARIABLE);
    key->source = NULL;
    if (text && key_file)
        return complain(error, "Give the master key by " MASTER_KEY_VARIABLE " or by --key-file, not both.");
    if (text) return decode_master_key(slice_of(text), MASTER_KEY_VARIABLE, key, error);
    return !key_file || master_key_read(key_file, key, error);
}

bool master_key_read(const char *path, struct master_key *key, struct error *error) {
    struct arena a = {0};
    struct slice text;
    bool ok =
        (file_read(&a, path, KIB, &text, error) || complain(error, "No master key. %s", error->message)) &&
        decode_master_key(text, path, key, error);
    arena_free(&a);
    return ok;
}

bool master_key_write(const char *path, const struct master_key *key, struct error *error) {
    char line[2 * KEY_LEN + 1];
    hex_write(line, slice_at(key->bytes, KEY_LEN));
    line[sizeof line - 1] = '\n';
    return file_replace(path, slice_at(line, sizeof line), error);
}

bool master_key_generate(const char *path, struct master_key *key, struct error *error) {
    random_bytes(key->bytes, KEY_LEN);
    key->source = path;
    return master_key_write(path, key, error);
}
