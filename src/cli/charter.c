#include "cli/charter.h"

#include <inttypes.h>
#include <uv.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "broker/shards.h"
#include "cli/files.h"

#define MANIFEST_KEY "sluice.manifest"
#define DATA_KEY_ID "sluice.data-key-id"
#define ACCESS_ID "sluice.access-id"
#define SEED_ENDS "sluice.seed-ends" /* one for each shard, separated by spaces */

enum { PATIENCE_MS = 30 * 1000, PAUSE_MS = 200 };

/* Lets nodes compare secrets without showing them to NATS. */
static struct slice fingerprint(struct arena *a, const struct manifest *manifest, struct slice what) {
    uint8_t mac[SHA256_LEN];
    hmac(slice_at(manifest->data_key, KEY_LEN), what, mac);
    return hex_encode(a, slice_at(mac, sizeof mac / 2));
}

static struct slice access_id(struct arena *a, const struct manifest *manifest,
                              const struct node_keys *keys) {
    const struct access_key *root = keys->root_key.id ? &keys->root_key : &manifest->root_key;
    return fingerprint(
        a, manifest,
        arena_printf(a, "access %d %zu %s%s", keys->no_auth, strlen(root->id), root->id, root->secret));
}

static struct slice data_key_id(struct arena *a, const struct manifest *manifest) {
    return fingerprint(a, manifest, S("data key id"));
}

void charter_put_keys(struct arena *a, struct value *charter, const struct manifest *manifest,
                      const struct node_keys *keys) {
    value_set_text(a, charter, MANIFEST_KEY, manifest_encode(a, manifest, &keys->master));
    value_set_text(a, charter, DATA_KEY_ID, data_key_id(a, manifest));
    value_set_text(a, charter, ACCESS_ID, access_id(a, manifest, keys));
}

void charter_put_seed_ends(struct arena *a, struct value *charter, const uint64_t *ends, uint32_t count) {
    struct slice text = S("");
    for (uint32_t shard = 0; shard < count; shard++)
        text = arena_printf(a, "%s%s%" PRIu64, text.ptr, shard ? " " : "", ends[shard]);
    value_set_text(a, charter, SEED_ENDS, text);
}

bool charter_is_present(const struct value *charter) { return value_text(charter, SEED_ENDS).len > 0; }
struct slice charter_manifest(const struct value *charter) {
    return value_text(charter, MANIFEST_KEY);
}

bool charter_has_data_key(struct arena *a, const struct value *charter, const struct manifest *manifest) {
    return slice_equal(value_text(charter, DATA_KEY_ID), data_key_id(a, manifest));
}

bool charter_has_access(struct arena *a, const struct value *charter, const struct manifest *manifest,
                        const struct node_keys *keys) {
    return slice_equal(value_text(charter, ACCESS_ID), access_id(a, manifest, keys));
}

uint32_t charter_spread_shards(const struct value *charter, struct shard *shards) {
    struct slice ends = value_text(charter, SEED_ENDS);
    uint32_t count = 0;
    int64_t end;
    for (struct slice text; count < SHARDS_MAX && slice_next(&ends, ' ', &text) && slice_to_int(text, &end);
         count++) {
        struct stream stream = {shards[count].stream.nats, shards[HOME_SHARD].stream.name, count};
        shards[count] = shards[HOME_SHARD];
        shards[count].stream = stream;
        shards[count].seed_end = (uint64_t)end;
    }
    for (uint32_t shard = 0; shard < count; shard++) shards[shard].count = count;
    return count;
}

static const struct value *describe_patiently(struct arena *a, const struct stream *stream,
                                              struct error *error) {
    const struct value *info;
    for (int64_t began_ms = system_steady_ms(); !(info = stream_describe(stream, a, error));
         uv_sleep(PAUSE_MS))
        if (error->kind != &ERROR_UNAVAILABLE || system_steady_ms() - began_ms > PATIENCE_MS) break;
    return info;
}

bool cluster_look_up(struct arena *a, const struct cluster_settings *settings, struct cluster_streams *out,
                     struct error *error) {
    struct nats *nats = nats_connect_in(a, &settings->nats, error);
    if (!nats) return false;
    out->shards = ARENA_ARRAY(a, struct shard, SHARDS_MAX);
    for (uint32_t shard = 0; shard < SHARDS_MAX; shard++)
        out->shards[shard].stream = (struct stream){nats, settings->name};
    const struct value *info = describe_patiently(a, &out->shards[HOME_SHARD].stream, error);
    const struct value *charter = value_get(value_get(info, "config"), "metadata");
    out->manifest = charter_manifest(charter);
    return info &&
           (charter_spread_shards(charter, out->shards) ||
            complain(error, "NATS has no cluster by the name '%s'. See --cluster-name.", settings->name));
}
