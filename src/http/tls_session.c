/* OpenSSL reads straight from the caller's bytes and writes to the caller's buffer, so a session at rest
 * holds no buffer of its own. */
#include <openssl/err.h>

#include "http/tls_settings.h"

struct tls_session {
    SSL *ssl;
    const char *failure;
    /* Only during a call. */
    struct slice input;
    struct buffer *output;
};

static int read_input(BIO *bio, char *to, size_t room, size_t *len) {
    struct tls_session *s = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *len = MIN(room, s->input.len);
    if (*len == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(to, s->input.ptr, *len);
    s->input = slice_skip(s->input, *len);
    return 1;
}

static int write_output(BIO *bio, const char *from, size_t len, size_t *written) {
    buffer_add(((struct tls_session *)BIO_get_data(bio))->output, slice_at(from, len));
    *written = len;
    return 1;
}

static long control(UNUSED BIO *bio, int command, UNUSED long number, UNUSED void *pointer) {
    return command == BIO_CTRL_FLUSH;
}

BIO_METHOD *tls_in_memory_method_new(void) {
    BIO_METHOD *method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "sluice");
    ASSERT(method);
    BIO_meth_set_read_ex(method, read_input);
    BIO_meth_set_write_ex(method, write_output);
    BIO_meth_set_ctrl(method, control);
    return method;
}

static struct tls_session *session_new(struct tls *tls) {
    struct tls_session *s = NEW(struct tls_session);
    BIO *bio = BIO_new(tls->in_memory);
    pthread_mutex_lock(&tls->lock);
    s->ssl = SSL_new(tls->context);
    pthread_mutex_unlock(&tls->lock);
    ASSERT(s->ssl && bio);
    BIO_set_data(bio, s);
    SSL_set_bio(s->ssl, bio, bio);
    return s;
}

struct tls_session *tls_accept(struct tls *tls) {
    struct tls_session *s = session_new(tls);
    SSL_set_accept_state(s->ssl);
    return s;
}

struct tls_session *tls_connect(struct tls *tls, const char *host, struct buffer *output) {
    struct tls_session *s = session_new(tls);
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(s->ssl), host)) {
        bool named = SSL_set1_host(s->ssl, host);
        ASSERT(named);
        SSL_set_tlsext_host_name(s->ssl, host);
    }
    s->output = output;
    SSL_connect(s->ssl);
    return s;
}

void tls_session_free(struct tls_session *s) {
    if (s) SSL_free(s->ssl);
    free(s);
}

bool tls_is_established(const struct tls_session *s) { return !s->failure && SSL_is_init_finished(s->ssl); }
const char *tls_failure(const struct tls_session *s) { return s->failure; }

/* Not by SSL_get_error, which would need the thread's errors cleared before each call, and that is slow. */
static enum tls_status status_after_short_read(struct tls_session *s) {
    if (SSL_want_read(s->ssl) && s->input.len == 0) return TLS_OPEN;
    if (SSL_get_shutdown(s->ssl) & SSL_RECEIVED_SHUTDOWN && !SSL_in_init(s->ssl)) return TLS_ENDED;
    long verdict = SSL_get_verify_result(s->ssl);
    s->failure = tls_take_reason();
    if (verdict != X509_V_OK) s->failure = X509_verify_cert_error_string(verdict);
    return TLS_FAILED;
}

enum tls_status tls_decrypt(struct tls_session *s, struct slice input, char *room, struct slice *plain,
                            struct buffer *output) {
    size_t capacity = input.len + TLS_RECORD_BYTES;
    s->input = input;
    s->output = output;
    *plain = slice_at(room, 0);
    if (s->failure) return TLS_FAILED;
    /* With room for a whole record each time, OpenSSL keeps none of one back. */
    for (size_t len; s->input.len; plain->len += len)
        if (!SSL_read_ex(s->ssl, room + plain->len, capacity - plain->len, &len))
            return status_after_short_read(s);
    return TLS_OPEN;
}

bool tls_encrypt(struct tls_session *s, struct slice plain, struct buffer *output) {
    s->output = output;
    if (!s->failure && plain.len && !SSL_write_ex(s->ssl, plain.ptr, plain.len, &(size_t){0}))
        s->failure = tls_take_reason();
    return !s->failure;
}

void tls_end(struct tls_session *s, struct buffer *output) {
    s->output = output;
    if (tls_is_established(s) && !(SSL_get_shutdown(s->ssl) & SSL_SENT_SHUTDOWN)) SSL_shutdown(s->ssl);
}
