/* Groups and their workers, as Amazon shows groups and instances. */
#include "api/autoscaling/engine.h"
#include "monitor/metrics.h"

static struct slice zone_of(const struct request *r) {
    return arena_printf(r->arena, "%sa", r->server->region);
}

static void describe_worker(struct request *r, const struct value *worker, const char *health,
                            struct value *out) {
    copy_member(r->arena, out, worker, "InstanceId");
    copy_member(r->arena, out, worker, "LifecycleState");
    value_add_text(r->arena, out, "AvailabilityZone", zone_of(r));
    value_add_text(r->arena, out, "HealthStatus", slice_of(health));
    value_add_bool(r->arena, out, "ProtectedFromScaleIn", false);
}

static void add_tags(struct arena *a, const struct document *group, struct value *list) {
    VALUE_EACH(tag, value_get(group->value, "Tags")) {
        struct value *shown = value_add(a, list, NULL, VALUE_OBJECT);
        value_add_text(a, shown, "ResourceId", group->name);
        value_add_text(a, shown, "ResourceType", S("auto-scaling-group"));
        value_add_text(a, shown, "Key", tag->key);
        value_add_text(a, shown, "Value", tag->text);
        value_add_bool(a, shown, "PropagateAtLaunch", false);
    }
}

static void add_metrics(struct arena *a, struct value *list) {
    for (enum metric m = SUBJECT_TABLE[SUBJECT_GROUP].first; m < SUBJECT_TABLE[SUBJECT_GROUP].end; m++) {
        struct value *shown = value_add(a, list, NULL, VALUE_OBJECT);
        value_add_text(a, shown, "Metric", slice_of(METRIC_TABLE[m].name));
        value_add_text(a, shown, "Granularity", S("1Minute"));
    }
}

static void describe_group(struct request *r, const struct document *group, struct value *out) {
    static const char *const AS_THEY_ARE[] = {"MinSize", "MaxSize", "DefaultCooldown",
                                              "DefaultInstanceWarmup", "Follow"};
    struct arena *a = r->arena;
    bool enabled = group_launch(r->server, group);
    value_add_text(a, out, "AutoScalingGroupName", group->name);
    value_add_text(a, out, "AutoScalingGroupARN", group_arn(a, r->server, group->name));
    for (size_t i = 0; i < COUNT_OF(AS_THEY_ARE); i++) copy_member(a, out, group->value, AS_THEY_ARE[i]);
    value_add_int(a, out, "DesiredCapacity", enabled ? desired_now(r, group) : 0);
    if (!enabled) value_add_text(a, out, "Status", S("Disabled: not in the config file"));
    add_timestamp(a, out, "CreatedTime", value_int(group->value, "CreatedMs", 0));
    value_add_text(a, out, "HealthCheckType", S("EC2"));
    value_add_text(a, value_add(a, out, "AvailabilityZones", VALUE_LIST), NULL, zone_of(r));
    value_add_text(a, value_add(a, out, "TerminationPolicies", VALUE_LIST), NULL, S("NewestInstance"));
    value_add(a, out, "SuspendedProcesses", VALUE_LIST);
    add_tags(a, group, value_add(a, out, "Tags", VALUE_LIST));
    add_metrics(a, value_add(a, out, "EnabledMetrics", VALUE_LIST));
    struct value *instances = value_add(a, out, "Instances", VALUE_LIST);
    if (!value_bool(r->input, "IncludeInstances", true)) return;
    VALUE_EACH(worker, workers_now(r, group->name))
        describe_worker(r, worker, "Healthy", value_add(a, instances, NULL, VALUE_OBJECT));
}

bool scaling_describe_groups(struct request *r) {
    struct records records;
    if (!check_absent(r, r->input, (const char *[]){"Filters", NULL}) ||
        !records_start(r, "AutoScalingGroups", &records))
        return false;
    struct document_page all =
        catalog_list(r->broker, r->arena, GROUP_KIND, NO_SLICE, records.after, SIZE_MAX);
    for (size_t i = 0; i < all.count; i++) {
        if (!is_wanted_by(value_get(r->input, "AutoScalingGroupNames"), all.documents[i]->name)) continue;
        struct value *item = records_add(&records, all.documents[i]->name);
        if (item) describe_group(r, all.documents[i], item);
    }
    return true;
}

static int by_id(const void *left, const void *right) {
    return slice_compare(value_text(*(const struct value *const *)left, "InstanceId"),
                         value_text(*(const struct value *const *)right, "InstanceId"));
}

bool scaling_describe_instances(struct request *r) {
    struct records records;
    if (!records_start(r, "AutoScalingInstances", &records)) return false;
    const struct value *workers = workers_now(r, NO_SLICE),
                       **sorted = ARENA_ARRAY(r->arena, const struct value *, workers->count);
    size_t count = 0;
    VALUE_EACH(worker, workers) {
        if (is_wanted_by(value_get(r->input, "InstanceIds"), value_text(worker, "InstanceId")))
            sorted[count++] = worker;
    }
    qsort(sorted, count, sizeof *sorted, by_id);
    for (size_t i = 0; i < count; i++) {
        struct value *item = records_add(&records, value_text(sorted[i], "InstanceId"));
        if (!item) continue;
        describe_worker(r, sorted[i], "HEALTHY", item);
        copy_member(r->arena, item, sorted[i], "AutoScalingGroupName");
    }
    return true;
}
