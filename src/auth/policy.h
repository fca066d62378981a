/* Amazon's policy language: one parser and one evaluator, for identity, resource and trust policies. */
#pragma once

#include "base/error.h"
#include "base/value.h"

enum policy_kind {
    POLICY_IDENTITY, /* has resources and no principals */
    POLICY_RESOURCE, /* has both; a statement that lacks either can deny but not allow */
    POLICY_TRUST,    /* has principals and no resources */
};

enum { POLICY_TEXT_MAX = 128 * KIB };

struct policy;

/* Borrows nothing, and is safe to share between threads. NULL with ERROR_MALFORMED, naming the fault. */
const struct policy *policy_parse(struct arena *a, struct slice text, enum policy_kind kind,
                                  struct error *error);
/* For text that was checked when it was stored. Should it not parse, the result denies everything. */
const struct policy *policy_load(struct arena *a, struct slice text, enum policy_kind kind);
/* The policy as JSON, for editing, with its Statement as a list. NULL if it is not an object that has one. */
struct value *policy_tree(struct arena *a, struct slice text);

/* Who asks. A service has only `service`. */
struct policy_principal {
    struct slice account, arn;
    struct slice role_arn; /* of a session */
    struct slice service;
};

struct policy_question {
    struct arena *arena;
    const struct policy_principal *principal;
    struct slice action; /* in lower case: sqs:sendmessage */
    struct slice resource;
    /* A condition key's text, or its list of texts; NULL if it is absent. Names ignore letter case. */
    const struct value *(*key)(struct policy_question *, struct slice name);
};

/* Of several, the greatest holds. */
enum verdict {
    VERDICT_SILENT,
    VERDICT_ALLOWS_ACCOUNT, /* names only the principal's account, and so leaves it to identity policies */
    VERDICT_ALLOWS,
    VERDICT_DENIES,
};

/* A NULL policy is silent. A resource or key too large to match in reasonable time is denied. */
enum verdict policy_evaluate(const struct policy *policy, struct policy_question *question);

/* The form in which actions and IAM's names are compared. */
struct slice lower_case(struct arena *a, struct slice text);
