/* The table of IAM actions. Each needs the permission of its own name. */
#include "api/iam/handlers.h"

// clang-format off
#define TEXT(name) {name, VALUE_TEXT}
#define NEEDED(name) {name, VALUE_TEXT, .required = true}
#define TEXTS(name, ...) {name, VALUE_LIST, VALUE_TEXT, __VA_ARGS__}
#define PAGE TEXT("Marker"), {"MaxItems", VALUE_INT}
#define TAGS(...) {"Tags", VALUE_LIST, VALUE_OBJECT, SHAPE(NEEDED("Key"), NEEDED("Value")), __VA_ARGS__}
#define DURATION {"MaxSessionDuration", VALUE_INT}
#define USER_NAME NEEDED("UserName")
#define ROLE_NAME NEEDED("RoleName")
#define POLICY_ARN NEEDED("PolicyArn")

#define READS 0
#define MAKES ACTION_EDITS_CATALOG
#define EDITS (ACTION_EDITS_CATALOG | ACTION_NO_RESULT)
#define ROW(name, handler, resource, flags, ...) {name, handler, SHAPE(__VA_ARGS__), name, &(resource).base, flags}

#define TAG_ROWS(Type, resource, name) \
    ROW("Tag" Type, iam_tag, resource, EDITS, NEEDED(name), TAGS(.required = true)), \
    ROW("Untag" Type, iam_untag, resource, EDITS, NEEDED(name), TEXTS("TagKeys", .required = true)), \
    ROW("List" Type "Tags", iam_list_tags, resource, READS, NEEDED(name), PAGE)

#define PRINCIPAL_ROWS(Type, one, all, name) \
    ROW("Delete" Type, iam_delete_principal, one, EDITS, NEEDED(name)), \
    ROW("List" Type "s", iam_list_principals, all, READS, TEXT("PathPrefix"), PAGE), \
    ROW("Put" Type "Policy", iam_put_inline_policy, one, EDITS, NEEDED(name), NEEDED("PolicyName"), NEEDED("PolicyDocument")), \
    ROW("Get" Type "Policy", iam_get_inline_policy, one, READS, NEEDED(name), NEEDED("PolicyName")), \
    ROW("Delete" Type "Policy", iam_delete_inline_policy, one, EDITS, NEEDED(name), NEEDED("PolicyName")), \
    ROW("List" Type "Policies", iam_list_inline_policies, one, READS, NEEDED(name), PAGE), \
    ROW("Attach" Type "Policy", iam_attach_policy, one, EDITS, NEEDED(name), POLICY_ARN), \
    ROW("Detach" Type "Policy", iam_detach_policy, one, EDITS, NEEDED(name), POLICY_ARN), \
    ROW("ListAttached" Type "Policies", iam_list_attached_policies, one, READS, NEEDED(name), TEXT("PathPrefix"), PAGE), \
    TAG_ROWS(Type, one, name)

#define SIMULATION                                                                                            \
    TEXTS("ActionNames", .required = true), TEXTS("ResourceArns"), TEXTS("PolicyInputList"), TEXT("ResourcePolicy"), \
    {"ContextEntries", VALUE_LIST, VALUE_OBJECT,                                                              \
     SHAPE(NEEDED("ContextKeyName"), TEXTS("ContextKeyValues"), TEXT("ContextKeyType"))},                     \
    TEXTS("PermissionsBoundaryPolicyInputList"), TEXT("CallerArn"), TEXT("ResourceOwner"),                    \
    TEXT("ResourceHandlingOption"), PAGE

static const struct action ACTIONS[] = {
    ROW("CreateUser", iam_create_user, NEW_USER, MAKES, USER_NAME, TEXT("Path"), TEXT("PermissionsBoundary"), TAGS()),
    ROW("GetUser", iam_get_user, USER_OR_CALLER, READS, TEXT("UserName")),
    ROW("UpdateUser", iam_update_user, A_USER, EDITS, USER_NAME, TEXT("NewUserName"), TEXT("NewPath")),
    PRINCIPAL_ROWS("User", A_USER, ALL_USERS, "UserName"),

    ROW("CreateAccessKey", iam_create_access_key, USER_OR_CALLER, MAKES, TEXT("UserName")),
    ROW("UpdateAccessKey", iam_update_access_key, USER_OR_CALLER, EDITS, TEXT("UserName"), NEEDED("AccessKeyId"),
        NEEDED("Status")),
    ROW("DeleteAccessKey", iam_delete_access_key, USER_OR_CALLER, EDITS, TEXT("UserName"), NEEDED("AccessKeyId")),
    ROW("ListAccessKeys", iam_list_access_keys, USER_OR_CALLER, READS, TEXT("UserName"), PAGE),
    ROW("PutAccessKey", iam_put_access_key, A_USER, EDITS | ACTION_INTERNAL, USER_NAME, NEEDED("AccessKeyId"),
        NEEDED("SecretAccessKey")),

    ROW("CreateRole", iam_create_role, NEW_ROLE, MAKES, ROLE_NAME, NEEDED("AssumeRolePolicyDocument"), TEXT("Path"),
        TEXT("Description"), DURATION, TEXT("PermissionsBoundary"), TAGS()),
    ROW("GetRole", iam_get_entity, A_ROLE, READS, ROLE_NAME),
    ROW("UpdateRole", iam_update_role, A_ROLE, MAKES, ROLE_NAME, TEXT("Description"), DURATION),
    ROW("UpdateRoleDescription", iam_update_role, A_ROLE, MAKES, ROLE_NAME, NEEDED("Description")),
    ROW("UpdateAssumeRolePolicy", iam_update_assume_role_policy, A_ROLE, EDITS, ROLE_NAME, NEEDED("PolicyDocument")),
    PRINCIPAL_ROWS("Role", A_ROLE, ALL_ROLES, "RoleName"),

    ROW("CreatePolicy", iam_create_policy, NEW_POLICY, MAKES, NEEDED("PolicyName"), NEEDED("PolicyDocument"),
        TEXT("Path"), TEXT("Description"), TAGS()),
    ROW("GetPolicy", iam_get_entity, A_POLICY, READS, POLICY_ARN),
    ROW("DeletePolicy", iam_delete_policy, A_POLICY, EDITS, POLICY_ARN),
    ROW("ListPolicies", iam_list_policies, ALL_POLICIES, READS, TEXT("Scope"), {"OnlyAttached", VALUE_BOOL},
        TEXT("PathPrefix"), TEXT("PolicyUsageFilter"), PAGE),
    ROW("ListEntitiesForPolicy", iam_list_entities_for_policy, A_POLICY, READS, POLICY_ARN, TEXT("EntityFilter"),
        TEXT("PathPrefix"), TEXT("PolicyUsageFilter"), PAGE),
    ROW("CreatePolicyVersion", iam_create_policy_version, A_POLICY, MAKES, POLICY_ARN, NEEDED("PolicyDocument"),
        {"SetAsDefault", VALUE_BOOL}),
    ROW("GetPolicyVersion", iam_get_policy_version, A_POLICY, READS, POLICY_ARN, NEEDED("VersionId")),
    ROW("DeletePolicyVersion", iam_delete_policy_version, A_POLICY, EDITS, POLICY_ARN, NEEDED("VersionId")),
    ROW("SetDefaultPolicyVersion", iam_set_default_policy_version, A_POLICY, EDITS, POLICY_ARN, NEEDED("VersionId")),
    ROW("ListPolicyVersions", iam_list_policy_versions, A_POLICY, READS, POLICY_ARN, PAGE),
    TAG_ROWS("Policy", A_POLICY, "PolicyArn"),

    ROW("SimulatePrincipalPolicy", iam_simulate, A_PRINCIPAL, READS, NEEDED("PolicySourceArn"), SIMULATION),
    {"SimulateCustomPolicy", iam_simulate, SHAPE(SIMULATION), "SimulateCustomPolicy"},

    ROW("ListInstanceProfilesForRole", iam_list_nothing, A_ROLE, READS, ROLE_NAME, PAGE),
    ROW("ListGroupsForUser", iam_list_nothing, A_USER, READS, USER_NAME, PAGE),
    ROW("ListSSHPublicKeys", iam_list_nothing, USER_OR_CALLER, READS, TEXT("UserName"), PAGE),
    ROW("ListMFADevices", iam_list_nothing, USER_OR_CALLER, READS, TEXT("UserName"), PAGE),
    ROW("ListVirtualMFADevices", iam_list_nothing, ALL_USERS, READS, PAGE),
    ROW("ListSigningCertificates", iam_list_nothing, USER_OR_CALLER, READS, TEXT("UserName"), PAGE),
    ROW("ListServiceSpecificCredentials", iam_list_nothing, USER_OR_CALLER, READS, TEXT("UserName"), PAGE),
    ROW("GetLoginProfile", iam_no_login_profile, USER_OR_CALLER, READS, TEXT("UserName")),
    ROW("DeleteLoginProfile", iam_no_login_profile, USER_OR_CALLER, READS, TEXT("UserName")),
    {0},
};
// clang-format on

const struct service IAM_SERVICE = {
    {"iam", .query_version = "2010-05-08", .xml_namespace = "https://iam.amazonaws.com/doc/2010-05-08/"},
    ACTIONS,
};
