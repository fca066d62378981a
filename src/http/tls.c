/* Certificates, keys and the choice of ciphers. */
#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "base/log.h"
#include "http/tls_settings.h"

#define fail(error, ...) refuse(error, &ERROR_INTERNAL, __VA_ARGS__)

const char *tls_take_reason(void) {
    unsigned long code = ERR_peek_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerrordesc_np(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    ERR_clear_error();
    return reason ? reason : "unknown cause";
}

/* Only ciphers with forward secrecy and authentication, the cheapest first. A client that puts ChaCha20 first
 * has no AES instructions, and gets its wish. */
static SSL_CTX *context_new(const SSL_METHOD *method) {
    SSL_CTX *context = SSL_CTX_new(method);
    bool ok = context &&
              SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM+AES128:ECDHE+AESGCM:ECDHE+CHACHA20") &&
              SSL_CTX_set_ciphersuites(
                  context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    ASSERT(ok);
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_options(context,
                        SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    /* Clients resume by ticket, which costs the server no memory. */
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 1);
    return context;
}

static struct tls *tls_new(void) {
    struct tls *tls = NEW(struct tls);
    tls->in_memory = tls_in_memory_method_new();
    pthread_mutex_init(&tls->lock, NULL);
    return tls;
}

void tls_free(struct tls *tls) {
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->in_memory);
    pthread_mutex_destroy(&tls->lock);
    free(tls);
}

/* Left alone, OpenSSL would ask on the terminal. */
static int note_passphrase_wanted(UNUSED char *out, UNUSED int size, UNUSED int writing, void *wanted) {
    if (wanted) *(bool *)wanted = true;
    return -1;
}

static bool check_readable(const char *what, const char *path, struct error *error) {
    return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 ||
           fail(error, "Cannot read the TLS %s %s: %s.", what, path, strerrordesc_np(errno));
}

static bool load_certificate(SSL_CTX *context, const char *path, struct error *error) {
    SSL_CTX_set_default_passwd_cb(context, note_passphrase_wanted);
    return check_readable("certificate", path, error) &&
           (SSL_CTX_use_certificate_chain_file(context, path) == 1 ||
            fail(error, "%s holds no usable certificate in PEM form: %s.", path, tls_take_reason()));
}

static bool load_key(SSL_CTX *context, const struct tls *tls, struct error *error) {
    const char *path = tls->key_path;
    if (!check_readable("key", path, error)) return false;
    bool encrypted = false;
    BIO *file = BIO_new_file(path, "r");
    EVP_PKEY *key = file ? PEM_read_bio_PrivateKey(file, NULL, note_passphrase_wanted, &encrypted) : NULL;
    BIO_free(file);
    if (encrypted)
        return fail(error, "The TLS key %s has a passphrase. Write it without one: openssl pkey -in KEY",
                    path);
    if (!key) return fail(error, "%s holds no private key in PEM form.", path);
    bool fits = X509_check_private_key(SSL_CTX_get0_certificate(context), key) == 1 &&
                SSL_CTX_use_PrivateKey(context, key) == 1;
    EVP_PKEY_free(key);
    return fits || fail(error, "The TLS key %s does not belong to the first certificate in %s.", path,
                        tls->certificate_path);
}

static const X509 *certificate_of(const struct tls *tls) { return SSL_CTX_get0_certificate(tls->context); }

/* No reason to refuse it, since this machine's clock may be the one that is wrong. */
static void warn_if_out_of_date(const struct tls *tls) {
    const char *fault = X509_cmp_current_time(X509_get0_notAfter(certificate_of(tls))) < 0 ? "has expired"
                        : X509_cmp_current_time(X509_get0_notBefore(certificate_of(tls))) > 0
                            ? "is not valid yet"
                            : NULL;
    if (fault)
        log_warning("The TLS certificate %s %s, so clients will refuse it.", tls->certificate_path, fault);
}

bool tls_reload(struct tls *tls, struct error *error) {
    SSL_CTX *context = context_new(TLS_server_method()), *unwanted = context;
    bool ok = load_certificate(context, tls->certificate_path, error) && load_key(context, tls, error);
    if (ok) {
        pthread_mutex_lock(&tls->lock);
        unwanted = tls->context;
        tls->context = context;
        pthread_mutex_unlock(&tls->lock);
        warn_if_out_of_date(tls);
    }
    SSL_CTX_free(unwanted);
    ERR_clear_error();
    return ok;
}

struct tls *tls_for_server(const char *certificate_path, const char *key_path, struct error *error) {
    struct tls *tls = tls_new();
    tls->certificate_path = certificate_path;
    tls->key_path = key_path;
    if (tls_reload(tls, error)) return tls;
    tls_free(tls);
    return NULL;
}

struct tls *tls_for_client(const char *bundle_path, struct error *error) {
    struct tls *tls = tls_new();
    tls->context = context_new(TLS_client_method());
    SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls->context), X509_V_FLAG_PARTIAL_CHAIN);
    if (bundle_path ? SSL_CTX_load_verify_file(tls->context, bundle_path)
                    : SSL_CTX_set_default_verify_paths(tls->context))
        return tls;
    error_set(error, &ERROR_INTERNAL, "Cannot read certificates from %s: %s.",
              bundle_path ? bundle_path : "the system", tls_take_reason());
    tls_free(tls);
    return NULL;
}

bool tls_is_valid_for(const struct tls *tls, const char *host) {
    X509 *certificate = SSL_CTX_get0_certificate(tls->context);
    return X509_check_ip_asc(certificate, host, 0) == 1 ||
           X509_check_host(certificate, host, 0, 0, NULL) == 1;
}

const char *tls_first_name(struct arena *a, const struct tls *tls) {
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate_of(tls), NID_subject_alt_name, NULL, NULL);
    const char *found = NULL;
    for (int i = 0; !found && i < sk_GENERAL_NAME_num(names); i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
        if (name->type != GEN_DNS) continue;
        struct slice text =
            slice_at(ASN1_STRING_get0_data(name->d.dNSName), (size_t)ASN1_STRING_length(name->d.dNSName));
        if (!slice_contains(text, S("*"))) found = arena_copy(a, text).ptr;
    }
    GENERAL_NAMES_free(names);
    return found;
}

bool tls_chain_has_root(const struct tls *tls) {
    STACK_OF(X509) *chain = NULL;
    SSL_CTX_get0_chain_certs(tls->context, &chain);
    int count = sk_X509_num(chain);
    return X509_self_signed(
               count > 0 ? sk_X509_value(chain, count - 1) : SSL_CTX_get0_certificate(tls->context), 0) == 1;
}
