/* A queue's Policy attribute, set whole or a statement at a time. */
#include "api/access.h"
#include "api/sqs/handlers.h"
#include "api/sqs/sqs.h"
#include "api/statements.h"
#include "auth/policy.h"
#include "base/json.h"

enum { POLICY_BYTES_MAX = 8192, STATEMENTS_MAX = 20, ACTIONS_MAX = 7, PRINCIPALS_MAX = 50 };

#define INVALID_POLICY "Invalid value for the parameter Policy."

static struct value *without_labels(struct arena *a, struct slice text) {
    struct error ignored;
    struct value *policy = policy_tree(a, text);
    VALUE_EACH(statement, value_get(policy, "Statement"))
        value_remove(statement, value_get(statement, "Sid"));
    return policy ? policy : json_parse(a, text, &ignored);
}

bool policies_mean_the_same(struct arena *a, struct slice one, struct slice other) {
    return value_equal(without_labels(a, one), without_labels(a, other));
}

static bool check_action(struct request *r, struct slice given) {
    struct slice name = given;
    if (slice_equal_nocase(slice_head(name, 4), S("sqs:"))) name = slice_skip(name, 4);
    for (const struct action *action = SQS_SERVICE.actions; action->name; action++)
        if (slice_is(name, "*") || slice_equal_nocase(name, slice_of(action->name))) return true;
    return refuse_value(r->error, given, "ActionName",
                        "Please refer to the appropriate WSDL for a list of valid actions.");
}

static bool check_actions(struct request *r, const struct value *actions) {
    if (actions && actions->type == VALUE_TEXT) return check_action(r, actions->text);
    VALUE_EACH(action, actions) {
        if (!check_action(r, value_as_text(action))) return false;
    }
    return true;
}

static bool check_size(struct request *r, struct slice text) {
    return text.len <= POLICY_BYTES_MAX ||
           refuse(r->error, &SQS_OVER_LIMIT, "Submitted policy is over max allowed size of %d bytes.",
                  POLICY_BYTES_MAX);
}

bool read_queue_policy(struct request *r, struct slice *text) {
    if (!check_size(r, *text)) return false;
    const struct value *statements = value_get(policy_tree(r->arena, *text), "Statement");
    if (!statements) return refuse(r->error, &SQS_ATTRIBUTE_VALUE, INVALID_POLICY);
    if (statements->count > STATEMENTS_MAX)
        return refuse(r->error,
                      r->action->handle == sqs_create_queue ? &ERROR_INVALID_PARAMETER : &SQS_OVER_LIMIT,
                      "%u statements were found in the submitted policy, max allowed is %d",
                      statements->count, STATEMENTS_MAX);
    VALUE_EACH(statement, statements) {
        if (!check_actions(r, value_get(statement, "Action"))) return false;
    }
    return access_check_policy(r, *text, &SQS_ATTRIBUTE_VALUE) ||
           refuse(r->error, &SQS_ATTRIBUTE_VALUE, INVALID_POLICY " %s", r->error->message);
}

static struct value *current_policy(struct request *r) {
    struct arena *a = r->arena;
    struct value *policy = policy_tree(a, value_text(value_get(r->resource->value, "Attributes"), "Policy"));
    if (policy) return policy;
    policy = value_new(a, VALUE_OBJECT);
    value_add_text(a, policy, "Version", S("2008-10-17"));
    value_add_text(a, policy, "Id",
                   arena_printf(a, "%s/SQSDefaultPolicy", queue_arn(r, r->resource_name).ptr));
    value_add(a, policy, "Statement", VALUE_LIST);
    return policy;
}

static bool save_policy(struct request *r, const struct value *policy) {
    struct value *queue = edit_resource(r), *attributes = value_get(queue, "Attributes");
    struct slice text = json_text(r->arena, policy);
    value_remove(attributes, value_get(attributes, "Policy"));
    if (value_count(value_get(policy, "Statement"))) value_add_text(r->arena, attributes, "Policy", text);
    mark_modified(r, queue);
    return check_size(r, text) && save_queue(r, queue);
}

static bool check_principals(struct request *r, const struct value *accounts) {
    if (!value_count(accounts)) return refuse_missing(r->error, "AWSAccountIds");
    if (accounts->count > PRINCIPALS_MAX)
        return refuse(r->error, &SQS_OVER_LIMIT, "%u Principals were found, maximum allowed is %d.",
                      accounts->count, PRINCIPALS_MAX);
    const struct value *stranger = first_that_is_no_account(accounts);
    return !stranger || refuse_value(r->error, stranger->text, "PrincipalId", "Unable to verify.");
}

static bool check_granted_actions(struct request *r, const struct value *actions) {
    if (!value_count(actions)) return refuse_missing(r->error, "Actions");
    if (actions->count > ACTIONS_MAX)
        return refuse(r->error, &SQS_OVER_LIMIT, "%u Actions were found, maximum allowed is %d.",
                      actions->count, ACTIONS_MAX);
    return check_actions(r, actions);
}

bool sqs_add_permission(struct request *r) {
    struct value *policy = current_policy(r), *statements = value_get(policy, "Statement");
    struct slice label = value_text(r->input, "Label");
    if (!is_plain_name(label, LABEL_MAX))
        return refuse_value(
            r->error, label, "Label",
            "Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length.");
    if (statement_labelled(statements, label))
        return refuse_value(r->error, label, "Label", "Already exists.");
    if (statements->count >= STATEMENTS_MAX)
        return refuse(r->error, &SQS_OVER_LIMIT, "%u Statements were found, maximum allowed is %d. ",
                      statements->count + 1, STATEMENTS_MAX);

    const struct value *accounts = value_get(r->input, "AWSAccountIds"),
                       *actions = value_get(r->input, "Actions");
    if (!check_principals(r, accounts) || !check_granted_actions(r, actions)) return false;
    value_append(
        statements, NO_SLICE,
        statement_allowing(r->arena, label, accounts, "SQS", actions, queue_arn(r, r->resource_name)));
    return save_policy(r, policy);
}

bool sqs_remove_permission(struct request *r) {
    struct slice label = value_text(r->input, "Label");
    struct value *policy = current_policy(r), *statements = value_get(policy, "Statement"),
                 *statement = statement_labelled(statements, label);
    if (!statement) return refuse_value(r->error, label, "Label", "can't find label.");
    value_remove(statements, statement);
    return save_policy(r, policy);
}
