#include "auth/verifier.h"

#define CORAL "com.amazon.coral.service#"
#define KEY_HINT \
    " (Sluice: `sluice env` prints this server's key, and `sluice serve --no-auth` accepts any key.)"

const struct error_kind ERROR_SIGNATURE_MISMATCH = {"SignatureDoesNotMatch",
                                                    CORAL "InvalidSignatureException", 403};
static const struct error_kind ERROR_UNKNOWN_KEY = {"InvalidClientTokenId",
                                                    CORAL "UnrecognizedClientException", 403};
static const struct error_kind ERROR_UNSIGNED = {"MissingAuthenticationToken",
                                                 CORAL "MissingAuthenticationTokenException", 403};

/* Headers that decide what a request means, and so must be signed if they are there. */
static const char *const DECISIVE_HEADERS[] = {"host", "x-amz-target"};

bool refuse_unsigned(struct error *error, struct slice endpoint) {
    return refuse(error, &ERROR_UNSIGNED, "Access to the resource %.*s/ is denied." KEY_HINT,
                  SLICE_ARG(endpoint));
}

bool refuse_unknown_key(struct error *error) {
    return refuse(error, &ERROR_UNKNOWN_KEY,
                  "The security token included in the request is invalid." KEY_HINT);
}

void verifier_free(struct verifier *v) {
    for (size_t i = 0; i < COUNT_OF(v->keys); i++) {
        buffer_free(&v->keys[i].scope);
        buffer_free(&v->keys[i].secret);
    }
    buffer_free(&v->scratch);
    explicit_bzero(v, sizeof *v);
}

static bool check_signed_headers(const struct sigv4_request *request, struct slice names,
                                 struct error *error) {
    bool is_signed[COUNT_OF(DECISIVE_HEADERS)] = {0};
    size_t count = 0;
    for (struct slice name; slice_next(&names, ';', &name);) {
        if (++count > SIGNED_HEADERS_MAX)
            return refuse(error, &ERROR_INCOMPLETE_SIGNATURE, "At most %d headers may be signed.",
                          SIGNED_HEADERS_MAX);
        for (size_t i = 0; i < COUNT_OF(DECISIVE_HEADERS); i++)
            is_signed[i] |= slice_is(name, DECISIVE_HEADERS[i]);
    }
    for (size_t i = 0; i < COUNT_OF(DECISIVE_HEADERS); i++)
        if (!is_signed[i] && sigv4_header(request, slice_of(DECISIVE_HEADERS[i])).ptr)
            return refuse(error, &ERROR_INCOMPLETE_SIGNATURE, "'%s' must be one of the SignedHeaders.",
                          DECISIVE_HEADERS[i]);
    return true;
}

/* Times in this form sort as text, so the request's own needs no parsing. */
static bool check_time(struct verifier *v, struct slice time, int64_t wall_ms, struct error *error) {
    const int64_t skew_ms = SIGNATURE_SKEW_MINUTES * 60 * 1000;
    if (v->second != wall_ms / 1000 || !*v->now) {
        v->second = wall_ms / 1000;
        sigv4_time_write(v->earliest, wall_ms - skew_ms);
        sigv4_time_write(v->now, wall_ms);
        sigv4_time_write(v->latest, wall_ms + skew_ms);
    }
    if (slice_compare(time, slice_at(v->earliest, SIGV4_TIME_LEN)) < 0)
        return refuse(error, &ERROR_SIGNATURE_MISMATCH,
                      "Signature expired: %.*s is now earlier than %s (%s - %d min.)", SLICE_ARG(time),
                      v->earliest, v->now, SIGNATURE_SKEW_MINUTES);
    if (slice_compare(time, slice_at(v->latest, SIGV4_TIME_LEN)) > 0)
        return refuse(error, &ERROR_SIGNATURE_MISMATCH,
                      "Signature not yet current: %.*s is still later than %s (%s + %d min.)",
                      SLICE_ARG(time), v->latest, v->now, SIGNATURE_SKEW_MINUTES);
    return true;
}

static bool check_scope(const struct claim *claim, struct error *error) {
    if (!slice_equal(claim->date, slice_head(claim->time, SIGV4_DATE_LEN)))
        return refuse(error, &ERROR_SIGNATURE_MISMATCH,
                      "The date in the Credential's scope is not that of %.*s.", SLICE_ARG(claim->time));
    return claim->region.len || refuse(error, &ERROR_SIGNATURE_MISMATCH,
                                       "Credential should be scoped to a valid region, not ''. ");
}

/* The body is what a request means, so UNSIGNED-PAYLOAD is refused like any other wrong digest. */
static bool check_declared_hash(const struct sigv4_request *request, struct slice payload_hash,
                                struct error *error) {
    struct slice declared = sigv4_header(request, S("x-amz-content-sha256"));
    return !declared.ptr || slice_equal(declared, payload_hash) ||
           refuse(error, &ERROR_SIGNATURE_MISMATCH,
                  "The body must be signed, and x-amz-content-sha256 must be its SHA-256, which is %.*s.",
                  SLICE_ARG(payload_hash));
}

static const struct hmac_key *find_key(const struct verifier *v, struct slice secret, struct slice scope) {
    for (const struct signing_key *kept = v->keys; kept < v->keys + COUNT_OF(v->keys); kept++)
        if (slice_equal(buffer_slice(&kept->scope), scope) &&
            secret_equal(buffer_slice(&kept->secret), secret))
            return &kept->key;
    return NULL;
}

static void keep_key(struct verifier *v, struct slice secret, struct slice scope,
                     const struct hmac_key *key) {
    struct signing_key *kept = &v->keys[v->next_to_replace++ % COUNT_OF(v->keys)];
    kept->scope.len = kept->secret.len = 0;
    buffer_add(&kept->scope, scope);
    buffer_add(&kept->secret, secret);
    kept->key = *key;
}

static bool matches(struct verifier *v, const struct hmac_key *key, const struct sigv4_request *request,
                    const struct sigv4_terms *terms, struct slice signature) {
    char expected[SIGV4_HEX_LEN];
    sigv4_compute(key, request, terms, &v->scratch, expected);
    return secret_equal(slice_at(expected, sizeof expected), signature);
}

bool verifier_check(struct verifier *v, const struct sigv4_request *request, const struct claim *claim,
                    struct slice secret, int64_t wall_ms, struct error *error) {
    if (!check_signed_headers(request, claim->signed_headers, error) ||
        !check_time(v, claim->time, wall_ms, error) || !check_scope(claim, error))
        return false;

    char payload_hash[SIGV4_HEX_LEN];
    sigv4_payload_hash(request->body, payload_hash);
    struct sigv4_terms terms = {claim->time, claim->scope, claim->signed_headers,
                                slice_at(payload_hash, sizeof payload_hash)};
    if (!check_declared_hash(request, terms.payload_hash, error)) return false;

    struct hmac_key derived;
    const struct hmac_key *key = find_key(v, secret, claim->scope);
    if (!key) {
        sigv4_derive_key(&derived, secret, claim->scope);
        key = &derived;
    }
    bool right = matches(v, key, request, &terms, claim->signature);
    if (!right && request->query.len) {
        terms.query_as_written = true;
        right = matches(v, key, request, &terms, claim->signature);
    }
    /* Only now, so that strangers cannot push the keys of real clients out. */
    if (right && key == &derived) keep_key(v, secret, claim->scope, key);
    return right ||
           refuse(error, &ERROR_SIGNATURE_MISMATCH,
                  "The request signature we calculated does not match the signature you provided. Check your "
                  "AWS Secret Access Key and signing method." KEY_HINT);
}
