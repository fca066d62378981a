/* Names, ARNs and errors, and the small pieces of input and output that the actions share. */
#include <inttypes.h>

#include "api/arn.h"
#include "api/autoscaling/engine.h"
#include "api/paging.h"
#include "base/encoding.h"

enum { RECORDS_DEFAULT = 50, RECORDS_MAX = 100, SHOWN_MAX = 255 };

const struct error_kind SCALING_INVALID = {"ValidationError", "ValidationError", 400},
                        SCALING_IN_PROGRESS = {"ScalingActivityInProgress", "ScalingActivityInProgress", 400},
                        SCALING_IN_USE = {"ResourceInUse", "ResourceInUse", 400},
                        SCALING_LIMIT = {"LimitExceeded", "LimitExceeded", 400};

struct slice id_from(struct arena *a, struct slice text) {
    uint8_t digest[SHA256_LEN];
    char id[UUID_TEXT_LEN];
    sha256(text, digest);
    uuid_write(id, digest);
    return arena_copy(a, slice_at(id, sizeof id));
}

struct slice group_arn(struct arena *a, const struct api_options *server, struct slice name) {
    return arn_make(a, server, "autoscaling",
                    arena_printf(a, "autoScalingGroup:%s:autoScalingGroupName/%.*s", id_from(a, name).ptr,
                                 SLICE_ARG(name)));
}

struct slice scaling_policy_arn(struct arena *a, const struct api_options *server, struct slice group,
                                struct slice policy) {
    struct slice names =
        arena_printf(a, "autoScalingGroupName/%.*s:policyName/%.*s", SLICE_ARG(group), SLICE_ARG(policy));
    return arn_make(a, server, "autoscaling",
                    arena_printf(a, "scalingPolicy:%s:%s", id_from(a, names).ptr, names.ptr));
}

bool scaling_policy_names(struct slice resource, struct slice *group, struct slice *policy) {
    struct slice id;
    *policy = resource;
    return slice_take_prefix(policy, S("scalingPolicy:")) && slice_next(policy, ':', &id) &&
           slice_take_prefix(policy, S("autoScalingGroupName/")) && slice_next(policy, ':', group) &&
           slice_take_prefix(policy, S("policyName/")) && group->len && policy->len;
}

bool scaling_policy_in_arn(struct slice arn, struct slice *group, struct slice *policy) {
    struct arn parts;
    return arn_parse(arn, &parts) && slice_is(parts.service, "autoscaling") &&
           scaling_policy_names(parts.resource, group, policy);
}

static bool look_up(struct request *r, struct slice name) {
    r->resource_name = name;
    r->resource = catalog_get(r->broker, r->arena, GROUP_KIND, name);
    return true;
}

static bool locate(struct request *r) { return look_up(r, value_text(r->input, "AutoScalingGroupName")); }

static bool locate_by_policy(struct request *r) {
    struct slice group, policy;
    if (scaling_policy_in_arn(value_text(r->input, "PolicyName"), &group, &policy)) {
        value_set_text(r->arena, r->input, "AutoScalingGroupName", group);
        value_set_text(r->arena, r->input, "PolicyName", policy);
    }
    return value_get(r->input, "AutoScalingGroupName")
               ? locate(r)
               : refuse(r->error, &SCALING_INVALID,
                        "Give an AutoScalingGroupName, or the policy's ARN as its PolicyName.");
}

static bool locate_by_instance(struct request *r) {
    struct slice id = value_text(r->input, "InstanceId");
    VALUE_EACH(worker, workers_now(r, NO_SLICE)) {
        if (slice_equal(value_text(worker, "InstanceId"), id))
            return look_up(r, value_text(worker, "AutoScalingGroupName"));
    }
    return look_up(r, S("*"));
}

static bool refuse_no_instance(struct request *r) {
    struct slice id = value_text(r->input, "InstanceId");
    return refuse(r->error, &SCALING_INVALID,
                  "Instance Id not found - No managed instance found for instance ID: %.*s",
                  SLICE_ARG(slice_head(id, SHOWN_MAX)));
}

static bool refuse_no_group(struct request *r) {
    return refuse(
        r->error, &SCALING_INVALID,
        "AutoScalingGroup name not found - %.*s is not among the groups of the server's config file.",
        SLICE_ARG(slice_head(r->resource_name, SHOWN_MAX)));
}

static struct slice arn_of(const struct request *r) {
    return group_arn(r->arena, r->server, r->resource_name);
}

const struct resource_type GROUP_BY_NAME = {locate, refuse_no_group, arn_of},
                           GROUP_TO_DECLARE = {locate, NULL, arn_of},
                           GROUP_OF_POLICY = {locate_by_policy, refuse_no_group, arn_of},
                           GROUP_OF_INSTANCE = {locate_by_instance, refuse_no_instance, arn_of};

bool check_between(struct request *r, const struct value *object, const char *key, int64_t min, int64_t max) {
    int64_t number = value_int(object, key, min);
    return (number >= min && number <= max) ||
           refuse(r->error, &SCALING_INVALID, "%s must be from %" PRId64 " to %" PRId64 ".", key, min, max);
}

bool check_absent(struct request *r, const struct value *object, const char *const *unimplemented) {
    for (; *unimplemented; unimplemented++) {
        const struct value *member = value_get(object, *unimplemented);
        if (member && (member->type != VALUE_LIST || member->count))
            return refuse(r->error, &SCALING_INVALID, "Sluice does not implement %s.", *unimplemented);
    }
    return true;
}

double number_in(const struct value *object, const char *key, double otherwise) {
    const struct value *number = value_get(object, key);
    if (!number) return otherwise;
    return number->type == VALUE_REAL ? number->real : (double)number->integer;
}

void copy_member(struct arena *a, struct value *to, const struct value *from, const char *key) {
    const struct value *member = value_get(from, key);
    if (member) value_set(to, slice_of(key), value_copy(a, member));
}

bool records_start(struct request *r, const char *member, struct records *records) {
    *records = (struct records){r, value_add(r->arena, r->output, member, VALUE_LIST),
                                .limit = (size_t)value_int(r->input, "MaxRecords", RECORDS_DEFAULT)};
    return check_between(r, r->input, "MaxRecords", 1, RECORDS_MAX) &&
           (page_token_read(r, value_text(r->input, "NextToken"), &records->after) ||
            refuse(r->error, &CW_INVALID_TOKEN, "The NextToken is not one that this action gave."));
}

struct value *records_add(struct records *records, struct slice key) {
    struct request *r = records->request;
    if (slice_compare(key, records->after) <= 0) return NULL;
    if (records->items->count < records->limit) {
        records->last = key;
        return value_add(r->arena, records->items, NULL, VALUE_OBJECT);
    }
    if (!value_get(r->output, "NextToken"))
        value_add_text(r->arena, r->output, "NextToken", page_token_make(r, records->last));
    return NULL;
}
