/* An entry is, under the cluster's signature: run, epoch, end, length, since and successor (8 bytes each),
 * released (1) and the URL. */
#include "cluster/lease.h"

#include "base/bytes.h"

#define PURPOSE S("lease")

static void mac_of(const struct shard *shard, struct slice purpose, struct slice text,
                   uint8_t mac[SHA256_LEN]) {
    struct buffer whole = {0};
    buffer_add_char(&whole, (char)shard->stream.shard);
    buffer_add_char(&whole, (char)purpose.len);
    buffer_add(&whole, purpose);
    buffer_add(&whole, text);
    hmac_sign(&shard->key, buffer_slice(&whole), mac);
    buffer_free(&whole);
}

struct slice cluster_sign(const struct shard *shard, struct arena *a, struct slice purpose,
                          struct slice text) {
    char *bytes = arena_alloc(a, SHA256_LEN + text.len);
    mac_of(shard, purpose, text, (uint8_t *)bytes);
    put_bytes(bytes + SHA256_LEN, text);
    return slice_at(bytes, SHA256_LEN + text.len);
}

struct slice cluster_verify(const struct shard *shard, struct slice purpose, struct slice bytes) {
    struct slice claimed;
    uint8_t mac[SHA256_LEN];
    if (!slice_split(&bytes, SHA256_LEN, &claimed)) return NO_SLICE;
    mac_of(shard, purpose, bytes, mac);
    return secret_equal(claimed, slice_at(mac, sizeof mac)) ? bytes : NO_SLICE;
}

struct lease lease_of(const struct shard *shard, uint64_t epoch, uint64_t end) {
    struct lease lease = {.run = shard->run, .epoch = epoch, .end = end, .lease_ms = shard->lease_ms};
    put_bytes(lease.url, slice_head(slice_of(shard->url), NODE_URL_MAX));
    return lease;
}

struct slice lease_encode(const struct shard *shard, struct arena *a, const struct lease *lease) {
    char bytes[sizeof *lease], *at = put_uint(bytes, lease->run, 8);
    at = put_uint(at, lease->epoch, 8);
    at = put_uint(at, lease->end, 8);
    at = put_uint(at, (uint64_t)lease->lease_ms, 8);
    at = put_uint(at, (uint64_t)lease->since_wall_ms, 8);
    at = put_uint(at, lease->successor, 8);
    at = put_uint(at, lease->released, 1);
    at = put_bytes(at, slice_of(lease->url));
    return cluster_sign(shard, a, PURPOSE, slice_at(bytes, (size_t)(at - bytes)));
}

bool lease_decode(const struct shard *shard, struct slice bytes, struct lease *lease) {
    struct reader r = {cluster_verify(shard, PURPOSE, bytes)};
    *lease = (struct lease){0};
    lease->run = read_uint(&r, 8);
    lease->epoch = read_uint(&r, 8);
    lease->end = read_uint(&r, 8);
    lease->lease_ms = (int64_t)read_uint(&r, 8);
    lease->since_wall_ms = (int64_t)read_uint(&r, 8);
    lease->successor = read_uint(&r, 8);
    lease->released = read_uint(&r, 1);
    put_bytes(lease->url, slice_head(r.rest, NODE_URL_MAX));
    return !r.overrun;
}
