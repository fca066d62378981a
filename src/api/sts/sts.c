#include "api/sts/sts.h"

#include "api/access/credentials.h"
#include "api/access/inquiry.h"
#include "api/iam/entities.h"
#include "api/iam/iam.h"
#include "base/json.h"

enum {
    DURATION_S_MIN = 900,
    DURATION_S_DEFAULT = 3600,
    DURATION_S_MAX = 12 * 3600,
    POLICIES_BYTES_MAX = 4096
};

static bool get_caller_identity(struct request *r) {
    value_add_text(r->arena, r->output, "Arn", principal_name(rights_of_caller(r)));
    value_add_text(r->arena, r->output, "UserId", r->call->caller.id);
    value_add_text(r->arena, r->output, "Account", slice_of(r->server->account));
    return true;
}

static bool locate_role(struct request *r) {
    struct slice arn = value_text(r->input, "RoleArn");
    r->resource_name = entity_name_in_arn(&ROLE, arn);
    r->resource = entity_get(r->broker, r->arena, &ROLE, r->resource_name);
    if (!r->resource_name.len || r->resource_name.len > ROLE.name_max)
        return refuse(r->error, &IAM_VALIDATION, "%.*s is invalid", SLICE_ARG(arn));
    return iam_check_name(r, "RoleSessionName", 2, 64);
}

static struct slice role_arn(const struct request *r) {
    return entity_arn_or_guess(r->arena, r->server, &ROLE, r->resource, r->resource_name);
}

static void session_keys(const struct request *r, struct value *keys) {
    value_add_text(r->arena, keys, "sts:ExternalId", value_text(r->input, "ExternalId"));
    value_add_text(r->arena, keys, "sts:RoleSessionName", value_text(r->input, "RoleSessionName"));
}

/* Under --no-auth a role need not exist; otherwise nobody passes the trust policy of one that does not. */
static const struct resource_type ROLE_TO_ASSUME = {locate_role, NULL, role_arn, session_keys};

static bool check_duration(struct request *r, int64_t seconds) {
    if (seconds < DURATION_S_MIN || seconds > DURATION_S_MAX)
        return refuse(r->error, &IAM_VALIDATION, "DurationSeconds must be from 900 to 43200.");
    if (r->call->caller.kind == IDENTITY_SESSION && seconds > DURATION_S_DEFAULT)
        return refuse(
            r->error, &IAM_VALIDATION,
            "The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role "
            "chaining.");
    return !r->resource || seconds <= value_int(r->resource->value, "MaxSessionDuration", 0) ||
           refuse(r->error, &IAM_VALIDATION,
                  "The requested DurationSeconds exceeds the MaxSessionDuration set for this role.");
}

static bool read_session_policies(struct request *r, struct identity *session) {
    struct arena *a = r->arena;
    struct value *list = value_new(a, VALUE_LIST);
    struct slice text = value_text(r->input, "Policy");
    if (text.ptr && !policy_parse(a, text, POLICY_IDENTITY, r->error))
        return refuse(r->error, &IAM_MALFORMED_POLICY, "%s", r->error->message);
    if (text.ptr) value_add_text(a, list, NULL, json_text(a, policy_tree(a, text)));
    VALUE_EACH(descriptor, value_get(r->input, "PolicyArns")) {
        struct slice arn = value_text(descriptor, "arn");
        if (!managed_policy_get(r->broker, a, arn))
            return refuse(r->error, &IAM_MALFORMED_POLICY, "Policy %.*s was not found.", SLICE_ARG(arn));
        value_add_text(a, list, NULL, arn);
    }
    if (list->count) session->session_policies = json_text(a, list);
    return session->session_policies.len <= POLICIES_BYTES_MAX ||
           refuse(r->error, &IAM_VALIDATION, "A session's policies may take at most %d bytes.",
                  POLICIES_BYTES_MAX);
}

static bool check_implemented(struct request *r) {
    static const char *const UNIMPLEMENTED[] = {"Tags", "TransitiveTagKeys", "SerialNumber", "TokenCode",
                                                "SourceIdentity"};
    for (size_t i = 0; i < COUNT_OF(UNIMPLEMENTED); i++) {
        const struct value *given = value_get(r->input, UNIMPLEMENTED[i]);
        if (value_count(given) || value_as_text(given).len)
            return refuse(r->error, &IAM_VALIDATION, "Sluice does not implement %s in AssumeRole.",
                          UNIMPLEMENTED[i]);
    }
    return true;
}

static bool assume_role(struct request *r) {
    struct arena *a = r->arena;
    int64_t seconds = value_int(r->input, "DurationSeconds", DURATION_S_DEFAULT),
            now_ms = broker_wall_ms(r->broker);
    struct identity session =
        role_session(a, r->resource, r->resource_name, value_text(r->input, "RoleSessionName"));
    if (!check_implemented(r) || !check_duration(r, seconds) || !read_session_policies(r, &session))
        return false;
    session.issued_ms = now_ms;
    session.expires_ms = (now_ms / 1000 + seconds) * 1000;

    struct credentials issued = credentials_issue(r->broker, a, &session);
    struct value *out = value_add(a, r->output, "Credentials", VALUE_OBJECT);
    value_add_text(a, out, "AccessKeyId", issued.key_id);
    value_add_text(a, out, "SecretAccessKey", issued.secret);
    value_add_text(a, out, "SessionToken", issued.token);
    value_add(a, out, "Expiration", VALUE_TIME)->integer = session.expires_ms;
    out = value_add(a, r->output, "AssumedRoleUser", VALUE_OBJECT);
    value_add_text(a, out, "AssumedRoleId", session.id);
    value_add_text(a, out, "Arn", principal_name(rights_load(r->server, a, &session)));
    return true;
}

static const struct field ASSUME[] = {
    {"RoleArn", VALUE_TEXT, .required = true},
    {"RoleSessionName", VALUE_TEXT, .required = true},
    {"DurationSeconds", VALUE_INT},
    {"ExternalId", VALUE_TEXT},
    {"Policy", VALUE_TEXT},
    {"PolicyArns", VALUE_LIST, VALUE_OBJECT, SHAPE({"arn", VALUE_TEXT})},
    {"Tags", VALUE_LIST, VALUE_OBJECT, SHAPE({"Key", VALUE_TEXT}, {"Value", VALUE_TEXT})},
    {"TransitiveTagKeys", VALUE_LIST, VALUE_TEXT},
    {"SerialNumber", VALUE_TEXT},
    {"TokenCode", VALUE_TEXT},
    {"SourceIdentity", VALUE_TEXT},
    {0},
};

static const struct action ACTIONS[] = {
    {"GetCallerIdentity", get_caller_identity, (const struct field[]){{0}}, .flags = ACTION_ANY_CALLER},
    {"AssumeRole", assume_role, ASSUME, "AssumeRole", &ROLE_TO_ASSUME, ACTION_AUDITED},
    {0},
};

const struct service STS_SERVICE = {
    {"sts", .query_version = "2011-06-15", .xml_namespace = "https://sts.amazonaws.com/doc/2011-06-15/"},
    ACTIONS,
};
