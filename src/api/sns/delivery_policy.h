/* The DeliveryPolicy of a topic or a subscription: how HTTP deliveries are retried, paced and labelled. */
#pragma once

#include "base/error.h"
#include "base/value.h"

enum backoff { BACKOFF_LINEAR, BACKOFF_ARITHMETIC, BACKOFF_GEOMETRIC, BACKOFF_EXPONENTIAL, BACKOFFS };

struct retry_policy {
    int min_delay_s, max_delay_s, retries, max_delay_retries, no_delay_retries, min_delay_retries;
    enum backoff backoff;
};

/* What is not set is NULL, 0 or absent. */
struct delivery_policy {
    const struct retry_policy *retry;
    int receives_per_second;
    struct slice content_type;
    bool forbids_overrides; /* a topic's */
};

/* The two name their parts differently. */
enum policy_owner { OF_TOPIC, OF_SUBSCRIPTION };

/* Empty text sets nothing. A failure names the fault, with no heading. */
MUST_USE bool delivery_policy_read(struct arena *a, struct slice text, enum policy_owner owner,
                                   struct delivery_policy *policy, struct error *error);
struct slice delivery_policy_write(struct arena *a, const struct delivery_policy *policy,
                                   enum policy_owner owner);

/* What applies, with the defaults filled in. `subscription` may be NULL. */
struct delivery_policy delivery_policy_effective(const struct delivery_policy *topic,
                                                 const struct delivery_policy *subscription);

enum { NO_MORE_RETRIES = -1 };
/* The seconds to wait after that attempt, counted from 1, has failed. */
int retry_delay_s(const struct retry_policy *retry, uint32_t attempt);
