/* CBOR to and from values, as Smithy's RPC v2 uses it. */
#pragma once

#include "base/error.h"
#include "base/value.h"

/* NULL with ERROR_MALFORMED for bad syntax, bad UTF-8, a number that is not finite, or one of JSON's limits.
 * Tags are dropped, so a time reads as its seconds. The result borrows from `bytes`. */
struct value *cbor_parse(struct arena *a, struct slice bytes, struct error *error);
/* Members that are null are left out. */
void cbor_write(struct buffer *out, const struct value *v);
