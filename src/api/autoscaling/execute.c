/* ExecutePolicy, which alarms call too. */
#include <math.h>

#include "api/autoscaling/engine.h"

/* An alarm repeats its action every minute for as long as it holds. */
enum { VOTE_LIFE_MS = 90 * 1000 };

struct execution {
    struct request *request;
    const struct document *policy;
    const struct value *definition;
    struct capacity capacity;
    int min, max;
};

static int warming_in(struct request *r, const struct value *definition) {
    const struct value *group = r->resource->value;
    int64_t warm_up_s =
                value_int(definition, "EstimatedInstanceWarmup",
                          value_int(group, "DefaultInstanceWarmup", value_int(group, "DefaultCooldown", 0))),
            warming = 0;
    VALUE_EACH(rise, value_get(group, "Rises")) {
        if (broker_now_ms(r->broker) - value_int(rise, "At", 0) < warm_up_s * 1000)
            warming += value_int(rise, "By", 0);
    }
    return (int)warming;
}

static struct adjustment adjustment_of(const struct value *definition, const struct value *step) {
    return (struct adjustment){
        place_among(value_text(definition, "AdjustmentType"), ADJUSTMENT_NAMES, ADJUSTMENT_TYPES),
        value_int(step, "ScalingAdjustment", 0), value_int(definition, "MinAdjustmentMagnitude", 0)};
}

static int64_t size_by_steps(const struct execution *x, double excess) {
    const struct value *at_threshold = NULL;
    VALUE_EACH(step, value_get(x->definition, "StepAdjustments")) {
        double upper = number_in(step, "MetricIntervalUpperBound", INFINITY);
        if (step_covers(number_in(step, "MetricIntervalLowerBound", -INFINITY), upper, excess))
            return size_by_step(x->capacity, adjustment_of(x->definition, step));
        if (excess == 0 && upper == 0) at_threshold = step;
    }
    /* "At most the threshold" is breached at the threshold itself. */
    return at_threshold ? size_by_step(x->capacity, adjustment_of(x->definition, at_threshold))
                        : x->capacity.desired;
}

/* Target-tracking policies scale in only if all agree, and no further than the most cautious. */
static int agreed_size(const struct execution *x, int size) {
    struct request *r = x->request;
    struct document_page all = policies_of(r, r->resource_name);
    for (size_t i = 0; i < all.count; i++) {
        const struct value *other = all.documents[i]->value, *definition = value_get(other, "Definition"),
                           *tracking = value_get(definition, "TargetTrackingConfiguration"),
                           *vote = value_get(other, "Vote");
        if (all.documents[i] == x->policy || !tracking || value_bool(tracking, "DisableScaleIn", false) ||
            !value_bool(definition, "Enabled", true))
            continue;
        bool is_fresh = vote && broker_now_ms(r->broker) - value_int(vote, "At", 0) < VOTE_LIFE_MS;
        size = MAX(size, is_fresh ? (int)value_int(vote, "Size", 0) : x->capacity.desired);
    }
    return MIN(size, x->capacity.desired);
}

static bool record_vote(const struct execution *x, int size) {
    struct request *r = x->request;
    struct value *policy = value_copy(r->arena, x->policy->value);
    value_remove(policy, value_get(policy, "Vote"));
    if (size < x->capacity.desired) {
        struct value *vote = value_add(r->arena, policy, "Vote", VALUE_OBJECT);
        value_add_int(r->arena, vote, "Size", size);
        value_add_int(r->arena, vote, "At", broker_now_ms(r->broker));
    }
    return value_equal(policy, x->policy->value) ||
           catalog_put(r->broker, SCALING_POLICY_KIND, x->policy->name, policy, r->error);
}

static bool track_target(const struct execution *x, double metric, int64_t *size) {
    const struct value *tracking = value_get(x->definition, "TargetTrackingConfiguration");
    int least = value_bool(tracking, "DisableScaleIn", false) ? x->capacity.desired : x->min,
        wanted = clamp_size(size_by_target(x->capacity, metric, number_in(tracking, "TargetValue", 1)), least,
                            x->max);
    *size = wanted < x->capacity.desired ? agreed_size(x, wanted) : wanted;
    return record_vote(x, wanted);
}

static bool choose_size(const struct execution *x, int64_t *size) {
    struct request *r = x->request;
    double metric = number_in(r->input, "MetricValue", NAN),
           threshold = number_in(r->input, "BreachThreshold", NAN);
    enum policy_type type = type_of_policy(x->definition);
    if (type == SIMPLE_SCALING) {
        *size = size_by_adjustment(x->capacity.desired, adjustment_of(x->definition, x->definition));
        return clamp_size(*size, x->min, x->max) == x->capacity.desired || check_cooled(r);
    }
    if (isnan(metric) || (type == STEP_SCALING && isnan(threshold)))
        return refuse(r->error, &SCALING_INVALID, "This policy needs a MetricValue%s.",
                      type == STEP_SCALING ? " and a BreachThreshold" : "");
    if (type == TARGET_TRACKING) return track_target(x, metric, size);
    *size = size_by_steps(x, metric - threshold);
    return true;
}

static struct slice reason_for(struct request *r) {
    struct slice alarm = value_text(r->input, "AlarmName"), policy = value_text(r->input, "PolicyName");
    if (alarm.ptr && r->call->caller.kind == IDENTITY_SERVER)
        return arena_printf(r->arena, "a monitor alarm %.*s triggered policy %.*s", SLICE_ARG(alarm),
                            SLICE_ARG(policy));
    return arena_printf(r->arena, "a user request executed policy %.*s", SLICE_ARG(policy));
}

bool scaling_execute_policy(struct request *r) {
    const struct value *settings = r->resource->value;
    struct execution x = {r, find_policy(r), .min = (int)value_int(settings, "MinSize", 0),
                          (int)value_int(settings, "MaxSize", 0)};
    if (!x.policy || !check_enabled(r)) return false;
    x.definition = value_get(x.policy->value, "Definition");
    if (!value_bool(x.definition, "Enabled", true))
        return refuse(r->error, &SCALING_INVALID, "The policy %.*s is disabled.",
                      SLICE_ARG(value_text(r->input, "PolicyName")));
    int desired = desired_now(r, r->resource), warming = warming_in(r, x.definition);
    x.capacity = (struct capacity){desired, MIN(warming, desired)};

    int64_t wanted;
    if (!choose_size(&x, &wanted)) return false;
    int size = clamp_size(wanted, x.min, x.max);
    if (size == desired) return true;
    struct value *group = value_copy(r->arena, settings);
    group_resize(r, group, size, reason_for(r));
    if (type_of_policy(x.definition) == SIMPLE_SCALING)
        group_start_cooldown(r, group,
                             value_int(x.definition, "Cooldown", value_int(group, "DefaultCooldown", 0)));
    return group_save(r, group);
}
