#include <math.h>

#include "api/access.h"
#include "api/arn.h"
#include "api/autoscaling/autoscaling.h"
#include "api/cloudwatch/alarm.h"
#include "api/sns/documents.h"

struct target {
    const char *service, *action;
    bool repeats; /* every minute, for as long as the state lasts */
    /* `resource` is the last part of the action's ARN. */
    bool (*check)(struct request *r, struct slice resource);
    void (*prepare)(struct api *api, struct slice resource, const struct transition *t, struct call *call);
};

static bool refuse_action(struct request *r, struct slice arn) {
    return refuse(
        r->error, &CW_VALIDATION,
        "Sluice does not implement the alarm action %.*s. Give the ARN of a topic or of a scaling policy.",
        SLICE_ARG(slice_head(arn, 300)));
}

static bool check_topic(struct request *r, struct slice name) {
    if (!is_plain_name(name, 256)) return refuse_action(r, name);
    return access_require(r, "sns:Publish", arn_make(r->arena, r->server, "sns", name),
                          catalog_get(r->broker, r->arena, TOPIC_KIND, name));
}

static void prepare_publish(struct api *api, struct slice name, const struct transition *t,
                            struct call *call) {
    struct arena *a = call->arena;
    call->caller =
        identity_of_service("cloudwatch.amazonaws.com", alarm_arn(a, api_options(api), t->alarm->name));
    call->input = notification_of(a, api_options(api), t);
    value_add_text(a, call->input, "TopicArn", arn_make(a, api_options(api), "sns", name));
}

static bool check_policy(struct request *r, struct slice resource) {
    struct slice group, policy;
    if (!scaling_policy_names(resource, &group, &policy)) return refuse_action(r, resource);
    return access_require(r, "autoscaling:ExecutePolicy", group_arn(r->arena, r->server, group),
                          catalog_get(r->broker, r->arena, GROUP_KIND, group));
}

/* A group has no policy that could admit a service, so the server acts on the word of whoever set the action.
 */
static void prepare_scaling(struct api *api, struct slice resource, const struct transition *t,
                            struct call *call) {
    struct arena *a = call->arena;
    struct slice group = NO_SLICE, policy = NO_SLICE;
    double threshold = alarm_of(t->alarm)->rule.threshold;
    scaling_policy_names(resource, &group, &policy);
    call->caller = api_self(api);
    call->input = value_new(a, VALUE_OBJECT);
    value_add_text(a, call->input, "AutoScalingGroupName", group);
    value_add_text(a, call->input, "PolicyName", policy);
    value_add_bool(a, call->input, "HonorCooldown", true);
    add_real(a, call->input, "MetricValue", isnan(t->latest) ? threshold : t->latest);
    add_real(a, call->input, "BreachThreshold", threshold);
    value_add_text(a, call->input, "AlarmName", arena_copy(a, t->alarm->name));
}

static const struct target TARGETS[] = {
    {"sns", "Publish", false, check_topic, prepare_publish},
    {"autoscaling", "ExecutePolicy", true, check_policy, prepare_scaling},
};

static const struct target *target_of(struct slice text, struct arn *arn) {
    for (size_t i = 0; i < COUNT_OF(TARGETS) && arn_parse(text, arn); i++)
        if (slice_is(arn->service, TARGETS[i].service)) return &TARGETS[i];
    return NULL;
}

bool check_alarm_action(struct request *r, struct slice arn) {
    struct arn parts;
    const struct target *target = target_of(arn, &parts);
    return target ? target->check(r, parts.resource) : refuse_action(r, arn);
}

bool prepare_alarm_action(struct api *api, struct slice arn, const struct transition *t, bool is_repeat,
                          struct call *call) {
    struct arn parts;
    const struct target *target = target_of(arn, &parts);
    if (!target || (is_repeat && !target->repeats)) return false;
    call->service = slice_of(target->service);
    call->action = slice_of(target->action);
    target->prepare(api, parts.resource, t, call);
    return true;
}
