/* An entry is an HMAC of the rest, then run, epoch, end and length (8 bytes each), released (1) and the URL.
 */
#include "cluster/lease.h"

#include "base/bytes.h"

enum { FIELDS_BYTES = 4 * 8 + 1 };

struct lease lease_of(const struct shard *shard, uint64_t epoch, uint64_t end) {
    struct lease lease = {.run = shard->run, .epoch = epoch, .end = end, .lease_ms = shard->lease_ms};
    put_bytes(lease.url, slice_head(slice_of(shard->url), NODE_URL_MAX));
    return lease;
}

struct slice lease_encode(const struct shard *shard, struct arena *a, const struct lease *lease) {
    size_t len = FIELDS_BYTES + strlen(lease->url);
    char *bytes = arena_alloc(a, SHA256_LEN + len), *at = bytes + SHA256_LEN;
    at = put_uint(at, lease->run, 8);
    at = put_uint(at, lease->epoch, 8);
    at = put_uint(at, lease->end, 8);
    at = put_uint(at, (uint64_t)lease->lease_ms, 8);
    at = put_uint(at, lease->released, 1);
    put_bytes(at, slice_of(lease->url));
    hmac_sign(&shard->key, slice_at(bytes + SHA256_LEN, len), (uint8_t *)bytes);
    return slice_at(bytes, SHA256_LEN + len);
}

bool lease_decode(const struct shard *shard, struct slice bytes, struct lease *lease) {
    struct reader r = {bytes};
    struct slice claimed = read_bytes(&r, SHA256_LEN);
    uint8_t mac[SHA256_LEN];
    hmac_sign(&shard->key, r.rest, mac);
    if (r.overrun || !secret_equal(claimed, slice_at(mac, sizeof mac))) return false;

    *lease = (struct lease){0};
    lease->run = read_uint(&r, 8);
    lease->epoch = read_uint(&r, 8);
    lease->end = read_uint(&r, 8);
    lease->lease_ms = (int64_t)read_uint(&r, 8);
    lease->released = read_uint(&r, 1);
    put_bytes(lease->url, slice_head(r.rest, NODE_URL_MAX));
    return !r.overrun;
}
