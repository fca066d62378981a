/* A call and its result on their way between nodes. Both are encrypted under a key that comes from the
 * cluster's and from the request's voucher, so a result opens only for its own call. */
#pragma once

#include "base/call.h"
#include "base/crypto.h"

struct seal {
    const struct hmac_key *cluster_key;
    struct slice voucher;
};

struct slice call_seal(struct seal seal, struct arena *a, const struct call *call);
/* Fills in what a caller sets, but for the arena, executor, budget and `done`. */
MUST_USE bool call_open(struct seal seal, struct slice sealed, struct call *call, struct error *error);

/* The kinds of error that results have brought, so that each has one lasting address. Safe on any thread. */
struct known_errors {
    struct known_error *_Atomic first;
};

void known_errors_free(struct known_errors *known);

void result_seal(struct seal seal, const struct call *call, struct buffer *out);
/* Sets the call's output or its error. */
MUST_USE bool result_open(struct seal seal, struct slice sealed, struct known_errors *known,
                          struct call *call);
