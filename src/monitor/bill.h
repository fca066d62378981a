/* What Amazon would charge for SQS traffic. */
#pragma once

#include "base/core.h"

enum { BILLED_CHUNK_BYTES = 64 * KIB, LONGEST_POLL_S = 20, MONTH_S = 730 * 3600 };

/* Requests at each of the two rates. */
struct usage_count {
    double standard, fifo;
};

extern const struct prices {
    const char *as_of, *region;
    double free_requests;
    struct {
        double up_to;                   /* requests a month, of one kind */
        struct usage_count per_million; /* US dollars */
    } tiers[3];
} PRICES;

/* The requests that one call counts as. */
double billed_requests(size_t payload_bytes);
/* What the call's messages would count as in full batches. */
double billed_if_batched(size_t messages, size_t payload_bytes);
/* The empty receives that would remain with 20-second polls: one consumer's at least. */
double empty_with_long_polls(double empty_receives, double waited_s, double window_s);

/* Dollars for a month's requests, by tier, with nothing free. */
struct usage_count bill_before_credit(struct usage_count month);
/* The whole bill, less the free requests. */
double bill_total(struct usage_count month);
