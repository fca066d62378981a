/* OpenSSL 3 deprecates its direct digest calls, but their replacements allocate and cost more than hashing
 * a short request does. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "base/crypto.h"

#include <openssl/evp.h>
#include <openssl/md5.h>
#include <pthread.h>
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

/* Setting a context up costs more than a message does, so each thread keeps one for each direction. */
struct kept_cipher {
    EVP_CIPHER_CTX *context;
    uint8_t key[KEY_LEN];
};

static _Thread_local struct kept_cipher kept_ciphers[2];
static pthread_key_t thread_exit;

static void free_kept_ciphers(void *ciphers) {
    for (size_t i = 0; i < COUNT_OF(kept_ciphers); i++)
        EVP_CIPHER_CTX_free(((struct kept_cipher *)ciphers)[i].context);
}

static void watch_thread_exits(void) { pthread_key_create(&thread_exit, free_kept_ciphers); }

static EVP_CIPHER_CTX *cipher_begin(bool sealing, const uint8_t *key, const uint8_t *nonce,
                                    struct slice bound_to) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct kept_cipher *kept = &kept_ciphers[sealing];
    const EVP_CIPHER *algorithm = NULL;
    if (!kept->context) {
        pthread_once(&once, watch_thread_exits);
        pthread_setspecific(thread_exit, kept_ciphers);
        kept->context = EVP_CIPHER_CTX_new();
        algorithm = EVP_aes_256_gcm();
    }
    bool new_key = algorithm || memcmp(kept->key, key, KEY_LEN) != 0;
    if (new_key) memcpy(kept->key, key, KEY_LEN);

    int len;
    bool ok =
        kept->context &&
        EVP_CipherInit_ex(kept->context, algorithm, NULL, new_key ? key : NULL, nonce, sealing) &&
        (!bound_to.len || EVP_CipherUpdate(kept->context, NULL, &len, bytes_of(bound_to), (int)bound_to.len));
    ASSERT(ok);
    return kept->context;
}

void cipher_seal(const uint8_t key[KEY_LEN], const uint8_t nonce[CIPHER_NONCE_LEN], struct slice bound_to,
                 struct slice plain, char *out) {
    EVP_CIPHER_CTX *context = cipher_begin(true, key, nonce, bound_to);
    uint8_t *tag = (uint8_t *)out + plain.len;
    int len;
    bool ok = EVP_EncryptUpdate(context, (uint8_t *)out, &len, bytes_of(plain), (int)plain.len) &&
              EVP_EncryptFinal_ex(context, tag, &len) &&
              EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, CIPHER_TAG_LEN, tag);
    ASSERT(ok);
}

bool cipher_open(const uint8_t key[KEY_LEN], const uint8_t nonce[CIPHER_NONCE_LEN], struct slice bound_to,
                 struct slice sealed, char *out) {
    if (sealed.len < CIPHER_TAG_LEN) return false;
    EVP_CIPHER_CTX *context = cipher_begin(false, key, nonce, bound_to);
    uint8_t tag[CIPHER_TAG_LEN];
    int len = (int)(sealed.len - sizeof tag);
    memcpy(tag, sealed.ptr + len, sizeof tag);
    return EVP_DecryptUpdate(context, (uint8_t *)out, &len, bytes_of(sealed), len) &&
           EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, sizeof tag, tag) &&
           EVP_DecryptFinal_ex(context, tag, &len) > 0;
}

void box_seal(const uint8_t key[KEY_LEN], struct slice bound_to, struct slice plain, char *out) {
    random_bytes(out, CIPHER_NONCE_LEN);
    cipher_seal(key, (uint8_t *)out, bound_to, plain, out + CIPHER_NONCE_LEN);
}

bool box_open(const uint8_t key[KEY_LEN], struct slice bound_to, struct slice box, char *out) {
    struct slice nonce;
    return slice_split(&box, CIPHER_NONCE_LEN, &nonce) &&
           cipher_open(key, bytes_of(nonce), bound_to, box, out);
}
