/* Who may do what. The dispatcher checks each action's own permission on its own resource; these are for what
 * goes beyond that. Under --no-auth all of them say yes.
 *
 * A resource's policy is the JSON text at Attributes.Policy, or else at Policy, in its document, and its tags
 * are the map Tags there. Both are found, compiled once and obeyed with no code in the resource's service. */
#pragma once

#include "api/action.h"

/* For a handler. `permission` is whole, as in "sqs:SendMessage"; `resource` is NULL if the ARN has no
 * document. */

/* Fails the request with an audited denial unless its caller also has this permission. */
MUST_USE bool access_require(struct request *r, const char *permission, struct slice arn,
                             const struct document *resource);
/* The same question, with no error and no audit line. */
bool access_allows(struct request *r, const char *permission, struct slice arn,
                   const struct document *resource);
/* As a denial would name the caller. */
struct slice access_caller_arn(struct request *r);
/* Requires iam:PassRole for handing the role to a service such as "lambda.amazonaws.com". Whether the role
 * exists and trusts the service is access_assume_role's to say. */
MUST_USE bool access_pass_role(struct request *r, struct slice role_arn, const char *service);

/* Checks the grammar of a resource's policy before it is stored. Fails with `invalid`, naming the fault. */
MUST_USE bool access_check_policy(struct request *r, struct slice text, const struct error_kind *invalid);

/* For services that act by themselves, on any thread. */

/* Whether `caller`, an identity_of_service or a role's session, has the permission. Takes no lock, and writes
 * no audit line unless it says no. */
bool access_admits(struct api *api, const struct identity *caller, const char *permission, struct slice arn,
                   const struct document *resource);

/* A session of the role, by its ARN or name, for `service`, an identity_of_service. Fails with
 * ERROR_ACCESS_DENIED unless the role exists and trusts the service. The session does not expire: each call
 * made with it goes by the role's policies and trust as they are then. It lives in `a`. */
MUST_USE bool access_assume_role(struct api *api, struct arena *a, const struct identity *service,
                                 struct slice role, struct slice session_name, struct identity *session,
                                 struct error *error);

/* Each is followed by a NUL. */
struct credentials {
    struct slice key_id, secret, token;
};

/* Credentials for a child process, which sign as `identity` until they are withdrawn or the server stops. */
struct credentials access_lend(struct api *api, struct arena *a, const struct identity *identity);
void access_withdraw(struct api *api, struct slice key_id);
/* Whether a key has the form of such, which only the API that lent it can check. */
bool access_is_lent(struct slice key_id);

/* Whose an access key is, and its secret. `token` is absent for a permanent key. Fails if the key is unknown,
 * disabled or expired. On the executor's thread, which then takes no lock until the catalog changes. The
 * results live as long as `holder`, which that thread must free. */
MUST_USE bool access_find_key(struct api *api, struct executor *executor, struct arena *holder,
                              struct slice key_id, struct slice token, struct identity *identity,
                              struct slice *secret, struct error *error);
