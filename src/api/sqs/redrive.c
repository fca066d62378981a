/* The two attributes that tie a queue to its dead-letter queue. */
#include <inttypes.h>

#include "api/access.h"
#include "api/sqs/handlers.h"
#include "base/json.h"

enum { RECEIVE_COUNT_MAX = 1000, SOURCE_ARNS_MAX = 10, POLICY_BYTES_MAX = 8 * KIB };

static const struct value *parse_object(struct request *r, struct slice text) {
    struct error ignored;
    const struct value *policy = text.len <= POLICY_BYTES_MAX ? json_parse(r->arena, text, &ignored) : NULL;
    return value_has_members(policy) ? policy : NULL;
}

bool read_redrive_policy(struct request *r, struct slice *text) {
    const char *name = "RedrivePolicy";
    const struct value *policy = parse_object(r, *text), *given_count = value_get(policy, "maxReceiveCount");
    struct slice arn = value_text(policy, "deadLetterTargetArn");
    if (!policy)
        return refuse(
            r->error, &SQS_ATTRIBUTE_VALUE,
            "Invalid value for the parameter RedrivePolicy. Reason: Redrive policy is not a valid JSON map.");
    if (!given_count || !arn.ptr)
        return refuse_value(r->error, *text, name, "Redrive policy does not contain mandatory attribute: %s.",
                            given_count ? "deadLetterTargetArn" : "maxReceiveCount");
    if (policy->count > 2)
        return refuse_value(
            r->error, *text, name,
            "Only following attributes are supported: [deadLetterTargetArn, maxReceiveCount].");

    int64_t count;
    struct slice count_text =
        given_count->type == VALUE_TEXT ? given_count->text : json_text(r->arena, given_count);
    if (!slice_to_int(count_text, &count) || count < 1 || count > RECEIVE_COUNT_MAX)
        return refuse_value(
            r->error, *text, name,
            "Invalid value for maxReceiveCount: %.*s, valid values are from 1 to 1000 both inclusive.",
            SLICE_ARG(count_text));

    const struct document *target = queue_by_arn(r, arn);
    /* Dead letters are sent on the word of whoever chose their queue. */
    bool chosen_before =
        target && r->resource && slice_equal(queue_settings(r->resource)->dead_letter_queue, target->name);
    if (!chosen_before &&
        !access_require(r, "sqs:SendMessage", queue_arn(r, slice_after_last(arn, ':')), target))
        return false;
    if (!target) return refuse_value(r->error, *text, name, "Dead letter target does not exist.");
    if (queue_settings(target)->fifo != slice_ends_with(r->resource_name, S(".fifo")))
        return refuse_value(r->error, *text, name,
                            "Dead-letter queue must be same type of queue as the source..");
    if (!queue_accepts_dead_letters(queue_settings(target), r->resource_name))
        return refuse_value(
            r->error,
            arena_printf(r->arena, "RedrivePolicy(maxReceiveCount=%" PRId64 ", deadLetterTargetArn=%.*s)",
                         count, SLICE_ARG(arn)),
            name,
            "The value for the dead-letter queue's RedriveAllowPolicy attribute prevents you from completing "
            "this request.");

    /* Compact and with a number, or Terraform sees a change at every plan. */
    struct value *stored = value_new(r->arena, VALUE_OBJECT);
    value_add_text(r->arena, stored, "deadLetterTargetArn", arn);
    value_add_int(r->arena, stored, "maxReceiveCount", count);
    *text = json_text(r->arena, stored);
    return true;
}

static bool is_well_formed(const struct value *policy) {
    struct slice permission = value_text(policy, "redrivePermission");
    const struct value *sources = value_get(policy, "sourceQueueArns");
    struct arn arn;
    VALUE_EACH(source, sources) {
        if (!arn_parse(value_as_text(source), &arn)) return false;
    }
    return (slice_is(permission, "allowAll") || slice_is(permission, "denyAll") ||
            slice_is(permission, "byQueue")) &&
           (!sources || sources->type == VALUE_LIST) && policy->count == (sources ? 2 : 1);
}

bool read_redrive_allow_policy(struct request *r, struct slice *text) {
    const struct value *policy = parse_object(r, *text);
    if (!policy || !is_well_formed(policy))
        return refuse(r->error, &SQS_ATTRIBUTE_VALUE,
                      "Invalid value for the parameter RedriveAllowPolicy. Reason: Amazon SQS can't create "
                      "the redrive allow policy, as it’s in an unsupported format.");

    size_t sources = value_count(value_get(policy, "sourceQueueArns"));
    bool by_queue = slice_is(value_text(policy, "redrivePermission"), "byQueue");
    const char *fault = NULL;
    if (sources > SOURCE_ARNS_MAX) fault = "The maximum number of source queue ARNs you can specify is 10.";
    if (by_queue && !sources)
        fault = "When you specify the byQueue permission type, you must also specify one or more "
                "sourceQueueArns values.";
    if (!by_queue && sources)
        fault = "To specify one or more source queue ARNs, you must set redrivePermission to byQueue.";
    if (fault)
        return refuse_value(r->error, *text, "RedriveAllowPolicy",
                            "Amazon SQS can't create the redrive allow policy. %s", fault);
    *text = json_text(r->arena, policy);
    return true;
}
