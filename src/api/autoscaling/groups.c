/* The actions that change a group. They edit its document, and the engine follows. */
#include "api/autoscaling/engine.h"
#include "api/tags.h"
#include "broker/messages.h"
#include "workers/confinement.h"

enum { DEFAULT_COOLDOWN_S = 300, RISES_KEPT = 32, MESSAGES_MAX = 1000 * 1000 * 1000 };

static const char *const SETTINGS[] = {"MinSize", "MaxSize", "DefaultCooldown", "DefaultInstanceWarmup"};

bool scaling_refuse_creation(struct request *r) {
    return refuse(
        r->error, &SCALING_INVALID,
        "Sluice does not take %s: a group's instances are processes, whose command comes only from the "
        "server's config file. Declare the group there, under `groups:`.",
        r->action->name);
}

bool check_enabled(struct request *r) {
    return group_launch(r->server, r->resource) ||
           refuse(r->error, &SCALING_INVALID,
                  "The group %.*s is disabled, since it is not in the server's config file.",
                  SLICE_ARG(r->resource_name));
}

bool check_cooled(struct request *r) {
    int64_t left_ms = value_int(r->resource->value, "CooledAt", 0) - broker_now_ms(r->broker);
    return left_ms <= 0 || !value_bool(r->input, "HonorCooldown", false) ||
           refuse(r->error, &SCALING_IN_PROGRESS, "The group %.*s is in cooldown for another %ld seconds.",
                  SLICE_ARG(r->resource_name), (left_ms + 999) / 1000);
}

void group_start_cooldown(struct request *r, struct value *group, int64_t seconds) {
    value_set_int(r->arena, group, "CooledAt", broker_now_ms(r->broker) + seconds * 1000);
}

bool group_save(struct request *r, const struct value *group) {
    return (r->resource && value_equal(r->resource->value, group)) ||
           catalog_put(r->broker, GROUP_KIND, r->resource_name, group, r->error);
}

void group_resize(struct request *r, struct value *group, int size, struct slice why) {
    struct arena *a = r->arena;
    int before = r->resource ? desired_now(r, r->resource) : 0;
    if (size == before && size == value_int(group, "DesiredCapacity", 0)) return;
    value_set_int(a, group, "DesiredCapacity", size);
    value_set_int(a, group, "Resizes", value_int(group, "Resizes", 0) + 1);
    value_set_text(a, group, "Cause", resize_cause(a, r->broker, why, before, size));

    struct value *rises = value_ensure(a, group, "Rises", VALUE_LIST);
    while (rises->count >= (size < before ? 1 : RISES_KEPT)) value_remove(rises, rises->first);
    if (size <= before) return;
    struct value *rise = value_add(a, rises, NULL, VALUE_OBJECT);
    value_add_int(a, rise, "At", broker_now_ms(r->broker));
    value_add_int(a, rise, "By", size - before);
}

static bool check_within(struct request *r, const struct value *group, int64_t size) {
    int64_t min = value_int(group, "MinSize", 0), max = value_int(group, "MaxSize", 0);
    return (size >= min && size <= max) ||
           refuse(r->error, &SCALING_INVALID,
                  "DesiredCapacity %ld must be between the group's min size %ld and max size %ld.", size, min,
                  max);
}

static bool apply_settings(struct request *r, struct value *group, struct slice why) {
    const struct value *input = r->input;
    if (!check_between(r, input, "MinSize", 0, GROUP_SIZE_MAX) ||
        !check_between(r, input, "MaxSize", 0, GROUP_SIZE_MAX) ||
        !check_between(r, input, "DefaultCooldown", 0, SECONDS_MAX) ||
        !check_between(r, input, "DefaultInstanceWarmup", -1, SECONDS_MAX))
        return false;
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) copy_member(r->arena, group, input, SETTINGS[i]);
    if (value_int(group, "DefaultInstanceWarmup", 0) < 0)
        value_remove(group, value_get(group, "DefaultInstanceWarmup"));

    int min = (int)value_int(group, "MinSize", 0), max = (int)value_int(group, "MaxSize", 0),
        stored = (int)value_int(group, "DesiredCapacity", 0);
    if (min > max)
        return refuse(r->error, &SCALING_INVALID, "MaxSize %d must be at least MinSize %d.", max, min);
    int64_t size = value_int(input, "DesiredCapacity",
                             clamp_size(r->resource ? desired_now(r, r->resource) : 0, min, max));
    if (!check_within(r, group, size)) return false;
    if (value_get(input, "DesiredCapacity") || stored < min || stored > max)
        group_resize(r, group, (int)size, why);
    return true;
}

bool scaling_update_group(struct request *r) {
    static const char *const UNIMPLEMENTED[] = {"LaunchConfigurationName",
                                                "LaunchTemplate",
                                                "MixedInstancesPolicy",
                                                "AvailabilityZones",
                                                "HealthCheckType",
                                                "HealthCheckGracePeriod",
                                                "PlacementGroup",
                                                "VPCZoneIdentifier",
                                                "TerminationPolicies",
                                                "NewInstancesProtectedFromScaleIn",
                                                "ServiceLinkedRoleARN",
                                                "MaxInstanceLifetime",
                                                "CapacityRebalance",
                                                "DesiredCapacityType",
                                                "InstanceMaintenancePolicy",
                                                NULL};
    struct value *group = edit_resource(r);
    return check_absent(r, r->input, UNIMPLEMENTED) &&
           apply_settings(r, group, S("a user request updated the group's constraints")) &&
           group_save(r, group);
}

bool scaling_set_desired_capacity(struct request *r) {
    struct value *group = edit_resource(r);
    int64_t size = value_int(r->input, "DesiredCapacity", 0);
    if (!check_enabled(r) || !check_within(r, group, size) || !check_cooled(r)) return false;
    if (size != desired_now(r, r->resource))
        group_start_cooldown(r, group, value_int(group, "DefaultCooldown", 0));
    group_resize(r, group, (int)size, S("a user request explicitly set group desired capacity"));
    return group_save(r, group);
}

/* Those that have gone since are forgotten. */
static bool add_dismissed(struct request *r, struct value *group, struct slice id) {
    struct value *dismissed = value_new(r->arena, VALUE_OBJECT);
    VALUE_EACH(worker, workers_now(r, r->resource_name)) {
        struct slice other = value_text(worker, "InstanceId");
        if (value_find(value_get(group, "Dismissed"), other) ||
            slice_is(value_text(worker, "LifecycleState"), "Terminating"))
            value_append(dismissed, other, value_new(r->arena, VALUE_BOOL));
    }
    if (value_find(dismissed, id))
        return refuse(r->error, &SCALING_INVALID, "The instance %.*s is already terminating.", SLICE_ARG(id));
    value_append(dismissed, id, value_new(r->arena, VALUE_BOOL));
    value_set(group, S("Dismissed"), dismissed);
    return true;
}

bool scaling_terminate_instance(struct request *r) {
    struct arena *a = r->arena;
    struct value *group = value_copy(a, r->resource->value);
    struct slice id = value_text(r->input, "InstanceId");
    bool shrinks = value_bool(r->input, "ShouldDecrementDesiredCapacity", false);
    int size = desired_now(r, r->resource) - shrinks;
    if (!add_dismissed(r, group, id) || !check_within(r, group, size)) return false;
    if (shrinks) group_resize(r, group, size, S(DISMISSAL));
    activity_describe(
        r,
        activity_new(a, r->broker, r->resource_name, TERMINATING, id, cause_now(a, r->broker, S(DISMISSAL))),
        value_add(a, r->output, "Activity", VALUE_OBJECT));
    return group_save(r, group);
}

/* The config file's own actions. */

static bool check_follow(struct request *r, const struct value *follow) {
    struct slice queue = value_text(follow, "Queue");
    if (!catalog_get(r->broker, r->arena, QUEUE_KIND, queue))
        return refuse(r->error, &SCALING_INVALID, "The queue %.*s does not exist.", SLICE_ARG(queue));
    if (value_get(r->input, "DesiredCapacity"))
        return refuse(r->error, &SCALING_INVALID,
                      "A group that follows a queue chooses its own DesiredCapacity.");
    return check_between(r, follow, "BacklogPerWorker", 1, MESSAGES_MAX) &&
           check_between(r, follow, "MessagesPerWorker", 1, MESSAGES_MAX) &&
           check_between(r, follow, "MaxAge", 1, SECONDS_MAX) &&
           check_between(r, follow, "ScaleInDelay", 1, SECONDS_MAX);
}

static bool check_launch(struct request *r, const struct value *launch) {
    const struct code_policy *code = r->server->code;
    struct identity session;
    if (code->unconfined && code->refusal) return refuse(r->error, &SCALING_INVALID, "%s", code->refusal);
    return worker_session(r->api, r->arena, r->resource_name, launch, r->resource_name, &session, r->error);
}

static struct value *new_group(struct request *r) {
    struct value *group = value_new(r->arena, VALUE_OBJECT);
    value_add_int(r->arena, group, "CreatedMs", broker_wall_ms(r->broker));
    value_add_int(r->arena, group, "MinSize", 0);
    value_add_int(r->arena, group, "DesiredCapacity", 0);
    value_add_int(r->arena, group, "DefaultCooldown", DEFAULT_COOLDOWN_S);
    return group;
}

static void disable(struct value *group) {
    value_remove(group, value_get(group, "Launch"));
    value_remove(group, value_get(group, "Follow"));
    value_remove(group, value_get(group, "GracePeriod"));
}

bool scaling_declare_group(struct request *r) {
    const struct value *follow = value_get(r->input, "Follow"), *tags = value_get(r->input, "Tags");
    if (!check_launch(r, value_get(r->input, "Launch")) || (follow && !check_follow(r, follow)) ||
        !check_between(r, r->input, "GracePeriod", 0, VISIBILITY_S_MAX))
        return false;
    struct value *group = r->resource ? edit_resource(r) : new_group(r);
    disable(group);
    copy_member(r->arena, group, r->input, "Launch");
    copy_member(r->arena, group, r->input, "Follow");
    copy_member(r->arena, group, r->input, "GracePeriod");
    if (!apply_settings(r, group, S("the config file set the group's constraints")) ||
        (value_count(tags) && !tags_add(r, group, tags, &SCALING_INVALID)))
        return false;
    return group_save(r, group);
}

bool scaling_disable_group(struct request *r) {
    if (!r->resource) return true;
    struct value *group = edit_resource(r);
    disable(group);
    return group_save(r, group);
}

bool scaling_delete_group(struct request *r) {
    if (group_launch(r->server, r->resource))
        return refuse(r->error, &SCALING_IN_USE,
                      "The group %.*s is in the server's config file. Take it out of that first.",
                      SLICE_ARG(r->resource_name));
    struct document_page policies = policies_of(r, r->resource_name),
                         activities = activities_of(r->broker, r->arena, r->resource_name);
    struct change *changes =
        ARENA_ARRAY(r->arena, struct change, 1 + activities.count + policies.count * (1 + TRACKING_ALARMS));
    size_t count = 0;
    changes[count++] = (struct change){GROUP_KIND, r->resource_name};
    for (size_t i = 0; i < policies.count; i++)
        count += stage_policy_deletion(r, policies.documents[i], changes + count);
    for (size_t i = 0; i < activities.count; i++)
        changes[count++] = (struct change){activities.documents[i]->kind, activities.documents[i]->name};
    return catalog_commit(r->broker, changes, count, r->error) && alarms_finish_changes(r);
}
