/* Digests, keyed hashes, encryption and randomness. All of it is safe on any thread. */
#pragma once

#include <openssl/sha.h>

#include "base/slice.h"

enum {
    MD5_LEN = 16,
    SHA256_LEN = 32,
    KEY_LEN = 32,
    HASH_KEY_LEN = 16,
    CIPHER_TAG_LEN = 16,
    CIPHER_NONCE_LEN = 12
};

void md5(struct slice bytes, uint8_t digest[MD5_LEN]);
/* The same for several inputs, which is faster than one at a time. */
void md5_many(const struct slice *inputs, size_t count, uint8_t (*digests)[MD5_LEN]);
void sha256(struct slice bytes, uint8_t digest[SHA256_LEN]);

/* HMAC-SHA256 with the key's share of the work done once. */
struct hmac_key {
    SHA256_CTX inner, outer;
};
void hmac_prepare(struct hmac_key *prepared, struct slice key);
void hmac_sign(const struct hmac_key *key, struct slice bytes, uint8_t mac[SHA256_LEN]);
void hmac(struct slice key, struct slice bytes, uint8_t mac[SHA256_LEN]);

/* SipHash-2-4, for hashing what clients choose and for authenticating short tokens. */
uint64_t keyed_hash(const uint8_t key[HASH_KEY_LEN], struct slice bytes);
void keyed_hash_wide(const uint8_t key[HASH_KEY_LEN], struct slice bytes, uint8_t hash[16]);

/* Takes the same time wherever the two differ. */
bool secret_equal(struct slice a, struct slice b);
void random_bytes(void *out, size_t len);

/* AES-256-GCM. A nonce must never repeat under one key. `out` takes plain.len + CIPHER_TAG_LEN bytes. */
void cipher_seal(const uint8_t key[KEY_LEN], const uint8_t nonce[CIPHER_NONCE_LEN], struct slice bound_to,
                 struct slice plain, char *out);
/* `out` takes sealed.len - CIPHER_TAG_LEN bytes, and may be sealed.ptr. False if anything differs. */
MUST_USE bool cipher_open(const uint8_t key[KEY_LEN], const uint8_t nonce[CIPHER_NONCE_LEN],
                          struct slice bound_to, struct slice sealed, char *out);

/* The same with a random nonce stored in front, for things written rarely. */
enum { BOX_OVERHEAD = CIPHER_NONCE_LEN + CIPHER_TAG_LEN };
void box_seal(const uint8_t key[KEY_LEN], struct slice bound_to, struct slice plain, char *out);
MUST_USE bool box_open(const uint8_t key[KEY_LEN], struct slice bound_to, struct slice box, char *out);
