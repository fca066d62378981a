/* What the files of this folder share. A handler that serves several types takes its own from `type_of`. */
#pragma once

#include "api/access.h"
#include "api/iam/entities.h"
#include "api/iam/iam.h"
#include "auth/policy.h"

extern const struct error_kind IAM_NO_ENTITY, IAM_EXISTS, IAM_DELETE_CONFLICT, IAM_LIMIT, IAM_INVALID_INPUT;

/* resources.c */
struct iam_resource {
    struct resource_type base;
    const struct entity_type *type;
};
extern const struct iam_resource A_USER, USER_OR_CALLER, NEW_USER, ALL_USERS, A_ROLE, NEW_ROLE, ALL_ROLES,
    A_POLICY, NEW_POLICY, ALL_POLICIES, A_PRINCIPAL;
const struct entity_type *type_of(const struct request *r);
struct slice arn_of(const struct request *r, const struct entity_type *type, const struct value *entity);
struct change entity_change(struct request *r, struct slice name, const struct value *entity);
/* Both make parked long polls prove their rights again. A NULL entity deletes the located one. */
MUST_USE bool iam_commit(struct request *r, const struct change *changes, size_t count);
MUST_USE bool save_entity(struct request *r, const struct value *entity);

/* input.c */
MUST_USE bool refuse_member(struct request *r, const char *member, const char *constraint);
MUST_USE bool check_path(struct request *r, const char *member);
/* Reads a policy of at most `max` characters, not counting white space. */
MUST_USE bool check_policy(struct request *r, struct slice text, enum policy_kind kind, size_t max);
size_t policy_size(struct slice text);
/* As IAM's replies have them: policies percent-encoded, times from a document's milliseconds. */
void add_policy_text(struct request *r, struct value *parent, const char *key, struct slice text);
void add_time(struct request *r, struct value *parent, const char *key, const struct value *created);

/* listing.c: one page of a reply's list, by Marker and MaxItems. */
struct listing {
    struct request *request;
    struct value *items;
    struct slice after, last;
    int64_t room;
    size_t offered;
};
MUST_USE bool listing_begin(struct request *r, const char *member, struct listing *listing);
/* Whether the next item belongs on this page. Names must ascend; an absent one stands for its position. */
bool listing_takes(struct listing *listing, struct slice name);
struct value *listing_add(struct listing *listing); /* a new object */
/* Lists the entities of the request's type whose Path starts with its PathPrefix, and that `keep` keeps. */
typedef bool entity_filter(struct request *r, const struct value *entity);
void list_entities(struct listing *listing, entity_filter *keep);
bool is_under_path_prefix(const struct request *r, const struct value *entity);

/* lifecycle.c */
/* With the name, path, tags and description that the input gives. NULL on failure. */
struct value *new_entity(struct request *r);
MUST_USE bool set_description(struct request *r, struct value *entity); /* if the input has one */
/* Adds the entity's members to `out`; `in_full` adds those that lists leave out. */
void describe_entity(struct request *r, const struct value *entity, struct value *out, bool in_full);
/* Saves it, and replies with it. */
MUST_USE bool save_and_describe(struct request *r, const struct value *entity);
bool iam_get_entity(struct request *r);
bool iam_delete_principal(struct request *r);
bool iam_list_principals(struct request *r);
bool iam_tag(struct request *r);
bool iam_untag(struct request *r);
bool iam_list_tags(struct request *r);

/* users.c */
bool iam_create_user(struct request *r);
bool iam_get_user(struct request *r);
bool iam_update_user(struct request *r);
bool iam_create_access_key(struct request *r);
bool iam_put_access_key(struct request *r);
bool iam_update_access_key(struct request *r);
bool iam_delete_access_key(struct request *r);
bool iam_list_access_keys(struct request *r);
bool iam_list_nothing(struct request *r);
bool iam_no_login_profile(struct request *r);

/* roles.c */
bool iam_create_role(struct request *r);
bool iam_update_role(struct request *r);
bool iam_update_assume_role_policy(struct request *r);

/* grants.c: the inline and attached policies of users and roles. */
bool iam_put_inline_policy(struct request *r);
bool iam_get_inline_policy(struct request *r);
bool iam_delete_inline_policy(struct request *r);
bool iam_list_inline_policies(struct request *r);
bool iam_attach_policy(struct request *r);
bool iam_detach_policy(struct request *r);
bool iam_list_attached_policies(struct request *r);
bool iam_list_entities_for_policy(struct request *r);
int64_t attachment_count(struct request *r, const struct value *policy);
/* Of those on whom the managed policy may bear. */
void recheck_holders_polls(struct request *r, const struct value *policy);

/* managed.c */
bool iam_create_policy(struct request *r);
bool iam_delete_policy(struct request *r);
bool iam_list_policies(struct request *r);
bool iam_create_policy_version(struct request *r);
bool iam_get_policy_version(struct request *r);
bool iam_delete_policy_version(struct request *r);
bool iam_set_default_policy_version(struct request *r);
bool iam_list_policy_versions(struct request *r);

/* simulate.c */
bool iam_simulate(struct request *r);
