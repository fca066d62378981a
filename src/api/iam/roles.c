#include "api/iam/handlers.h"

enum { TRUST_SIZE_MAX = 4096, SESSION_S_DEFAULT = 3600, SESSION_S_MAX = 12 * 3600 };

static bool set_trust(struct request *r, struct value *role, const char *member) {
    struct slice text = value_text(r->input, member);
    value_set_text(r->arena, role, "Trust", text);
    return check_policy(r, text, POLICY_TRUST, TRUST_SIZE_MAX);
}

static bool set_duration(struct request *r, struct value *role) {
    const char *member = "MaxSessionDuration";
    int64_t seconds = value_int(r->input, member, value_int(role, member, SESSION_S_DEFAULT));
    value_set_int(r->arena, role, member, seconds);
    return (seconds >= SESSION_S_DEFAULT && seconds <= SESSION_S_MAX) ||
           refuse_member(r, member, "be from 3600 to 43200");
}

bool iam_create_role(struct request *r) {
    struct value *role = new_entity(r);
    return role && set_trust(r, role, "AssumeRolePolicyDocument") && set_duration(r, role) &&
           save_and_describe(r, role);
}

bool iam_update_role(struct request *r) {
    struct value *role = edit_resource(r);
    return set_description(r, role) && set_duration(r, role) && save_and_describe(r, role);
}

bool iam_update_assume_role_policy(struct request *r) {
    struct value *role = edit_resource(r);
    return set_trust(r, role, "PolicyDocument") && save_entity(r, role);
}
