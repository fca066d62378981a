/* TLS 1.2 and later, as a filter between the bytes on a socket and those of HTTP. It touches no socket. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { TLS_RECORD_BYTES = 16 * KIB, TLS_HANDSHAKE_BYTE = 0x16 /* the first that a client sends */ };

/* One side's settings. Any thread may use them. */
struct tls;

/* From PEM files, whose paths are borrowed. NULL on failure. */
struct tls *tls_for_server(const char *certificate_path, const char *key_path, struct error *error);
/* Trusts the certificates in that file, or with NULL the system's. NULL on failure. */
struct tls *tls_for_client(const char *bundle_path, struct error *error);
void tls_free(struct tls *tls);

/* For the thread that made a server's settings. */

/* Reads the files again, for later sessions. After a failure the pair in use stays. */
MUST_USE bool tls_reload(struct tls *tls, struct error *error);
bool tls_is_valid_for(const struct tls *tls, const char *host);
/* The certificate's first host name that is no wildcard; NULL if it has none. */
const char *tls_first_name(struct arena *a, const struct tls *tls);
/* Whether the certificate's file ends in a root, so that a client can use it as its bundle. */
bool tls_chain_has_root(const struct tls *tls);

/* One connection. These add what must be sent to `output`, even when they fail. */
struct tls_session;

struct tls_session *tls_accept(struct tls *tls);
struct tls_session *tls_connect(struct tls *tls, const char *host, struct buffer *output);
void tls_session_free(struct tls_session *s); /* takes NULL too */
bool tls_is_established(const struct tls_session *s);

enum tls_status { TLS_OPEN, TLS_ENDED, TLS_FAILED };

/* Takes all of `input`. `room` must be longer than it by TLS_RECORD_BYTES; *plain is the part filled. */
enum tls_status tls_decrypt(struct tls_session *s, struct slice input, char *room, struct slice *plain,
                            struct buffer *output);
MUST_USE bool tls_encrypt(struct tls_session *s, struct slice plain, struct buffer *output);
/* Tells the peer that nothing follows, once. */
void tls_end(struct tls_session *s, struct buffer *output);
const char *tls_failure(const struct tls_session *s); /* after TLS_FAILED */
