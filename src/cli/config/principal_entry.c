#include "cli/config/principal_entry.h"

#include "api/iam/entities.h"
#include "auth/policy.h"
#include "base/json.h"
#include "cli/config/readers.h"

struct slice policy_text_of(struct arena *a, const struct value *node) {
    if (node->type == VALUE_TEXT) return slice_trim(node->text);
    struct value *policy = value_copy(a, node);
    /* Without it, ${variables} would be taken as plain text. */
    if (!value_get(policy, "Version")) value_add_text(a, policy, "Version", S("2012-10-17"));
    return json_text(a, policy);
}

struct slice policy_trusting(struct arena *a, struct slice service) {
    return arena_printf(a,
                        "{\"Version\":\"2012-10-17\",\"Statement\":[{\"Effect\":\"Allow\","
                        "\"Principal\":{\"Service\":%.*s},\"Action\":\"sts:AssumeRole\"}]}",
                        SLICE_ARG(json_text(a, value_new_text(a, service))));
}

static bool check_policy(struct config_pass *pass, const struct value *node) {
    return node->type == VALUE_TEXT || node->type == VALUE_OBJECT ||
           tree_refuse(pass->error, node, "Expected a policy, as a mapping or as JSON text.");
}

/* ${NAME} stands for that variable of the environment. */
static bool read_key_part(struct config_pass *pass, const struct value *node, bool is_secret,
                          struct slice *text) {
    struct slice name = *text = read_text(pass, node);
    if (!name.ptr) return false;
    if (!slice_take_prefix(&name, S("${")) || !slice_ends_with(name, S("}")))
        return !is_secret ||
               tree_refuse(pass->error, node,
                           "A secret comes from the environment: write ${NAME} here, and set NAME.");
    name = arena_copy(pass->arena, slice_trim(slice_head(name, name.len - 1)));
    *text = slice_trim(slice_of(getenv(name.ptr)));
    return text->len || tree_refuse(pass->error, node, "The environment variable %s is not set.", name.ptr);
}

static bool read_key(struct config_pass *pass, const struct value *id, const struct value *secret,
                     struct principal_entry *entry) {
    if (!secret) return !id || tree_refuse(pass->error, id, "Needs a SecretAccessKey beside it.");
    struct slice key_id = entry->source->key;
    if (id && !read_key_part(pass, id, false, &key_id)) return false;
    value_add_text(pass->arena, entry->grants, "Key", key_id);
    entry->key_source = id ? id : secret;
    return read_key_part(pass, secret, true, &entry->secret);
}

/* A service's name stands for the policy that trusts it. */
static bool read_trust(struct config_pass *pass, struct principal_entry *entry) {
    struct arena *a = pass->arena;
    if (!entry->trust_source)
        return tree_refuse(pass->error, entry->source, "A role needs an AssumeRolePolicyDocument.");
    if (!check_policy(pass, entry->trust_source)) return false;
    entry->trust = policy_text_of(a, entry->trust_source);
    if (slice_ends_with(entry->trust, S(".amazonaws.com"))) entry->trust = policy_trusting(a, entry->trust);
    return true;
}

/* A bare name is a built-in policy's, or else one of the account's. */
static bool add_attached(struct config_pass *pass, const struct value *node, struct value *arns) {
    struct arena *a = pass->arena;
    struct slice text = read_text(pass, node);
    if (!text.ptr) return false;
    const struct document *policy = slice_contains(text, S(":"))
                                        ? managed_policy_get(pass->server->broker, a, text)
                                        : built_in_policy_named(a, text);
    if (!policy) policy = entity_get(pass->server->broker, a, &MANAGED_POLICY, text);
    if (!policy) return tree_refuse(pass->error, node, "There is no managed policy %.*s.", SLICE_ARG(text));
    value_add_text(a, arns, NULL, entity_arn(a, pass->server, &MANAGED_POLICY, policy->value));
    return true;
}

static bool read_grants(struct config_pass *pass, struct principal_entry *entry) {
    struct value *names = value_add(pass->arena, entry->grants, "Inline", VALUE_LIST),
                 *arns = value_add(pass->arena, entry->grants, "Attached", VALUE_LIST);
    if (!tree_check_mapping(entry->policies, pass->error)) return false;
    VALUE_EACH(policy, entry->policies) {
        if (!check_policy(pass, policy)) return false;
        value_add_text(pass->arena, names, NULL, policy->key);
    }
    return read_each(pass, entry->attached, add_attached, arns);
}

bool principal_entry_read(struct config_pass *pass, const struct value *source, bool is_role,
                          struct principal_entry *entry) {
    static const char *const USER_KEYS[] = {"Policies", "ManagedPolicyArns", "Tags", "AccessKeyId",
                                            "SecretAccessKey"};
    static const char *const ROLE_KEYS[] = {"Policies",    "ManagedPolicyArns",
                                            "Tags",        "AssumeRolePolicyDocument",
                                            "Description", "MaxSessionDuration"};
    const struct value *found[COUNT_OF(ROLE_KEYS)];
    if (!tree_members(source, is_role ? ROLE_KEYS : USER_KEYS,
                      is_role ? COUNT_OF(ROLE_KEYS) : COUNT_OF(USER_KEYS), found, pass->error))
        return false;
    *entry = (struct principal_entry){source,
                                      lower_case(pass->arena, source->key),
                                      value_new(pass->arena, VALUE_OBJECT),
                                      .policies = found[0],
                                      .attached = found[1],
                                      .tags_source = found[2],
                                      .tags = value_new(pass->arena, VALUE_OBJECT)};
    if (!read_grants(pass, entry) || !read_tags(pass, entry->tags_source, entry->tags)) return false;
    if (!is_role) return read_key(pass, found[3], found[4], entry);
    entry->trust_source = found[3];
    entry->description = found[4];
    entry->duration = found[5];
    return read_trust(pass, entry) && (!entry->description || read_text(pass, entry->description).ptr) &&
           (!entry->duration || read_text(pass, entry->duration).ptr);
}
