/* AWS Signature Version 4: what signing and verifying share, and the signing of an outgoing request. */
#pragma once

#include "base/crypto.h"
#include "http/server.h"

#define SIGV4_ALGORITHM "AWS4-HMAC-SHA256"
#define SIGV4_SCOPE_END "aws4_request"

enum { SIGV4_DATE_LEN = 8, SIGV4_TIME_LEN = 16, SIGV4_HEX_LEN = 2 * SHA256_LEN };

struct sigv4_request {
    struct slice method;
    struct slice path, query; /* as sent, percent-encoded; the query has no "?" */
    const struct http_header *headers;
    size_t header_count;
    struct slice body;
};

/* What a signature covers beyond the request's own bytes. */
struct sigv4_terms {
    struct slice time;           /* 20260102T030405Z */
    struct slice scope;          /* 20260102/us-east-1/sqs/aws4_request */
    struct slice signed_headers; /* host;x-amz-date */
    struct slice payload_hash;
    bool query_as_written; /* some signers sort the query's pairs but do not encode them afresh */
};

/* The first header of that lower-case name; absent only if there is none. */
struct slice sigv4_header(const struct sigv4_request *request, struct slice name);
/* 20260102T030405Z, with a NUL. */
void sigv4_time_write(char out[SIGV4_TIME_LEN + 1], int64_t wall_ms);
/* Without dot segments or repeated slashes. A signature covers only this much of a path. */
struct slice sigv4_normal_path(struct arena *a, struct slice path);
void sigv4_payload_hash(struct slice body, char hex[SIGV4_HEX_LEN]);
void sigv4_derive_key(struct hmac_key *key, struct slice secret, struct slice scope);
/* `scratch` is overwritten; keeping it between calls saves allocating. */
void sigv4_compute(const struct hmac_key *key, const struct sigv4_request *request,
                   const struct sigv4_terms *terms, struct buffer *scratch, char hex[SIGV4_HEX_LEN]);

/* Set the first four, which are borrowed, and zero the rest. For one thread. */
struct sigv4_signer {
    struct slice key_id, secret, region, service;

    int64_t second; /* that `time` shows */
    char time[SIGV4_TIME_LEN + 1];
    struct hmac_key key;
    struct buffer scope, scratch;
};

enum { SIGV4_SIGNER_HEADERS_MAX = 15 };

/* Appends the X-Amz-Date and Authorization lines, each with its CRLF. Signs all of the request's headers,
 * which have distinct lower-case names and include host. */
void sigv4_sign(struct sigv4_signer *signer, const struct sigv4_request *request, int64_t wall_ms,
                struct buffer *out);
void sigv4_signer_free(struct sigv4_signer *signer);
