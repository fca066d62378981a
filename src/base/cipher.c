/* AES-256-GCM, by OpenSSL's provider interface (provider-cipher(7)). The EVP calls on top of that look up
 * parameters by name for each message, which adds a quarter to the cost of a kibibyte. */
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <pthread.h>

#include "base/crypto.h"

#define ALGORITHM "AES-256-GCM"

static struct {
    EVP_CIPHER *fetched; /* keeps the provider loaded */
    void *provider;
    OSSL_FUNC_cipher_newctx_fn *new_context;
    OSSL_FUNC_cipher_freectx_fn *free_context;
    OSSL_FUNC_cipher_encrypt_init_fn *begin_sealing;
    OSSL_FUNC_cipher_decrypt_init_fn *begin_opening;
    OSSL_FUNC_cipher_update_fn *update;
    OSSL_FUNC_cipher_final_fn *finish;
    OSSL_FUNC_cipher_get_ctx_params_fn *get;
    OSSL_FUNC_cipher_set_ctx_params_fn *set;
} gcm;

/* Setting a context up costs more than a message does, so each thread keeps one for each direction. */
struct kept_cipher {
    void *context;
    uint8_t key[KEY_LEN];
};

static _Thread_local struct kept_cipher kept_ciphers[2];
static pthread_key_t thread_exit;

static void free_kept_ciphers(void *ciphers) {
    for (struct kept_cipher *kept = ciphers; kept < (struct kept_cipher *)ciphers + 2; kept++)
        if (kept->context) gcm.free_context(kept->context);
}

static void note_function(const OSSL_DISPATCH *f) {
    switch (f->function_id) {
    case OSSL_FUNC_CIPHER_NEWCTX: gcm.new_context = OSSL_FUNC_cipher_newctx(f); break;
    case OSSL_FUNC_CIPHER_FREECTX: gcm.free_context = OSSL_FUNC_cipher_freectx(f); break;
    case OSSL_FUNC_CIPHER_ENCRYPT_INIT: gcm.begin_sealing = OSSL_FUNC_cipher_encrypt_init(f); break;
    case OSSL_FUNC_CIPHER_DECRYPT_INIT: gcm.begin_opening = OSSL_FUNC_cipher_decrypt_init(f); break;
    case OSSL_FUNC_CIPHER_UPDATE: gcm.update = OSSL_FUNC_cipher_update(f); break;
    case OSSL_FUNC_CIPHER_FINAL: gcm.finish = OSSL_FUNC_cipher_final(f); break;
    case OSSL_FUNC_CIPHER_GET_CTX_PARAMS: gcm.get = OSSL_FUNC_cipher_get_ctx_params(f); break;
    case OSSL_FUNC_CIPHER_SET_CTX_PARAMS: gcm.set = OSSL_FUNC_cipher_set_ctx_params(f); break;
    default: break;
    }
}

static void set_up(void) {
    gcm.fetched = EVP_CIPHER_fetch(NULL, ALGORITHM, NULL);
    ASSERT(gcm.fetched);
    const OSSL_PROVIDER *provider = EVP_CIPHER_get0_provider(gcm.fetched);
    const OSSL_ALGORITHM *all = OSSL_PROVIDER_query_operation(provider, OSSL_OP_CIPHER, &(int){0}),
                         *ours = all;
    while (ours->algorithm_names && !slice_is(slice_before(slice_of(ours->algorithm_names), ':'), ALGORITHM))
        ours++;
    ASSERT(ours->algorithm_names);
    for (const OSSL_DISPATCH *f = ours->implementation; f->function_id; f++) note_function(f);
    OSSL_PROVIDER_unquery_operation(provider, OSSL_OP_CIPHER, all);
    gcm.provider = OSSL_PROVIDER_get0_provider_ctx(provider);
    pthread_key_create(&thread_exit, free_kept_ciphers);
}

/* With no `out`, the bytes are only authenticated. */
static bool feed(void *context, struct slice bytes, char *out) {
    return !bytes.len || gcm.update(context, (uint8_t *)out, &(size_t){0}, bytes.len,
                                    (const uint8_t *)bytes.ptr, bytes.len);
}

static void *begin(bool sealing, const uint8_t *key, const uint8_t *nonce, struct slice bound_to) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct kept_cipher *kept = &kept_ciphers[sealing];
    bool new_key = !kept->context || memcmp(kept->key, key, KEY_LEN) != 0;
    if (new_key) memcpy(kept->key, key, KEY_LEN);
    if (!kept->context) {
        pthread_once(&once, set_up);
        pthread_setspecific(thread_exit, kept_ciphers);
        kept->context = gcm.new_context(gcm.provider);
    }
    bool ok = kept->context &&
              (sealing ? gcm.begin_sealing : gcm.begin_opening)(kept->context, new_key ? key : NULL, KEY_LEN,
                                                                nonce, CIPHER_NONCE_LEN, NULL) &&
              feed(kept->context, bound_to, NULL);
    ASSERT(ok);
    return kept->context;
}

static bool finish(void *context) { return gcm.finish(context, NULL, &(size_t){0}, 0); }

#define TAG_AT(bytes)                                                                           \
    ((OSSL_PARAM[]){OSSL_PARAM_octet_string(OSSL_CIPHER_PARAM_AEAD_TAG, bytes, CIPHER_TAG_LEN), \
                    OSSL_PARAM_END})

void cipher_seal(const uint8_t key[KEY_LEN], const uint8_t nonce[CIPHER_NONCE_LEN], struct slice bound_to,
                 struct slice plain, char *out) {
    void *context = begin(true, key, nonce, bound_to);
    bool ok = feed(context, plain, out) && finish(context) && gcm.get(context, TAG_AT(out + plain.len));
    ASSERT(ok);
}

bool cipher_open(const uint8_t key[KEY_LEN], const uint8_t nonce[CIPHER_NONCE_LEN], struct slice bound_to,
                 struct slice sealed, char *out) {
    if (sealed.len < CIPHER_TAG_LEN) return false;
    void *context = begin(false, key, nonce, bound_to);
    sealed.len -= CIPHER_TAG_LEN;
    return gcm.set(context, TAG_AT((char *)sealed.ptr + sealed.len)) && feed(context, sealed, out) &&
           finish(context);
}

void box_seal(const uint8_t key[KEY_LEN], struct slice bound_to, struct slice plain, char *out) {
    random_bytes(out, CIPHER_NONCE_LEN);
    cipher_seal(key, (uint8_t *)out, bound_to, plain, out + CIPHER_NONCE_LEN);
}

bool box_open(const uint8_t key[KEY_LEN], struct slice bound_to, struct slice box, char *out) {
    struct slice nonce;
    return slice_split(&box, CIPHER_NONCE_LEN, &nonce) &&
           cipher_open(key, (const uint8_t *)nonce.ptr, bound_to, box, out);
}
