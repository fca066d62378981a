/* Who makes a call. Plain data that says who, never what they may do: rights are looked up at each call. */
#pragma once

#include "base/value.h"

enum identity_kind {
    IDENTITY_NOBODY,
    IDENTITY_ROOT, /* allowed all that a resource's policy does not deny */
    IDENTITY_USER,
    IDENTITY_SESSION, /* of a role */
    IDENTITY_SERVICE, /* a service principal, acting for one of its resources */
    IDENTITY_SERVER,  /* Sluice's own housekeeping and the config file; no policy applies */
};

/* What does not apply to its kind is absent. */
struct identity {
    enum identity_kind kind;
    struct slice id;     /* a message's SenderId: the account's number, a user's id, or ROLE_ID:SESSION */
    struct slice name;   /* of the user or role */
    struct slice key_id; /* the access key that vouched for it; the identity lapses with that key */
    /* "sns.amazonaws.com" and the topic's ARN: for a service, and for a session that a service holds. */
    struct slice service, source_arn;
    struct slice session_policies; /* a JSON list of policies and policy ARNs that narrow a session */
    int64_t issued_ms, expires_ms; /* of a session, since 1970; an expiry of 0 is none */
};

static inline struct identity identity_of_service(const char *service, struct slice source_arn) {
    return (struct identity){IDENTITY_SERVICE, slice_of(service), .service = slice_of(service),
                             .source_arn = source_arn};
}

/* For sending or keeping one. Each result borrows from the argument. */
struct value *identity_to_value(struct arena *a, const struct identity *identity);
struct identity identity_from_value(const struct value *value);
struct identity identity_copy(struct arena *a, const struct identity *identity);
