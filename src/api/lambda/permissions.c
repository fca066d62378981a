/* A function's own policy, which is edited a statement at a time. */
#include "api/lambda/handlers.h"
#include "base/json.h"

enum { POLICY_BYTES_MAX = 20 * KIB, STATEMENT_ID_MAX = 100 };

#define NO_POLICY "{\"Version\":\"2012-10-17\",\"Id\":\"default\",\"Statement\":[]}"

static struct value *read_policy(struct request *r) {
    struct slice text = value_text(r->resource->value, "Policy");
    return json_parse(r->arena, text.ptr ? text : S(NO_POLICY), r->error);
}

static struct value *find_statement(struct request *r, const struct value *policy) {
    VALUE_EACH(statement, value_get(policy, "Statement")) {
        if (slice_equal(value_text(statement, "Sid"), value_text(r->input, "StatementId"))) return statement;
    }
    return NULL;
}

static bool save_policy(struct request *r, const struct value *policy) {
    struct value *function = edit_resource(r);
    struct slice text = json_text(r->arena, policy);
    if (slice_equal(text, value_text(function, "Policy"))) return true;
    bool is_empty = value_count(value_get(policy, "Statement")) == 0;
    if (text.len > POLICY_BYTES_MAX)
        return refuse(r->error, &LAMBDA_POLICY_TOO_LONG,
                      "The final policy size (%zu) is bigger than the limit (%d).", text.len,
                      POLICY_BYTES_MAX);
    if (!is_empty && !access_check_policy(r, text, &LAMBDA_INVALID)) return false;
    value_remove(function, value_get(function, "Policy"));
    if (!is_empty) value_add_text(r->arena, function, "Policy", text);
    configuration_touch(r, value_get(function, "Configuration"));
    return catalog_put(r->broker, FUNCTION_KIND, r->resource_name, function, r->error);
}

static void add_principal(struct arena *a, struct value *statement, struct slice principal) {
    if (slice_is(principal, "*")) {
        value_add_text(a, statement, "Principal", principal);
        return;
    }
    if (is_digits(principal)) principal = arena_printf(a, "arn:aws:iam::%.*s:root", SLICE_ARG(principal));
    value_add_text(a, value_add(a, statement, "Principal", VALUE_OBJECT),
                   slice_starts_with(principal, S("arn:")) ? "AWS" : "Service", principal);
}

static void add_condition(struct request *r, struct value *statement, const char *member, const char *test,
                          const char *key) {
    struct slice given = value_text(r->input, member);
    if (!given.len) return;
    struct value *condition = value_ensure(r->arena, statement, "Condition", VALUE_OBJECT);
    value_add_text(r->arena, value_ensure(r->arena, condition, test, VALUE_OBJECT), key, given);
}

bool lambda_add_permission(struct request *r) {
    static const char *const UNIMPLEMENTED[] = {"EventSourceToken", "PrincipalOrgID", "FunctionUrlAuthType",
                                                "InvokedViaFunctionUrl", NULL};
    struct arena *a = r->arena;
    struct slice id = value_text(r->input, "StatementId"), action = value_text(r->input, "Action");
    struct value *policy = read_policy(r);
    if (!check_revision(r) || !check_unused(r, r->input, UNIMPLEMENTED)) return false;
    if (!id.len || id.len > STATEMENT_ID_MAX)
        return refuse_constraint(r, "StatementId", id, "have 1 to 100 characters");
    if (!slice_is(action, "*") && !slice_starts_with(action, S("lambda:")))
        return refuse_constraint(r, "Action", action, "be a Lambda action, as in lambda:InvokeFunction");
    struct value *statement = find_statement(r, policy);
    if (statement && r->call->dialect != DIALECT_CONFIG)
        return refuse(r->error, &LAMBDA_CONFLICT,
                      "The statement id (%.*s) provided already exists. Please provide a new statement id, "
                      "or remove the "
                      "existing statement.",
                      SLICE_ARG(id));

    if (!statement) statement = value_add(a, value_get(policy, "Statement"), NULL, VALUE_OBJECT);
    *statement = (struct value){statement->next, .type = VALUE_OBJECT};
    value_add_text(a, statement, "Sid", id);
    value_add_text(a, statement, "Effect", S("Allow"));
    add_principal(a, statement, value_text(r->input, "Principal"));
    value_add_text(a, statement, "Action", action);
    value_add_text(a, statement, "Resource", function_arn(a, r->server, r->resource_name));
    add_condition(r, statement, "SourceAccount", "StringEquals", "AWS:SourceAccount");
    add_condition(r, statement, "SourceArn", "ArnLike", "AWS:SourceArn");
    value_add_text(a, r->output, "Statement", json_text(a, statement));
    return save_policy(r, policy);
}

static bool check_has_policy(struct request *r) {
    return value_get(r->resource->value, "Policy") ||
           refuse(r->error, &LAMBDA_NOT_FOUND, "No policy is associated with the given resource.");
}

bool lambda_remove_permission(struct request *r) {
    struct value *policy = read_policy(r), *statement = find_statement(r, policy);
    if (!check_has_policy(r) || !check_revision(r)) return false;
    if (!statement)
        return refuse(r->error, &LAMBDA_NOT_FOUND, "Statement %.*s is not found in resource policy.",
                      SLICE_ARG(value_text(r->input, "StatementId")));
    value_remove(value_get(policy, "Statement"), statement);
    return save_policy(r, policy);
}

bool lambda_get_policy(struct request *r) {
    value_add_text(r->arena, r->output, "Policy", value_text(r->resource->value, "Policy"));
    value_add_text(r->arena, r->output, "RevisionId",
                   value_text(value_get(r->resource->value, "Configuration"), "RevisionId"));
    return check_has_policy(r);
}
