/* The `alarms:` section. An entry is PutMetricAlarm's input, whose actions may go by their names. */
#include "api/arn.h"
#include "api/autoscaling/autoscaling.h"
#include "api/cloudwatch/alarm.h"
#include "api/sns/documents.h"
#include "cli/config/readers.h"
#include "cli/config/remembered.h"

static bool lists_actions(const struct value *member) {
    for (size_t i = 0; i < STATE_COUNT; i++)
        if (slice_equal_nocase(member->key, slice_of(ACTION_LISTS[i]))) return true;
    return false;
}

/* GROUP/POLICY, a topic's name or an ARN. */
static bool add_action(struct config_pass *pass, const struct value *node, struct value *arns) {
    struct arena *a = pass->arena;
    struct slice text = read_text(pass, node), policy = text, group;
    if (!text.ptr) return false;
    if (!slice_contains(text, S(":"))) {
        bool scales = slice_next(&policy, '/', &group) && policy.ptr;
        if (!catalog_get(pass->server->broker, a, scales ? SCALING_POLICY_KIND : TOPIC_KIND, text))
            return tree_refuse(pass->error, node,
                               "There is no %s %.*s. An action is a topic, or GROUP/POLICY.",
                               scales ? "scaling policy" : "topic", SLICE_ARG(text));
        text = scales ? scaling_policy_arn(a, pass->server, group, policy)
                      : arn_make(a, pass->server, "sns", text);
    }
    value_add_text(a, arns, NULL, text);
    return true;
}

static bool read_actions(struct config_pass *pass, const struct value *node, struct value *input) {
    return read_each(pass, node, add_action, value_set(input, node->key, value_new(pass->arena, VALUE_LIST)));
}

static bool put_alarm(struct config_pass *pass, const struct value *entry) {
    struct arena *a = pass->arena;
    if (!tree_check_mapping(entry, pass->error)) return false;
    struct value *input = read_parameters(pass, entry), *tagging = value_new(a, VALUE_OBJECT);
    VALUE_EACH(member, entry) {
        if (lists_actions(member) && !read_actions(pass, member, input)) return false;
        /* PutMetricAlarm tags only a new alarm. */
        if (slice_equal_nocase(member->key, S("Tags")))
            value_set(tagging, S("Tags"), value_copy(a, value_find(input, member->key)));
    }
    value_set_text(a, input, "AlarmName", entry->key);
    if (!config_remember(pass, "alarms", slice_head(entry->key, KIB), value_new(a, VALUE_OBJECT)))
        return false;
    config_call(pass->calls,
                (struct config_call){"monitoring", "PutMetricAlarm", input, entry, .blame_member = true});
    if (!tagging->count) return true;
    value_add_text(a, tagging, "ResourceARN", alarm_arn(a, pass->server, entry->key));
    config_call(pass->calls, (struct config_call){"monitoring", "TagResource", tagging, entry});
    return true;
}

bool config_apply_alarms(struct config_pass *pass, const struct value *entries) {
    struct arena *a = pass->arena;
    VALUE_EACH(note, config_recall(pass, "alarms", entries)) {
        struct value *input = value_new(a, VALUE_OBJECT);
        value_add_text(a, value_add(a, input, "AlarmNames", VALUE_LIST), NULL, note->key);
        config_call(pass->calls, (struct config_call){"monitoring", "DeleteAlarms", input});
        if (!config_calls_wait(pass->calls, pass->error) || !config_remember(pass, "alarms", note->key, NULL))
            return false;
    }
    bool ok = true;
    for (const struct value *entry = value_first(entries); ok && entry; entry = entry->next)
        ok = put_alarm(pass, entry);
    return config_calls_wait(pass->calls, pass->error) && ok;
}
