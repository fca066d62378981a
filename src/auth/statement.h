/* A parsed policy. Private to policy_parse.c, policy_evaluate.c, condition.c and template.c. */
#pragma once

#include "auth/policy.h"

enum { MATCHED_BYTES_MAX = 4 * KIB, KEY_VALUES_MAX = 128 };

/* template.c: text of a policy, which may hold wildcards and ${variables}. */

struct arn_parts {
    struct slice partition, service, region, account, resource; /* all absent unless it is an ARN */
};

struct template {
    struct slice text;
    bool has_variables;
    struct arn_parts arn; /* if it has none */
    size_t plain_len;     /* of an action: what comes before its first wildcard */
};

struct evaluation {
    struct policy_question *question;
    struct arn_parts resource;
    bool too_large;
};

/* In a pattern, a last part of "*" stands for those that are left out. */
struct arn_parts arn_split(struct slice text);
/* False for a malformed variable. */
MUST_USE bool template_read(struct slice text, bool variables_allowed, struct template *out);
/* Absent if a variable has no value. As a pattern, what variables stand for is escaped. */
struct slice template_expand(const struct template *t, struct evaluation *e, bool as_pattern);
/* Such an ARN's account always counts, or it would be confused with a user's policy of the same name. */
bool names_built_in_policy(const struct arn_parts *one, const struct arn_parts *other);
/* The server has one account and region, so an ARN's own count only with `whole`. */
bool template_matches_arn(const struct template *t, struct evaluation *e, struct slice text,
                          const struct arn_parts *arn, bool whole);
/* The question's key; NULL if it is absent, empty or too large. */
const struct value *evaluation_key(struct evaluation *e, struct slice name);

/* condition.c */

struct condition;

/* Reads a statement's Condition into a list, which may be empty. */
MUST_USE bool conditions_read(struct arena *a, const struct value *block, bool variables_allowed,
                              const struct condition **first, struct error *error);
bool conditions_hold(const struct condition *first, struct evaluation *e, bool of_deny);

/* policy_parse.c */

/* A Not form is `negated`. An element that the statement lacks has no items. */
struct templates {
    struct template *items;
    size_t count;
    bool negated;
};

struct statement {
    bool deny;
    struct templates actions, resources, principals;
    const struct condition *conditions;
};

struct policy {
    enum policy_kind kind;
    struct statement *statements;
    size_t count;
};

/* Visits each item of a list, or a value that is not a list. */
#define ONE_OR_EACH(item, given)                                                                  \
    for (const struct value *item = (given)->type == VALUE_LIST ? (given)->first : (given); item; \
         item = item == (given) ? NULL : item->next)

#define malformed(error, ...) refuse(error, &ERROR_MALFORMED, __VA_ARGS__)
/* Users' text, as a message quotes it. */
#define QUOTED(text) SLICE_ARG(slice_head(text, 200))
