/* Receipt handles: authenticated, and holding all that is needed to check them, so there is no table of them.
 */
#pragma once

#include "broker/broker.h"

#include "base/arena.h"

struct receipt {
    uint64_t queue_id, sequence;
    uint32_t receive_count;
    int64_t received_ms;
};

struct slice receipt_encode(const struct broker *b, struct arena *a, const struct receipt *receipt);
/* Characters after a whole handle are ignored, as on Amazon. */
MUST_USE bool receipt_decode(const struct broker *b, struct slice handle, struct receipt *receipt);
