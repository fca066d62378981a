/* Putting, showing and deleting scaling policies. */
#include <math.h>

#include "api/autoscaling/handlers.h"
#include "base/encoding.h"
#include "base/json.h"
#include "broker/index.h"

enum { NAME_CHARS_MAX = 255, STEPS_MAX = 20, AMOUNT_MAX = 1000 * 1000 };

static const char *const TYPE_NAMES[POLICY_TYPES] = {"SimpleScaling", "StepScaling", "TargetTrackingScaling"};
const char *const ADJUSTMENT_NAMES[ADJUSTMENT_TYPES] = {"ChangeInCapacity", "ExactCapacity",
                                                        "PercentChangeInCapacity"};

enum { SIMPLE = 1 << SIMPLE_SCALING, STEP = 1 << STEP_SCALING, TARGET = 1 << TARGET_TRACKING };

/* The types of policy that may have each parameter, and those that must. */
static const struct {
    const char *name;
    unsigned allowed, needed;
} PARAMETERS[] = {
    {"AdjustmentType", SIMPLE | STEP, SIMPLE | STEP},
    {"MinAdjustmentMagnitude", SIMPLE | STEP},
    {"ScalingAdjustment", SIMPLE, SIMPLE},
    {"Cooldown", SIMPLE | STEP | TARGET}, /* only a simple policy heeds it, but Terraform sends it with all */
    {"StepAdjustments", STEP, STEP},
    {"MetricAggregationType", STEP},
    {"EstimatedInstanceWarmup", STEP | TARGET},
    {"TargetTrackingConfiguration", TARGET, TARGET},
};

enum policy_type type_of_policy(const struct value *definition) {
    return place_among(value_text(definition, "PolicyType"), TYPE_NAMES, POLICY_TYPES);
}

static struct slice key_of(struct request *r, struct slice name) {
    return arena_printf(r->arena, "%.*s/%.*s", SLICE_ARG(r->resource_name), SLICE_ARG(name));
}

struct document_page policies_of(struct request *r, struct slice group) {
    return catalog_list(r->broker, r->arena, SCALING_POLICY_KIND,
                        group.ptr ? arena_printf(r->arena, "%.*s/", SLICE_ARG(group)) : NO_SLICE, NO_SLICE,
                        SIZE_MAX);
}

const struct document *find_policy(struct request *r) {
    struct slice name = value_text(r->input, "PolicyName");
    const struct document *policy = catalog_get(r->broker, r->arena, SCALING_POLICY_KIND, key_of(r, name));
    if (!policy)
        error_set(r->error, &SCALING_INVALID, "The group %.*s has no policy %.*s.",
                  SLICE_ARG(r->resource_name), SLICE_ARG(slice_head(name, NAME_CHARS_MAX)));
    return policy;
}

/* Checking a definition. */

static bool check_name(struct request *r, struct slice name) {
    bool valid = name.len && utf8_length(name) <= NAME_CHARS_MAX;
    for (size_t i = 0; i < name.len; i++) valid &= (uint8_t)name.ptr[i] >= ' ' && name.ptr[i] != ':';
    return valid || refuse(r->error, &SCALING_INVALID,
                           "PolicyName must be 1 to %d characters, with no colon or control character.",
                           NAME_CHARS_MAX);
}

static bool check_parameters(struct request *r, const struct value *definition, enum policy_type type) {
    for (size_t i = 0; i < COUNT_OF(PARAMETERS); i++) {
        bool given = value_get(definition, PARAMETERS[i].name);
        if (given ? !(PARAMETERS[i].allowed & 1U << type) : PARAMETERS[i].needed & 1U << type)
            return refuse(r->error, &SCALING_INVALID, "%s is %s a %s policy.", PARAMETERS[i].name,
                          given ? "not supported for" : "required for", TYPE_NAMES[type]);
    }
    return check_between(r, definition, "Cooldown", 0, SECONDS_MAX) &&
           check_between(r, definition, "EstimatedInstanceWarmup", 0, SECONDS_MAX) &&
           check_between(r, definition, "MinAdjustmentMagnitude", 0, GROUP_SIZE_MAX);
}

static double lower_bound(const struct value *step) {
    return number_in(step, "MetricIntervalLowerBound", -INFINITY);
}
static double upper_bound(const struct value *step) {
    return number_in(step, "MetricIntervalUpperBound", INFINITY);
}

static int by_lower_bound(const void *a, const void *b) {
    return COMPARE(lower_bound(*(const struct value *const *)a),
                   lower_bound(*(const struct value *const *)b));
}

static bool check_steps(struct request *r, const struct value *steps, int64_t least_amount) {
    const struct value *sorted[STEPS_MAX];
    size_t count = 0;
    if (steps->count < 1 || steps->count > STEPS_MAX)
        return refuse(r->error, &SCALING_INVALID, "StepAdjustments must hold 1 to %d steps.", STEPS_MAX);
    VALUE_EACH(step, steps) {
        if (!check_between(r, step, "ScalingAdjustment", least_amount, AMOUNT_MAX)) return false;
        if (lower_bound(step) >= upper_bound(step) || (isinf(lower_bound(step)) && isinf(upper_bound(step))))
            return refuse(
                r->error, &SCALING_INVALID,
                "Each of StepAdjustments needs a bound, and its lower bound must be below its upper.");
        sorted[count++] = step;
    }
    qsort(sorted, count, sizeof *sorted, by_lower_bound);
    for (size_t i = 1; i < count; i++)
        if (upper_bound(sorted[i - 1]) != lower_bound(sorted[i]))
            return refuse(r->error, &SCALING_INVALID, "StepAdjustments must not overlap or have a gap.");
    double lowest = lower_bound(sorted[0]), highest = upper_bound(sorted[count - 1]);
    return ((lowest >= 0 || isinf(lowest)) && (highest <= 0 || isinf(highest))) ||
           refuse(r->error, &SCALING_INVALID,
                  "The last of StepAdjustments on each side of the threshold must have no outer bound.");
}

static bool check_adjustments(struct request *r, const struct value *definition) {
    static const char *const AGGREGATIONS[] = {"Average", "Minimum", "Maximum"};
    struct slice aggregation = value_text(definition, "MetricAggregationType");
    const struct value *steps = value_get(definition, "StepAdjustments");
    size_t type = place_among(value_text(definition, "AdjustmentType"), ADJUSTMENT_NAMES, ADJUSTMENT_TYPES);
    int64_t least_amount = type == EXACT_CAPACITY ? 0 : -AMOUNT_MAX;
    if (type == ADJUSTMENT_TYPES)
        return refuse(r->error, &SCALING_INVALID, "AdjustmentType must be %s, %s or %s.", ADJUSTMENT_NAMES[0],
                      ADJUSTMENT_NAMES[1], ADJUSTMENT_NAMES[2]);
    if (type != PERCENT_CHANGE_IN_CAPACITY && value_int(definition, "MinAdjustmentMagnitude", 0))
        return refuse(r->error, &SCALING_INVALID,
                      "MinAdjustmentMagnitude goes only with PercentChangeInCapacity.");
    if (aggregation.ptr &&
        place_among(aggregation, AGGREGATIONS, COUNT_OF(AGGREGATIONS)) == COUNT_OF(AGGREGATIONS))
        return refuse(r->error, &SCALING_INVALID,
                      "MetricAggregationType must be Average, Minimum or Maximum.");
    return steps ? check_steps(r, steps, least_amount)
                 : check_between(r, definition, "ScalingAdjustment", least_amount, AMOUNT_MAX);
}

static bool complete_definition(struct request *r, struct value *definition) {
    struct arena *a = r->arena;
    const struct value *steps = value_get(definition, "StepAdjustments");
    if (steps && !steps->count) value_remove(definition, (struct value *)steps);
    if (!value_get(definition, "PolicyType"))
        value_add_text(a, definition, "PolicyType", slice_of(TYPE_NAMES[SIMPLE_SCALING]));
    if (!value_get(definition, "Enabled")) value_add_bool(a, definition, "Enabled", true);
    enum policy_type type = type_of_policy(definition);
    if (type == POLICY_TYPES)
        return refuse(r->error, &SCALING_INVALID, "PolicyType must be %s, %s or %s.", TYPE_NAMES[0],
                      TYPE_NAMES[1], TYPE_NAMES[2]);
    if (type == STEP_SCALING && !value_get(definition, "MetricAggregationType"))
        value_add_text(a, definition, "MetricAggregationType", S("Average"));
    return check_absent(r, definition,
                        (const char *[]){"MinAdjustmentStep", "PredictiveScalingConfiguration", NULL}) &&
           check_name(r, value_text(definition, "PolicyName")) && check_parameters(r, definition, type) &&
           (type == TARGET_TRACKING ? check_tracking(r, definition) : check_adjustments(r, definition));
}

/* The actions. */

static struct slice arn_of(struct request *r, const struct value *definition) {
    return scaling_policy_arn(r->arena, r->server, value_text(definition, "AutoScalingGroupName"),
                              value_text(definition, "PolicyName"));
}

static struct slice group_and_policy(struct arena *a, struct slice group, struct slice policy) {
    return arena_printf(a, "%.*s/%.*s", SLICE_ARG(group), SLICE_ARG(policy));
}

static void add_policies_run(struct arena *a, const struct document *alarm, struct value *keys) {
    for (size_t i = 0; i < STATE_COUNT; i++) {
        VALUE_EACH(action, value_get(value_get(alarm->value, "Definition"), ACTION_LISTS[i])) {
            struct slice group, policy;
            if (scaling_policy_in_arn(action->text, &group, &policy))
                value_add_text(a, keys, NULL, group_and_policy(a, group, policy));
        }
    }
}

static void add_arn_and_alarms(struct request *r, const struct value *definition, struct value *out) {
    static const struct index BY_POLICY = {ALARM_KIND, add_policies_run};
    struct arena *a = r->arena;
    struct slice key = group_and_policy(a, value_text(definition, "AutoScalingGroupName"),
                                        value_text(definition, "PolicyName"));
    struct document_page alarms = index_list(r->broker, a, &BY_POLICY, key, NO_SLICE, SIZE_MAX);
    value_add_text(a, out, "PolicyARN", arn_of(r, definition));
    struct value *list = value_add(a, out, "Alarms", VALUE_LIST);
    for (size_t i = 0; i < alarms.count; i++) {
        struct value *shown = value_add(a, list, NULL, VALUE_OBJECT);
        value_add_text(a, shown, "AlarmName", alarms.documents[i]->name);
        value_add_text(a, shown, "AlarmARN", alarm_arn(a, r->server, alarms.documents[i]->name));
    }
}

bool scaling_put_policy(struct request *r) {
    struct arena *a = r->arena;
    struct value *policy = value_new(a, VALUE_OBJECT),
                 *definition = value_append(policy, S("Definition"), value_copy(a, r->input));
    if (!complete_definition(r, definition)) return false;
    struct slice key = key_of(r, value_text(definition, "PolicyName"));
    const struct document *old = catalog_get(r->broker, a, SCALING_POLICY_KIND, key);
    const struct value *before = old ? value_get(old->value, "Definition") : NULL;
    if (!old && policies_of(r, r->resource_name).count >= POLICIES_MAX)
        return refuse(r->error, &SCALING_LIMIT, "A group may have at most %d policies.", POLICIES_MAX);

    struct change changes[1 + TRACKING_ALARMS] = {{SCALING_POLICY_KIND, key, policy}};
    size_t count = !before || !slice_equal(json_text(a, before), json_text(a, definition));
    if (!stage_tracking_alarms(r, before, definition, changes, &count) ||
        (count && !catalog_commit(r->broker, changes, count, r->error)))
        return false;
    add_arn_and_alarms(r, definition, r->output);
    return alarms_finish_changes(r);
}

size_t stage_policy_deletion(struct request *r, const struct document *policy, struct change *changes) {
    size_t count = 0;
    changes[count++] = (struct change){SCALING_POLICY_KIND, policy->name};
    bool staged = stage_tracking_alarms(r, value_get(policy->value, "Definition"), NULL, changes, &count);
    ASSERT(staged);
    return count;
}

bool scaling_delete_policy(struct request *r) {
    struct change changes[1 + TRACKING_ALARMS];
    const struct document *policy = find_policy(r);
    return policy &&
           catalog_commit(r->broker, changes, stage_policy_deletion(r, policy, changes), r->error) &&
           alarms_finish_changes(r);
}

bool scaling_describe_policies(struct request *r) {
    struct records records;
    if (!records_start(r, "ScalingPolicies", &records)) return false;
    const struct value *names = value_get(r->input, "PolicyNames");
    struct document_page all = policies_of(r, value_text(r->input, "AutoScalingGroupName"));
    for (size_t i = 0; i < all.count; i++) {
        const struct value *definition = value_get(all.documents[i]->value, "Definition");
        if (!(is_wanted_by(names, value_text(definition, "PolicyName")) ||
              is_wanted_by(names, arn_of(r, definition))) ||
            !is_wanted_by(value_get(r->input, "PolicyTypes"), value_text(definition, "PolicyType")))
            continue;
        struct value *item = records_add(&records, all.documents[i]->name);
        if (!item) continue;
        VALUE_EACH(member, definition) value_append(item, member->key, value_copy(r->arena, member));
        value_ensure(r->arena, item, "StepAdjustments", VALUE_LIST);
        add_arn_and_alarms(r, definition, item);
    }
    return true;
}
