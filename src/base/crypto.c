/* OpenSSL 3 deprecates its direct digest calls, but their replacements allocate and cost more than hashing
 * a short request does. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "base/crypto.h"

#include <openssl/crypto.h>
#include <openssl/md5.h>
#include <sodium/crypto_shorthash_siphash24.h>
#include <sys/random.h>

#include "base/bytes.h"

void md5(struct slice bytes, uint8_t digest[MD5_LEN]) {
    MD5_CTX context;
    MD5_Init(&context);
    MD5_Update(&context, bytes.ptr, bytes.len);
    MD5_Final(digest, &context);
}

static void sha256_finish(SHA256_CTX context, struct slice bytes, uint8_t digest[SHA256_LEN]) {
    SHA256_Update(&context, bytes.ptr, bytes.len);
    SHA256_Final(digest, &context);
}

void sha256(struct slice bytes, uint8_t digest[SHA256_LEN]) {
    SHA256_CTX context;
    SHA256_Init(&context);
    sha256_finish(context, bytes, digest);
}

static void absorb_padded_key(SHA256_CTX *context, const uint8_t key[SHA256_CBLOCK], uint8_t pad) {
    uint8_t block[SHA256_CBLOCK];
    for (size_t i = 0; i < sizeof block; i++) block[i] = key[i] ^ pad;
    SHA256_Init(context);
    SHA256_Update(context, block, sizeof block);
}

void hmac_prepare(struct hmac_key *prepared, struct slice key) {
    uint8_t block[SHA256_CBLOCK] = {0};
    if (key.len > sizeof block)
        sha256(key, block);
    else
        put_bytes((char *)block, key);
    absorb_padded_key(&prepared->inner, block, 0x36);
    absorb_padded_key(&prepared->outer, block, 0x5c);
}

void hmac_sign(const struct hmac_key *key, struct slice bytes, uint8_t mac[SHA256_LEN]) {
    uint8_t inner[SHA256_LEN];
    sha256_finish(key->inner, bytes, inner);
    sha256_finish(key->outer, slice_at(inner, sizeof inner), mac);
}

void hmac(struct slice key, struct slice bytes, uint8_t mac[SHA256_LEN]) {
    struct hmac_key prepared;
    hmac_prepare(&prepared, key);
    hmac_sign(&prepared, bytes, mac);
}

static const uint8_t *bytes_of(struct slice s) { return (const uint8_t *)(s.ptr ? s.ptr : ""); }

uint64_t keyed_hash(const uint8_t key[HASH_KEY_LEN], struct slice bytes) {
    uint8_t hash[8];
    crypto_shorthash_siphash24(hash, bytes_of(bytes), bytes.len, key);
    return load_uint(hash, sizeof hash);
}

void keyed_hash_wide(const uint8_t key[HASH_KEY_LEN], struct slice bytes, uint8_t hash[16]) {
    crypto_shorthash_siphashx24(hash, bytes_of(bytes), bytes.len, key);
}

bool secret_equal(struct slice a, struct slice b) {
    return a.len == b.len && CRYPTO_memcmp(a.ptr, b.ptr, a.len) == 0;
}

void random_bytes(void *out, size_t len) {
    /* Every reply needs a few, so they are fetched in the largest lots that getrandom never cuts short. */
    static _Thread_local struct {
        uint8_t bytes[256];
        size_t left;
    } stock;
    for (char *to = out; len;) {
        if (stock.left == 0) {
            ssize_t fetched = getrandom(stock.bytes, sizeof stock.bytes, 0);
            ASSERT(fetched == sizeof stock.bytes);
            stock.left = sizeof stock.bytes;
        }
        size_t taken = MIN(len, stock.left);
        stock.left -= taken;
        to = mempcpy(to, stock.bytes + stock.left, taken);
        explicit_bzero(stock.bytes + stock.left, taken);
        len -= taken;
    }
}
