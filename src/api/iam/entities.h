/* IAM's documents. Users, roles and policies are kept under their names in lower case, as IAM ignores case.
 *
 * All three:  Name, Id, Path, Created (ms), Tags
 * User, role: Inline (name to policy text), Attached (a list of policies' ARNs)
 * User:       Keys (a list of key ids)
 * Role:       Trust (policy text), Description, MaxSessionDuration
 * Policy:     Description, Default ("v2"), LastVersion (2), Versions (id to {Document, Created})
 * Access key, under its id: User (a name), Secret, Active, Created */
#pragma once

#include "api/action.h"

#define USER_KIND "iam-user"
#define ROLE_KIND "iam-role"
#define ACCESS_KEY_KIND "iam-key"

struct entity_type {
    const char *kind;                    /* in the catalog */
    const char *word;                    /* "role", as in ARNs */
    const char *title;                   /* "Role", as in replies */
    const char *name_member, *id_member; /* "RoleName", "RoleId" */
    const char *id_prefix;
    size_t name_max;
};

extern const struct entity_type USER, ROLE, MANAGED_POLICY;

const struct document *entity_get(struct broker *b, struct arena *holder, const struct entity_type *type,
                                  struct slice name);
/* The name in an ARN of that type; absent for any other text. */
struct slice entity_name_in_arn(const struct entity_type *type, struct slice arn);
struct slice entity_arn(struct arena *a, const struct api_options *server, const struct entity_type *type,
                        const struct value *entity);
/* The ARN that an entity has, or would have. */
struct slice entity_arn_or_guess(struct arena *a, const struct api_options *server,
                                 const struct entity_type *type, const struct document *entity,
                                 struct slice name);

/* A session with no times yet. `role` is NULL for one that does not exist, as --no-auth allows. */
struct identity role_session(struct arena *a, const struct document *role, struct slice role_name,
                             struct slice session_name);
bool is_role(const struct document *document); /* which may be NULL */
/* A managed policy by its ARN, built in or not; NULL if there is none. A built-in one has an Arn member, and
 * no kind, since it is not in the catalog. */
const struct document *managed_policy_get(struct broker *b, struct arena *holder, struct slice arn);
struct slice managed_policy_text(const struct value *policy);

/* built_in.c. NULL past the last, or if there is none of that name. */
const struct document *built_in_policy_at(struct arena *a, size_t index);
const struct document *built_in_policy_named(struct arena *a, struct slice name);

enum { ENTITY_ID_LEN = 21, KEY_ID_LEN = 20, SECRET_BYTES = 30 };
/* The prefix, then random capitals and digits. Followed by a NUL. */
struct slice random_id(struct arena *a, const char *prefix, size_t len);
