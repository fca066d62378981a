/* A target-tracking policy owns two ordinary alarms, which are committed along with it. */
#include "api/autoscaling/handlers.h"

enum { DEFAULT_PERIOD_S = 60 };

static const struct side {
    const char *name, *comparison;
    double share_of_target;
    int periods;
    bool scales_in;
} SIDES[TRACKING_ALARMS] = {
    {"AlarmHigh", "GreaterThanThreshold", 1, 3, false},
    {"AlarmLow", "LessThanThreshold", 0.9, 15, true},
};

bool check_tracking(struct request *r, const struct value *definition) {
    const struct value *tracking = value_get(definition, "TargetTrackingConfiguration");
    if (!value_get(tracking, "CustomizedMetricSpecification") ||
        value_get(tracking, "PredefinedMetricSpecification"))
        return refuse(
            r->error, &SCALING_INVALID,
            "Sluice does not implement PredefinedMetricSpecification. Give a CustomizedMetricSpecification.");
    return number_in(tracking, "TargetValue", 0) > 0 ||
           refuse(r->error, &SCALING_INVALID, "TargetValue must be above 0.");
}

static bool has_alarm(const struct value *definition, const struct side *side) {
    const struct value *tracking = value_get(definition, "TargetTrackingConfiguration");
    return tracking && !(side->scales_in && value_bool(tracking, "DisableScaleIn", false));
}

static struct slice alarm_name(struct arena *a, const struct value *definition, const struct side *side) {
    struct slice group = value_text(definition, "AutoScalingGroupName"),
                 seed = arena_printf(a, "%.*s/%.*s", SLICE_ARG(group),
                                     SLICE_ARG(value_text(definition, "PolicyName")));
    return arena_printf(a, "TargetTracking-%.*s-%s-%s", SLICE_ARG(group), side->name, id_from(a, seed).ptr);
}

static void default_period(struct arena *a, struct value *object) {
    if (object && !value_get(object, "Period")) value_add_int(a, object, "Period", DEFAULT_PERIOD_S);
}

/* The specification's members have an alarm's names. */
static struct value *alarm_definition(struct request *r, const struct value *definition,
                                      const struct side *side) {
    struct arena *a = r->arena;
    const struct value *tracking = value_get(definition, "TargetTrackingConfiguration");
    struct value *alarm = value_copy(a, value_get(tracking, "CustomizedMetricSpecification"));
    struct slice arn =
        scaling_policy_arn(a, r->server, r->resource_name, value_text(definition, "PolicyName"));
    if (!value_count(value_get(alarm, "Metrics"))) default_period(a, alarm);
    VALUE_EACH(query, value_get(alarm, "Metrics")) default_period(a, value_get(query, "MetricStat"));
    value_add_text(a, alarm, "AlarmName", alarm_name(a, definition, side));
    value_add_text(a, alarm, "AlarmDescription",
                   arena_printf(a, "DO NOT EDIT OR DELETE. For TargetTrackingScaling policy %s.", arn.ptr));
    value_add_text(a, value_add(a, alarm, "AlarmActions", VALUE_LIST), NULL, arn);
    value_add_text(a, alarm, "ComparisonOperator", slice_of(side->comparison));
    add_real(a, alarm, "Threshold", number_in(tracking, "TargetValue", 0) * side->share_of_target);
    value_add_int(a, alarm, "EvaluationPeriods", side->periods);
    return shape_fit(a, ALARM_SHAPE, alarm, DIALECT_TYPED, r->error);
}

static bool stage_alarm(struct request *r, const struct value *definition, const struct side *side,
                        const struct document *old, struct change *changes, size_t *count) {
    struct value *wanted = alarm_definition(r, definition, side);
    const struct value *alarm = wanted ? alarm_prepare(r, wanted, old) : NULL;
    if (!alarm) {
        if (r->error->kind != &ERROR_ACCESS_DENIED) r->error->kind = &SCALING_INVALID;
        return false;
    }
    if (!old || alarm != old->value)
        changes[(*count)++] = (struct change){ALARM_KIND, value_text(wanted, "AlarmName"), alarm};
    return true;
}

bool stage_tracking_alarms(struct request *r, const struct value *before, const struct value *after,
                           struct change *changes, size_t *count) {
    for (const struct side *side = SIDES; side < SIDES + TRACKING_ALARMS; side++) {
        const struct document *old =
            catalog_get(r->broker, r->arena, ALARM_KIND, alarm_name(r->arena, after ? after : before, side));
        if (has_alarm(after, side)) {
            if (!stage_alarm(r, after, side, old, changes, count)) return false;
        } else if (old && has_alarm(before, side)) {
            changes[(*count)++] = alarm_prepare_deletion(r, old);
        }
    }
    return true;
}
