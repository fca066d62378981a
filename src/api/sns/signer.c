#include "api/sns/signer.h"

#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/x509.h>
#include <pthread.h>

#include "api/sns/sns.h"
#include "base/encoding.h"

#define SIGNING_KEY_KIND "topic-signing-key"
#define SIGNING_KEY_NAME S("current")

enum { KEY_BITS = 2048, PATH_ID_BYTES = 16 };

struct signer {
    struct broker *broker;
    pthread_mutex_t making; /* so that publishes that come together wait for one key */
};

struct signer *signer_new(struct broker *b) {
    struct signer *signer = NEW(struct signer);
    signer->broker = b;
    pthread_mutex_init(&signer->making, NULL);
    return signer;
}

void signer_free(struct signer *signer) {
    pthread_mutex_destroy(&signer->making);
    free(signer);
}

static struct slice take_text(struct arena *a, BIO *bio) {
    char *text;
    size_t len = (size_t)BIO_get_mem_data(bio, &text);
    struct slice copy = arena_copy(a, slice_at(text, len));
    BIO_free(bio);
    return copy;
}

/* It only carries the key: subscribers trust it for where they fetch it. So it has no end. */
static X509 *make_certificate(EVP_PKEY *key) {
    X509 *certificate = X509_new();
    ASSERT(certificate);
    X509_NAME *name = X509_get_subject_name(certificate);
    bool made =
        X509_set_version(certificate, X509_VERSION_3) &&
        ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
        X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"Sluice topics", -1, -1, 0) &&
        X509_set_issuer_name(certificate, name) &&
        ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20000101000000Z") &&
        ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") &&
        X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256());
    ASSERT(made);
    return certificate;
}

static struct value *make_document(struct arena *a) {
    EVP_PKEY *key = EVP_RSA_gen(KEY_BITS);
    ASSERT(key);
    X509 *certificate = make_certificate(key);
    BIO *key_text = BIO_new(BIO_s_mem()), *certificate_text = BIO_new(BIO_s_mem());
    bool written = PEM_write_bio_PrivateKey(key_text, key, NULL, NULL, 0, NULL, NULL) &&
                   PEM_write_bio_X509(certificate_text, certificate);
    ASSERT(written);
    X509_free(certificate);
    EVP_PKEY_free(key);

    uint8_t id[PATH_ID_BYTES];
    random_bytes(id, sizeof id);
    struct value *document = value_new(a, VALUE_OBJECT);
    value_add_text(a, document, "Key", take_text(a, key_text));
    value_add_text(a, document, "Certificate", take_text(a, certificate_text));
    value_add_text(a, document, "Path",
                   arena_printf(a, CERTIFICATE_PATH_PREFIX "%.*s.pem", 2 * PATH_ID_BYTES,
                                hex_encode(a, slice_at(id, sizeof id)).ptr));
    return document;
}

static const struct document *stored_key(struct broker *b, struct arena *holder) {
    return catalog_get(b, holder, SIGNING_KEY_KIND, SIGNING_KEY_NAME);
}

/* A new key precedes in the journal all that it signs, so nothing signed is durable without it. */
static const struct document *ensure_key(struct signer *signer, struct arena *a, struct error *error) {
    struct broker *b = signer->broker;
    pthread_mutex_lock(&signer->making);
    const struct document *key = stored_key(b, a);
    if (!key) {
        const struct value *made = make_document(a);
        catalog_lock(b);
        if (catalog_put(b, SIGNING_KEY_KIND, SIGNING_KEY_NAME, made, error)) key = stored_key(b, a);
        catalog_unlock(b);
    }
    pthread_mutex_unlock(&signer->making);
    return key;
}

static void free_key(void *key) { EVP_PKEY_free(key); }

static const void *read_key(struct arena *a, const struct document *document) {
    struct slice text = value_text(document->value, "Key");
    BIO *bio = BIO_new_mem_buf(text.ptr, (int)text.len);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(bio, NULL, NULL, NULL);
    BIO_free(bio);
    ASSERT(key);
    arena_defer(a, free_key, key);
    return key;
}

static struct slice text_to_sign(struct arena *a, const struct notification *n) {
    const struct {
        const char *name;
        struct slice text;
    } fields[] = {
        {"Message", n->message},     {"MessageId", n->id},
        {"Subject", n->subject},     {"SubscribeURL", notification_subscribe_url(a, n)},
        {"Timestamp", n->timestamp}, {"Token", n->token},
        {"TopicArn", n->topic_arn},  {"Type", n->type},
    };
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!fields[i].text.ptr) continue;
        buffer_printf(&text, "%s\n", fields[i].name);
        buffer_add(&text, fields[i].text);
        buffer_add_char(&text, '\n');
    }
    return arena_take_buffer(a, &text);
}

bool signer_sign(struct signer *signer, struct arena *a, struct notification *n, struct error *error) {
    const struct document *key = ensure_key(signer, a, error);
    if (!key) return false;
    struct slice text = text_to_sign(a, n);
    uint8_t signature[KEY_BITS / 8];
    size_t len = sizeof signature;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool made =
        context &&
        EVP_DigestSignInit(context, NULL, slice_is(n->signature_version, "2") ? EVP_sha256() : EVP_sha1(),
                           NULL, (EVP_PKEY *)document_compiled(key, read_key)) == 1 &&
        EVP_DigestSign(context, signature, &len, (const uint8_t *)text.ptr, text.len) == 1;
    EVP_MD_CTX_free(context);
    if (!made)
        return refuse(error, &ERROR_INTERNAL,
                      "This system's OpenSSL would not make a signature of SignatureVersion %.*s.",
                      SLICE_ARG(n->signature_version));
    n->signature = base64_encode(a, slice_at(signature, len));
    n->certificate_url =
        arena_printf(a, "%.*s%s", SLICE_ARG(n->base_url), value_text(key->value, "Path").ptr);
    return true;
}

struct slice signer_certificate(struct broker *b, struct arena *holder, struct slice path) {
    const struct document *key = stored_key(b, holder);
    return key && slice_equal(path, value_text(key->value, "Path")) ? value_text(key->value, "Certificate")
                                                                    : NO_SLICE;
}
