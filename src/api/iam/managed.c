/* Managed policies and their versions. */
#include <inttypes.h>

#include "api/iam/handlers.h"

enum { MANAGED_SIZE_MAX = 6144, VERSIONS_MAX = 5 };

/* NULL on failure. */
static const struct value *add_version(struct request *r, struct value *policy, bool as_default) {
    struct arena *a = r->arena;
    struct slice text = value_text(r->input, "PolicyDocument");
    struct value *versions = value_ensure(a, policy, "Versions", VALUE_OBJECT);
    if (!check_policy(r, text, POLICY_IDENTITY, MANAGED_SIZE_MAX)) return NULL;
    if (versions->count == VERSIONS_MAX) {
        error_set(
            r->error, &IAM_LIMIT,
            "A managed policy can have up to 5 versions. Before you create a new version, you must delete "
            "an existing version.");
        return NULL;
    }
    int64_t number = value_int(policy, "LastVersion", 0) + 1;
    struct value *version = value_add(a, versions, arena_printf(a, "v%" PRId64, number).ptr, VALUE_OBJECT);
    value_add_text(a, version, "Document", text);
    value_add_int(a, version, "Created", broker_wall_ms(r->broker));
    value_set_int(a, policy, "LastVersion", number);
    if (as_default) value_set_text(a, policy, "Default", version->key);
    return version;
}

bool iam_create_policy(struct request *r) {
    struct value *policy = new_entity(r);
    return policy && add_version(r, policy, true) && save_and_describe(r, policy);
}

bool iam_delete_policy(struct request *r) {
    if (attachment_count(r, r->resource->value))
        return refuse(r->error, &IAM_DELETE_CONFLICT, "Cannot delete a policy attached to entities.");
    if (value_count(value_get(r->resource->value, "Versions")) > 1)
        return refuse(
            r->error, &IAM_DELETE_CONFLICT,
            "This policy has more than one version. Before you delete a policy, you must delete the "
            "policy's versions. The default version is deleted with the policy.");
    return save_entity(r, NULL);
}

static bool is_wanted(struct request *r, const struct value *policy) {
    return !value_bool(r->input, "OnlyAttached", false) || attachment_count(r, policy);
}

bool iam_list_policies(struct request *r) {
    struct slice scope = value_text(r->input, "Scope");
    if (!scope.ptr) scope = S("All");
    bool built_in = slice_is(scope, "All") || slice_is(scope, "AWS");
    if (!built_in && !slice_is(scope, "Local")) return refuse_member(r, "Scope", "be All, AWS or Local");
    struct listing listing;
    if (!listing_begin(r, "Policies", &listing)) return false;
    if (slice_is(value_text(r->input, "PolicyUsageFilter"), "PermissionsBoundary")) return true;
    if (!slice_is(scope, "AWS")) list_entities(&listing, is_wanted);

    /* A tilde sorts after every name. */
    const struct document *policy;
    for (size_t i = 0; built_in && (policy = built_in_policy_at(r->arena, i)); i++)
        if (is_under_path_prefix(r, policy->value) && is_wanted(r, policy->value) &&
            listing_takes(&listing, arena_printf(r->arena, "~%03zu", i)))
            describe_entity(r, policy->value, listing_add(&listing), false);
    return true;
}

static bool is_default(const struct value *policy, const struct value *version) {
    return slice_equal(version->key, value_text(policy, "Default"));
}

static void describe_version(struct request *r, const struct value *policy, const struct value *version,
                             struct value *out) {
    value_add_text(r->arena, out, "VersionId", version->key);
    value_add_bool(r->arena, out, "IsDefaultVersion", is_default(policy, version));
    add_time(r, out, "CreateDate", version);
}

bool iam_create_policy_version(struct request *r) {
    struct value *policy = edit_resource(r);
    const struct value *version = add_version(r, policy, value_bool(r->input, "SetAsDefault", false));
    if (!version || !save_entity(r, policy)) return false;
    describe_version(r, policy, version, value_add(r->arena, r->output, "PolicyVersion", VALUE_OBJECT));
    return true;
}

/* NULL on failure. */
static struct value *given_version(struct request *r, const struct value *policy) {
    struct slice id = value_text(r->input, "VersionId");
    struct value *version = value_find(value_get(policy, "Versions"), id);
    if (!version)
        error_set(r->error, &IAM_NO_ENTITY, "Policy %.*s version %.*s does not exist or is not attachable.",
                  SLICE_ARG(arn_of(r, &MANAGED_POLICY, policy)), SLICE_ARG(id));
    return version;
}

bool iam_get_policy_version(struct request *r) {
    const struct value *version = given_version(r, r->resource->value);
    if (!version) return false;
    struct value *out = value_add(r->arena, r->output, "PolicyVersion", VALUE_OBJECT);
    add_policy_text(r, out, "Document", value_text(version, "Document"));
    describe_version(r, r->resource->value, version, out);
    return true;
}

bool iam_delete_policy_version(struct request *r) {
    struct value *policy = edit_resource(r), *version = given_version(r, policy);
    if (!version) return false;
    if (is_default(policy, version))
        return refuse(r->error, &IAM_DELETE_CONFLICT, "Cannot delete the default version of a policy.");
    value_remove(value_get(policy, "Versions"), version);
    return save_entity(r, policy);
}

bool iam_set_default_policy_version(struct request *r) {
    struct value *policy = edit_resource(r), *version = given_version(r, policy);
    if (!version) return false;
    value_set_text(r->arena, policy, "Default", version->key);
    return save_entity(r, policy);
}

bool iam_list_policy_versions(struct request *r) {
    const struct value *in_order[VERSIONS_MAX], *versions = value_get(r->resource->value, "Versions");
    size_t count = 0;
    VALUE_EACH(version, versions) in_order[count++] = version;
    struct listing listing;
    if (!listing_begin(r, "Versions", &listing)) return false;
    while (count--)
        if (listing_takes(&listing, NO_SLICE))
            describe_version(r, r->resource->value, in_order[count], listing_add(&listing));
    return true;
}
