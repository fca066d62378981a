/* What tls.c, which loads settings, shares with tls_session.c. */
#pragma once

#include <openssl/ssl.h>
#include <pthread.h>

#include "http/tls.h"

struct tls {
    const char *certificate_path, *key_path;
    BIO_METHOD *in_memory;
    pthread_mutex_t lock; /* for replacing the context; a session keeps its own alive */
    SSL_CTX *context;
};

BIO_METHOD *tls_in_memory_method_new(void);
/* Why OpenSSL last failed on this thread. Clears its errors. */
const char *tls_take_reason(void);
