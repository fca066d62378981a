#include "monitor/bill.h"

#include <math.h>

enum { BATCH_MESSAGES = 10, BATCH_BYTES = MIB };

const struct prices PRICES = {
    .as_of = "2027-01",
    .region = "us-east-1",
    .free_requests = 1e6,
    .tiers = {{100e9, {0.40, 0.50}}, {200e9, {0.30, 0.40}}, {INFINITY, {0.24, 0.35}}},
};

double billed_requests(size_t payload_bytes) {
    size_t chunks = (payload_bytes + BILLED_CHUNK_BYTES - 1) / BILLED_CHUNK_BYTES;
    return (double)MAX(chunks, 1);
}

double billed_if_batched(size_t messages, size_t payload_bytes) {
    size_t each = MAX(payload_bytes / messages, 1), fit = MAX(MIN(BATCH_BYTES / each, BATCH_MESSAGES), 1);
    return MIN(billed_requests(fit * each) * (double)messages / (double)fit, billed_requests(payload_bytes));
}

double empty_with_long_polls(double empty_receives, double waited_s, double window_s) {
    return MIN(empty_receives, MAX(waited_s, window_s) / LONGEST_POLL_S);
}

struct usage_count bill_before_credit(struct usage_count month) {
    struct usage_count dollars = {0};
    for (size_t i = 0; i < COUNT_OF(PRICES.tiers); i++) {
        double from = i ? PRICES.tiers[i - 1].up_to : 0, up_to = PRICES.tiers[i].up_to;
        dollars.standard +=
            MAX(MIN(month.standard, up_to) - from, 0) * PRICES.tiers[i].per_million.standard / 1e6;
        dollars.fifo += MAX(MIN(month.fifo, up_to) - from, 0) * PRICES.tiers[i].per_million.fifo / 1e6;
    }
    return dollars;
}

/* The free requests are shared between the two kinds by their numbers. */
double bill_total(struct usage_count month) {
    double requests = month.standard + month.fifo;
    if (requests <= PRICES.free_requests) return 0;
    double free_share = PRICES.free_requests / requests;
    struct usage_count all = bill_before_credit(month),
                       credit = bill_before_credit(
                           (struct usage_count){month.standard * free_share, month.fifo * free_share});
    return all.standard + all.fifo - credit.standard - credit.fifo;
}
