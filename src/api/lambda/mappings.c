/* Event source mappings, which the rest of Sluice calls triggers. */
#include "api/lambda/engine.h"
#include "api/lambda/handlers.h"
#include "api/tags.h"
#include "base/json.h"
#include "base/pattern.h"
#include "broker/messages.h"

enum {
    BATCH_SIZE_MAX = 10000,
    WINDOW_S_MAX = 300,
    CONCURRENCY_MIN = 2,
    CONCURRENCY_MAX = 1000,
    PATTERN_MAX = 4096
};

#define WINDOW "MaximumBatchingWindowInSeconds"

static const char DEFAULTS[] =
    "{\"BatchSize\":10,\"" WINDOW "\":0,\"FunctionResponseTypes\":[],\"State\":\"Enabled\","
    "\"StateTransitionReason\":\"USER_INITIATED\"}";
static const char *const PLAIN[] = {"BatchSize",      WINDOW,          "FunctionResponseTypes",
                                    "FilterCriteria", "ScalingConfig", NULL};
static const char *const UNIMPLEMENTED[] = {"StartingPosition",
                                            "DestinationConfig",
                                            "ParallelizationFactor",
                                            "KMSKeyArn",
                                            "BisectBatchOnFunctionError",
                                            "ProvisionedPollerConfig",
                                            "MetricsConfig",
                                            "MaximumRetryAttempts",
                                            "MaximumRecordAgeInSeconds",
                                            "TumblingWindowInSeconds",
                                            NULL};

static bool check_filters(struct request *r) {
    const struct value *filters = value_get(value_get(r->input, "FilterCriteria"), "Filters");
    if (value_count(filters) > FILTERS_MAX)
        return refuse(r->error, &LAMBDA_INVALID, "An event source mapping may have at most %d filters.",
                      FILTERS_MAX);
    VALUE_EACH(filter, filters) {
        struct slice pattern = value_text(filter, "Pattern");
        if (pattern.len > PATTERN_MAX)
            return refuse_constraint(r, "Pattern", pattern, "have length less than or equal to 4096");
        if (!pattern_compile(r->arena, pattern, r->error))
            return refuse(r->error, &LAMBDA_INVALID, "Invalid filter pattern definition. %s",
                          r->error->message);
    }
    return true;
}

static bool check_settings(struct request *r, const struct value *mapping, bool fifo) {
    VALUE_EACH(type, value_get(mapping, "FunctionResponseTypes")) {
        if (!slice_is(type->text, "ReportBatchItemFailures"))
            return refuse_constraint(r, "FunctionResponseTypes", type->text,
                                     "satisfy enum value set: [ReportBatchItemFailures]");
    }
    if (!check_unused(r, r->input, UNIMPLEMENTED) ||
        !check_range(r, mapping, "BatchSize", 1, BATCH_SIZE_MAX) ||
        !check_range(r, mapping, WINDOW, 0, WINDOW_S_MAX) || !check_filters(r) ||
        !check_range(r, value_get(mapping, "ScalingConfig"), "MaximumConcurrency", CONCURRENCY_MIN,
                     CONCURRENCY_MAX))
        return false;
    bool is_large = value_int(mapping, "BatchSize", 0) > BATCH_MAX,
         has_window = value_int(mapping, WINDOW, 0) > 0;
    if (fifo && has_window)
        return refuse(r->error, &LAMBDA_INVALID, "Batching window is not supported for FIFO queues");
    if (fifo && is_large)
        return refuse(r->error, &LAMBDA_INVALID, "BatchSize can be at most 10 for FIFO queues");
    return !is_large || has_window ||
           refuse(r->error, &LAMBDA_INVALID,
                  "Maximum batch window in seconds must be greater than 0 if maximum batch size is greater "
                  "than 10");
}

static bool check_role_can_poll(struct request *r, const struct value *configuration, struct slice arn,
                                const struct document *queue) {
    static const char *const NEEDED[] = {"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"};
    struct call as_role = {.arena = r->arena, .executor = r->call->executor};
    struct request question = *r;
    question.call = &as_role;
    if (!function_session(r->api, r->arena, configuration, &as_role.caller, r->error))
        return refuse(r->error, &LAMBDA_INVALID,
                      "The role defined for the function cannot be assumed by Lambda.");
    for (size_t i = 0; i < COUNT_OF(NEEDED); i++)
        if (!access_allows(&question, NEEDED[i], arn, queue))
            return refuse(r->error, &LAMBDA_INVALID,
                          "The function execution role does not have permissions to call %s on SQS",
                          NEEDED[i] + strlen("sqs:"));
    return true;
}

static bool check_both_ends(struct request *r, const struct value *trigger) {
    const struct document *function = catalog_get(r->broker, r->arena, FUNCTION_KIND,
                                                  value_text(trigger, "Function")),
                          *queue = catalog_get(r->broker, r->arena, QUEUE_KIND, value_text(trigger, "Queue"));
    if (!function) return refuse(r->error, &LAMBDA_INVALID, "Function does not exist");
    const struct value *configuration = value_get(function->value, "Configuration");
    if (!check_role_can_poll(r, configuration, value_text(value_get(trigger, "Mapping"), "EventSourceArn"),
                             queue))
        return false;
    if (!queue)
        return refuse(r->error, &LAMBDA_INVALID,
                      "Error occurred while ReceiveMessage. SQS Error Code: "
                      "AWS.SimpleQueueService.NonExistentQueue. SQS "
                      "Error Message: The specified queue does not exist.");
    int timeout_s = (int)value_int(configuration, "Timeout", 0),
        visibility_s = queue_settings(queue)->visibility_s;
    return timeout_s <= visibility_s ||
           refuse(r->error, &LAMBDA_INVALID,
                  "Queue visibility timeout: %d seconds is less than Function timeout: %d seconds",
                  visibility_s, timeout_s);
}

static void add_queue(struct arena *a, const struct document *trigger, struct value *keys) {
    value_add_text(a, keys, NULL, value_text(trigger->value, "Queue"));
}

static void add_function(struct arena *a, const struct document *trigger, struct value *keys) {
    value_add_text(a, keys, NULL, value_text(trigger->value, "Function"));
}

static const struct index BY_QUEUE = {TRIGGER_KIND, add_queue}, BY_FUNCTION = {TRIGGER_KIND, add_function};

static bool check_unique(struct request *r, const struct value *trigger) {
    struct slice function = value_text(trigger, "Function"), queue = value_text(trigger, "Queue");
    struct document_page all = index_list(r->broker, r->arena, &BY_QUEUE, queue, NO_SLICE, SIZE_MAX);
    for (size_t i = 0; i < all.count; i++) {
        const struct document *other = all.documents[i];
        if (other != r->resource && slice_equal(value_text(other->value, "Function"), function))
            return refuse(r->error, &LAMBDA_CONFLICT,
                          "An event source mapping with SQS arn (\" %.*s \") and function (\" %.*s \") "
                          "already exists. Please "
                          "update or delete the existing mapping with UUID %.*s",
                          SLICE_ARG(value_text(value_get(trigger, "Mapping"), "EventSourceArn")),
                          SLICE_ARG(function), SLICE_ARG(other->name));
    }
    return true;
}

static bool apply_and_save(struct request *r, struct value *trigger) {
    struct arena *a = r->arena;
    struct value *mapping = value_get(trigger, "Mapping"), *filters, *scaling;
    struct slice reference = value_text(r->input, "FunctionName"), function = value_text(trigger, "Function");
    if (reference.ptr && !read_function_name(r, reference, &function)) return false;
    bool enabled = value_bool(r->input, "Enabled", slice_is(value_text(mapping, "State"), "Enabled"));
    value_set_text(a, trigger, "Function", function);
    value_set_text(a, mapping, "FunctionArn", function_arn(a, r->server, function));
    value_set_text(a, mapping, "State", enabled ? S("Enabled") : S("Disabled"));
    take_members(r, mapping, PLAIN);
    filters = value_get(mapping, "FilterCriteria");
    scaling = value_get(mapping, "ScalingConfig");
    if (!value_count(value_get(filters, "Filters"))) value_remove(mapping, filters);
    if (!value_count(scaling)) value_remove(mapping, scaling);

    /* A trigger can be turned off whatever has become of its queue, function or role. */
    bool turns_off = r->resource && !enabled;
    if (!check_settings(r, mapping, slice_ends_with(value_text(trigger, "Queue"), S(".fifo"))) ||
        (!turns_off && !check_both_ends(r, trigger)) || !check_unique(r, trigger))
        return false;
    if (!is_needless(r, trigger)) value_set_int(a, mapping, "LastModified", broker_wall_ms(r->broker) / 1000);
    r->output = value_copy(a, mapping);
    return save_resource(r, TRIGGER_KIND, trigger, NULL, 0);
}

bool lambda_create_event_source_mapping(struct request *r) {
    struct arena *a = r->arena;
    struct slice queue = arn_resource(value_text(r->input, "EventSourceArn"), "sqs");
    if (!queue.len)
        return refuse(r->error, &LAMBDA_INVALID, "Unrecognized event source. Sluice has SQS queues only.");
    r->resource_name = uuid_random(a);
    struct slice arn = trigger_arn(r, r->resource_name);
    struct value *trigger = value_new(a, VALUE_OBJECT), *tags = value_get(r->input, "Tags"),
                 *mapping = value_append(trigger, S("Mapping"), json_parse(a, slice_of(DEFAULTS), r->error));
    value_add_text(a, trigger, "Queue", queue);
    value_add_text(a, mapping, "UUID", r->resource_name);
    value_add_text(a, mapping, "EventSourceMappingArn", arn);
    value_add_text(a, mapping, "EventSourceArn", arn_make(a, r->server, "sqs", queue));
    return tags_add(r, trigger, tags, &LAMBDA_INVALID) &&
           (!value_count(tags) || access_require(r, "lambda:TagResource", arn, NULL)) &&
           apply_and_save(r, trigger);
}

bool lambda_update_event_source_mapping(struct request *r) { return apply_and_save(r, edit_resource(r)); }

bool lambda_get_event_source_mapping(struct request *r) {
    r->output = value_get(edit_resource(r), "Mapping");
    return true;
}

bool lambda_delete_event_source_mapping(struct request *r) {
    lambda_get_event_source_mapping(r);
    value_set_text(r->arena, r->output, "State", S("Deleting"));
    return save_resource(r, TRIGGER_KIND, NULL, NULL, 0);
}

static struct value *mapping_if_asked_for(struct request *r, const struct document *trigger) {
    struct slice function = value_text(r->input, "FunctionName");
    if (function.ptr && !slice_equal(function_name_in(function), value_text(trigger->value, "Function")))
        return NULL;
    return value_copy(r->arena, value_get(trigger->value, "Mapping"));
}

bool lambda_list_event_source_mappings(struct request *r) {
    struct slice function = value_text(r->input, "FunctionName"),
                 source = value_text(r->input, "EventSourceArn");
    struct selection triggers = {TRIGGER_KIND};
    if (function.ptr) triggers = (struct selection){.index = &BY_FUNCTION, function_name_in(function)};
    if (source.ptr) triggers = (struct selection){.index = &BY_QUEUE, arn_resource(source, "sqs")};
    return lambda_page(r, triggers, "EventSourceMappings", mapping_if_asked_for);
}
