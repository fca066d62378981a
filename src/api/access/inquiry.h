/* One question of access, from gathering the policies that bear on it to the decision. */
#pragma once

#include "api/access/state.h"
#include "auth/policy.h"

struct policies {
    const struct policy **items;
    size_t count;
};

/* An identity, with the policies that it has now. */
struct rights {
    struct identity identity;
    struct policy_principal principal;
    const struct value *tags;
    struct policies granted;
    struct policies narrowing; /* a session's: if it has any, one of them must allow too */
    bool lapsed;               /* its user, role or key is gone, or its role no longer trusts its service */
    struct recent_verdict *recent; /* those of the thread that remembers these rights; may be NULL */
};

/* rights.c. The result lives in `a`, and borrows from the identity. */
struct rights *rights_load(const struct api_options *server, struct arena *a,
                           const struct identity *identity);
/* The same for a request's caller, from memory if it can. */
const struct rights *rights_of_caller(const struct request *r);
/* A role's trust policy, or another resource's own. NULL if it has none. */
const struct policy *policy_of_resource(const struct document *resource);
const struct policy *trust_of_role(const struct document *role);

struct inquiry {
    struct policy_question question; /* set its arena, action and resource */
    const struct api_options *server;
    const struct rights *rights;
    const struct document *resource;      /* for its tags; may be NULL */
    const struct policy *resource_policy; /* may be NULL */
    bool resource_must_allow;             /* as a role's trust policy must */
    const struct request *request;        /* NULL if there is none */
    const struct value *given_keys;       /* condition keys that go before all others; may be NULL */
    bool read_varying_key; /* one that the identity, the source address and the transport do not settle */
};

enum decision {
    ALLOWED,
    NO_IDENTITY_ALLOWS,
    NO_RESOURCE_ALLOWS,
    NO_SESSION_ALLOWS,
    IDENTITY_DENIES,
    RESOURCE_DENIES,
    SESSION_DENIES,
};

/* Sets resource_policy and resource_must_allow, from the action and the resource. */
void inquiry_find_resource_policy(struct inquiry *inquiry);
enum decision decide(struct inquiry *inquiry);
bool role_trusts(const struct api_options *server, struct arena *a, const struct document *role,
                 const struct identity *service);

/* verdicts.c */
struct recent_verdict *recent_verdicts_new(struct arena *a);
enum verdict verdict_of(struct policies policies, struct policy_question *question);
/* Of the policies granted to the identity, from memory if it can. */
enum verdict own_verdict(struct inquiry *inquiry);

/* condition_keys.c: a policy_question's `key`. */
const struct value *condition_key(struct policy_question *question, struct slice name);
struct slice inquiry_source_ip(const struct inquiry *inquiry);
struct slice inquiry_secure_transport(const struct inquiry *inquiry);

/* audit.c */
void audit_denial(const struct inquiry *inquiry, struct slice permission, enum decision decision);
/* "because no identity-based policy allows the sqs:sendmessage action", and the like. */
struct slice reason_for(struct arena *a, enum decision decision, struct slice permission);
struct slice principal_name(const struct rights *rights);
/* The ARN of the request's located resource. */
struct slice request_arn(const struct request *r);
