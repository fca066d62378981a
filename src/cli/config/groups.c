/* The `groups:` section: the only source of a worker's command. */
#include "api/arn.h"
#include "api/autoscaling/autoscaling.h"
#include "base/json.h"
#include "cli/config/group_launch.h"
#include "cli/config/principal_entry.h"
#include "cli/config/readers.h"
#include "cli/config/remembered.h"

#define OWN_ROLE_PREFIX "sluice-group-"

#define CONSUME                                                                                              \
    "{\"Version\":\"2012-10-17\",\"Statement\":[{\"Effect\":\"Allow\",\"Action\":[\"sqs:ReceiveMessage\","   \
    "\"sqs:DeleteMessage\",\"sqs:ChangeMessageVisibility\",\"sqs:GetQueueAttributes\",\"sqs:GetQueueUrl\"]," \
    "\"Resource\":%.*s}]}"

// clang-format off
enum key {
    COMMAND, DIRECTORY, ENVIRONMENT, WRITABLE, ROLE, GRACE, TAGS, POLICIES,
    QUEUE, BACKLOG, MAX_AGE, MESSAGES, SCALE_IN_DELAY,
    MIN_SIZE, MAX_SIZE, DESIRED, COOLDOWN, WARM_UP, KEYS,
};
static const char *const KEY_NAMES[KEYS] = {
    "command", "directory", "environment", "writable", "Role", "GracePeriod", "Tags", "Policies",
    "queue", "BacklogPerWorker", "MaxAge", "MessagesPerWorker", "ScaleInDelay",
    "MinSize", "MaxSize", "DesiredCapacity", "DefaultCooldown", "DefaultInstanceWarmup",
};
// clang-format on

static struct value *named(struct config_pass *pass, const char *key, struct slice name) {
    struct value *input = value_new(pass->arena, VALUE_OBJECT);
    value_add_text(pass->arena, input, key, name);
    return input;
}

static bool add_numbers(struct config_pass *pass, struct value *to, const struct value *const *own,
                        enum key first, enum key last) {
    for (enum key key = first; key <= last; key++)
        if (!add_read(pass, to, KEY_NAMES[key], read_number, own[key])) return false;
    return true;
}

static bool read_follow(struct config_pass *pass, const struct value *const *own, struct value *input) {
    for (enum key key = BACKLOG; !own[QUEUE] && key <= SCALE_IN_DELAY; key++)
        if (own[key]) return tree_refuse(pass->error, own[key], "Needs a queue beside it.");
    if (!own[QUEUE]) return true;
    if (!own[BACKLOG] && !own[MAX_AGE])
        return tree_refuse(pass->error, own[QUEUE], "Needs a BacklogPerWorker or a MaxAge beside it.");
    struct value *follow = value_add(pass->arena, input, "Follow", VALUE_OBJECT);
    struct slice queue = read_text(pass, own[QUEUE]);
    value_add_text(pass->arena, follow, "Queue", slice_after_last(slice_after_last(queue, ':'), '/'));
    return queue.ptr && add_numbers(pass, follow, own, BACKLOG, SCALE_IN_DELAY);
}

/* For a group that names no role: one that may consume the group's queue, and nothing else. */
static struct slice provide_role(struct config_pass *pass, const struct value *entry, struct slice queue) {
    struct arena *a = pass->arena;
    struct slice name = arena_printf(a, OWN_ROLE_PREFIX "%.*s", SLICE_ARG(entry->key));
    struct value *role = named(pass, "RoleName", name), *grant = named(pass, "RoleName", name);
    value_add_text(a, role, "AssumeRolePolicyDocument", policy_trusting(a, S(WORKER_PRINCIPAL)));
    value_add_text(a, grant, "PolicyName", S("consume-queue"));
    struct slice arn = json_text(a, value_new_text(a, arn_make(a, pass->server, "sqs", queue)));
    if (queue.ptr) value_add_text(a, grant, "PolicyDocument", arena_printf(a, CONSUME, SLICE_ARG(arn)));
    config_call(pass->calls, (struct config_call){"iam", "CreateRole", role, entry,
                                                  .harmless_error = "EntityAlreadyExists"});
    config_call(pass->calls, (struct config_call){"iam", queue.ptr ? "PutRolePolicy" : "DeleteRolePolicy",
                                                  grant, entry, .harmless_error = "NoSuchEntity"});
    return name;
}

static bool put_policies(struct config_pass *pass, struct slice group, const struct value *policies,
                         struct value *note) {
    VALUE_EACH(policy, policies) {
        if (!tree_check_mapping(policy, pass->error)) return false;
        value_append(note, policy->key, value_new(pass->arena, VALUE_BOOL));
        struct value *input = read_parameters(pass, policy);
        value_set_text(pass->arena, input, "AutoScalingGroupName", group);
        value_set_text(pass->arena, input, "PolicyName", policy->key);
        config_call(pass->calls, (struct config_call){"autoscaling", "PutScalingPolicy", input, policy,
                                                      .blame_member = true});
    }
    return true;
}

static void delete_policies(struct config_pass *pass, const struct value *earlier, const struct value *kept) {
    VALUE_EACH(policy, earlier) {
        if (value_find(kept, policy->key)) continue;
        struct value *input = named(pass, "AutoScalingGroupName", earlier->key);
        value_add_text(pass->arena, input, "PolicyName", policy->key);
        config_call(pass->calls, (struct config_call){"autoscaling", "DeletePolicy", input,
                                                      .harmless_error = "ValidationError"});
    }
}

static bool check_name(struct config_pass *pass, const struct value *entry) {
    if (!is_plain_name(entry->key, GROUP_NAME_MAX))
        return tree_refuse(pass->error, entry,
                           "A group's name is 1 to %d letters, digits, hyphens and underscores.",
                           GROUP_NAME_MAX);
    /* They would share a role. */
    for (const struct value *other = entry->next; other; other = other->next)
        if (slice_equal_nocase(entry->key, other->key))
            return tree_refuse(pass->error, other, "Differs from another group's name in letter case only.");
    return true;
}

static struct value *read_group(struct config_pass *pass, const struct value *entry,
                                const struct value *const *own) {
    struct arena *a = pass->arena;
    if (!own[COMMAND] || !own[MAX_SIZE]) {
        tree_blame(pass->error, entry, "A group needs a %s.", KEY_NAMES[own[COMMAND] ? MAX_SIZE : COMMAND]);
        return NULL;
    }
    struct value *input = named(pass, "AutoScalingGroupName", entry->key),
                 *launch = value_add(a, input, "Launch", VALUE_OBJECT);
    struct launch_nodes nodes = {own[COMMAND], own[DIRECTORY], own[ENVIRONMENT], own[WRITABLE]};
    bool ok = read_launch(pass, &nodes, launch) && add_read(pass, launch, "Role", read_text, own[ROLE]) &&
              add_read(pass, input, "GracePeriod", read_number, own[GRACE]) &&
              add_numbers(pass, input, own, MIN_SIZE, WARM_UP) && read_follow(pass, own, input) &&
              read_tags(pass, own[TAGS], value_add(a, input, "Tags", VALUE_OBJECT)) &&
              tree_check_mapping(own[POLICIES], pass->error);
    return ok ? input : NULL;
}

/* What is remembered of a group is the names of its policies in the file. */
static bool apply_group(struct config_pass *pass, const struct value *entry, const struct value *earlier) {
    const struct value *own[KEYS];
    if (!check_name(pass, entry) || !tree_members(entry, KEY_NAMES, KEYS, own, pass->error)) return false;
    struct value *input = read_group(pass, entry, own), *note = value_new(pass->arena, VALUE_OBJECT);
    if (!input || (!earlier && !config_remember(pass, "groups", entry->key, note))) return false;
    if (!own[ROLE])
        value_add_text(pass->arena, value_get(input, "Launch"), "Role",
                       provide_role(pass, entry, value_text(value_get(input, "Follow"), "Queue")));
    config_call(pass->calls,
                (struct config_call){"autoscaling", "DeclareGroup", input, entry, .blame_member = true});
    bool ok = put_policies(pass, entry->key, own[POLICIES], note);
    if (ok) delete_policies(pass, earlier, note);
    return config_calls_wait(pass->calls, pass->error) && ok &&
           config_remember(pass, "groups", entry->key, note);
}

bool config_apply_groups(struct config_pass *pass, const struct value *entries) {
    const struct value *earlier = config_recall(pass, "groups", NULL);
    VALUE_EACH(entry, entries) {
        if (!apply_group(pass, entry, value_find(earlier, entry->key))) return false;
    }
    VALUE_EACH(note, config_recall(pass, "groups", entries)) {
        delete_policies(pass, note, NULL);
        config_call(pass->calls, (struct config_call){"autoscaling", "DisableGroup",
                                                      named(pass, "AutoScalingGroupName", note->key)});
        if (!config_calls_wait(pass->calls, pass->error) || !config_remember(pass, "groups", note->key, NULL))
            return false;
    }
    return true;
}
