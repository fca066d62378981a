/* Sessions and sign-in links are tickets: an identity, encrypted under a key that every node of a cluster
 * has. Issuing one stores nothing. Spending one, by following the link or signing out, is noted in the
 * catalog. */
#pragma once

#include "api/action.h"

enum { LINK_LIFE_MS = 15 * 60 * 1000, SESSION_LIFE_MS = 12 * 3600 * 1000 };

extern const struct error_kind ERROR_SIGNED_OUT;

struct ticket {
    struct identity identity;
    struct slice id;
    struct slice owner; /* the account, user or role, under whose id it is noted once spent */
    int64_t issued_ms;
};

/* Where tickets are made and read. The executor is the calling thread's, and may be NULL for root alone. */
struct ticket_office {
    struct api *api;
    struct arena *arena;
    struct executor *executor;
};

/* Safe in a URL and a header. Only the same `bound_to` opens it. */
struct slice ticket_issue(struct ticket_office office, const struct identity *identity,
                          struct slice bound_to);
/* False if it is forged, too old or spent, or its access key has since been changed, disabled or deleted. */
MUST_USE bool ticket_open(struct ticket_office office, struct slice text, struct slice bound_to,
                          int64_t life_ms, struct ticket *ticket);
/* Under catalog_lock. Fails with ERROR_SIGNED_OUT if it was spent already. */
MUST_USE bool ticket_spend(struct broker *b, struct arena *a, const struct ticket *ticket,
                           struct error *error);

/* Fails for a function's or worker's credentials, which a session would outlive. */
MUST_USE bool check_may_sign_in(const struct identity *identity, struct error *error);

#define LINK_BINDING S("sign-in link")
