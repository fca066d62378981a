/* A topic's Policy attribute, set whole or a statement at a time. */
#include "api/access.h"
#include "api/sns/handlers.h"
#include "api/statements.h"
#include "auth/policy.h"
#include "base/json.h"

enum { POLICY_BYTES_MAX = 30 * KIB, LABEL_CHARS_MAX = 100 };

struct slice default_topic_policy(const struct request *r) {
    return arena_printf(r->arena,
                        "{\"Version\":\"2008-10-17\",\"Id\":\"__default_policy_ID\",\"Statement\":[{\"Sid\":"
                        "\"__default_statement_ID\","
                        "\"Effect\":\"Allow\",\"Principal\":{\"AWS\":\"*\"},\"Action\":[\"SNS:"
                        "GetTopicAttributes\",\"SNS:SetTopicAttributes\","
                        "\"SNS:AddPermission\",\"SNS:RemovePermission\",\"SNS:DeleteTopic\",\"SNS:"
                        "Subscribe\",\"SNS:ListSubscriptionsByTopic\","
                        "\"SNS:Publish\"],\"Resource\":\"%s\",\"Condition\":{\"StringEquals\":{\"AWS:"
                        "SourceOwner\":\"%s\"}}}]}",
                        sns_arn(r, r->resource_name).ptr, r->server->account);
}

/* Amazon's older default policies also name Receive. */
static bool check_action(struct request *r, struct slice name) {
    if (slice_equal_nocase(slice_head(name, 4), S("sns:"))) name = slice_skip(name, 4);
    if (slice_equal_nocase(name, S("Receive")) ||
        (slice_contains(name, S("*")) && !slice_contains(name, S(":"))))
        return true;
    for (const struct action *action = SNS_SERVICE.actions; action->name; action++)
        if (slice_equal_nocase(name, slice_of(action->name))) return true;
    return refuse_parameter(r->error, "Policy statement action out of service scope!");
}

static bool check_size(struct request *r, struct slice text) {
    return text.len <= POLICY_BYTES_MAX ||
           refuse_parameter(r->error, "A policy may take at most %d bytes.", POLICY_BYTES_MAX);
}

bool read_topic_policy(struct request *r, struct slice *text) {
    if (!check_size(r, *text) || !access_check_policy(r, *text, &SNS_INVALID)) return false;
    VALUE_EACH(statement, value_get(policy_tree(r->arena, *text), "Statement")) {
        const struct value *actions = value_get(statement, "Action");
        if (value_as_text(actions).ptr && !check_action(r, actions->text)) return false;
        VALUE_EACH(action, actions) {
            if (!check_action(r, value_as_text(action))) return false;
        }
    }
    return true;
}

static struct value *current_policy(struct request *r) {
    return policy_tree(r->arena, value_text(value_get(r->resource->value, "Attributes"), "Policy"));
}

static bool save_policy(struct request *r, const struct value *policy) {
    struct value *topic = edit_resource(r);
    struct slice text = json_text(r->arena, policy);
    value_set_text(r->arena, value_get(topic, "Attributes"), "Policy", text);
    return check_size(r, text) && save_topic(r, topic);
}

bool sns_add_permission(struct request *r) {
    struct value *policy = current_policy(r), *statements = value_get(policy, "Statement");
    const struct value *accounts = value_get(r->input, "AWSAccountId"),
                       *actions = value_get(r->input, "ActionName");
    struct slice label = value_text(r->input, "Label");
    if (!is_plain_name(label, LABEL_CHARS_MAX)) return refuse_parameter(r->error, "Label");
    if (statement_labelled(statements, label)) return refuse_parameter(r->error, "Statement already exists");
    if (!accounts->count || first_that_is_no_account(accounts))
        return refuse_parameter(r->error, "AWSAccountId");
    if (!actions->count) return refuse_parameter(r->error, "ActionName");
    VALUE_EACH(action, actions) {
        if (!check_action(r, action->text)) return false;
    }
    value_append(statements, NO_SLICE,
                 statement_allowing(r->arena, label, accounts, "SNS", actions, sns_arn(r, r->resource_name)));
    return save_policy(r, policy);
}

bool sns_remove_permission(struct request *r) {
    struct value *policy = current_policy(r), *statements = value_get(policy, "Statement");
    value_remove(statements, statement_labelled(statements, value_text(r->input, "Label")));
    return save_policy(r, policy);
}
