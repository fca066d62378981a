/* What a request says about its own signature, in its Authorization header or, presigned, in its query. */
#pragma once

#include "auth/sigv4.h"

extern const struct error_kind ERROR_INCOMPLETE_SIGNATURE;

/* Borrows from the request and the arena. None of it is true until it has been verified. */
struct claim {
    struct slice key_id; /* absent if the request is not signed */
    struct slice token;  /* of temporary credentials */
    struct slice scope, date, region, service;
    struct slice time; /* in the form 20260102T030405Z */
    struct slice signed_headers, signature;
};

/* False for a signature that is there but malformed. */
MUST_USE bool claim_read(struct arena *a, const struct sigv4_request *request, struct claim *claim,
                         struct error *error);
