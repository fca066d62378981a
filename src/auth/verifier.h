/* Checks a request's signature against a secret. Whose secret a key id has is the caller's to know. */
#pragma once

#include "auth/claim.h"

extern const struct error_kind ERROR_SIGNATURE_MISMATCH;

enum { SIGNATURE_SKEW_MINUTES = 15, SIGNED_HEADERS_MAX = 64 };

struct signing_key {
    struct buffer scope, secret;
    struct hmac_key key;
};

/* What one thread keeps between requests. All zeroes is a new one. */
struct verifier {
    struct signing_key keys[16];
    size_t next_to_replace;
    int64_t second; /* that the three times are for */
    char earliest[SIGV4_TIME_LEN + 1], now[SIGV4_TIME_LEN + 1], latest[SIGV4_TIME_LEN + 1];
    struct buffer scratch;
};

void verifier_free(struct verifier *v);
/* Any region and service will do. How long it takes tells nothing of the right signature. */
MUST_USE bool verifier_check(struct verifier *v, const struct sigv4_request *request,
                             const struct claim *claim, struct slice secret, int64_t wall_ms,
                             struct error *error);

/* The refusals that come before there is a secret to check. They return false. */
bool refuse_unsigned(struct error *error, struct slice endpoint);
bool refuse_unknown_key(struct error *error);
