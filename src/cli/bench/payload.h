/* What the messages hold. A body is a stamp in hex, which no protocol escapes, then a tail that never
 * changes. So a protocol encodes the tail once, and checks a received body with one comparison. */
#pragma once

#include "cli/bench/plan.h"

enum { STAMP_LEN = 16 };

#define ATTRIBUTE_NAME "attribute-" /* and its number */
#define ATTRIBUTE_VALUE "4bf92f3577b34da6a3ce929d0e0e4736"

struct payload {
    size_t stamp_len; /* less than STAMP_LEN only in a shorter body */
    struct slice tail;
};

struct payload payload_make(struct arena *a, const struct plan *plan);
void payload_add_stamp(const struct payload *payload, struct buffer *out, int64_t stamp);
/* False unless the text starts with a stamp. */
MUST_USE bool payload_read_stamp(const struct payload *payload, struct slice text, int64_t *stamp);
/* False unless it is a body that we could have sent. */
MUST_USE bool payload_check(const struct payload *payload, struct slice body, int64_t *stamp,
                            struct error *error);
