/* What is set on a function beside its configuration: reserved concurrency, the retries of events, and tags.
 */
#include "api/lambda/engine.h"
#include "api/lambda/handlers.h"
#include "api/tags.h"
#include "broker/index.h"
#include "workers/archive.h"
#include "workers/confinement.h"

enum { RESERVABLE = 900, EVENT_AGE_S_MIN = 60 };

#define RESERVED "ReservedConcurrentExecutions"
#define EVENT_CONFIG "EventInvokeConfig"

static bool save_without(struct request *r, const char *member) {
    struct value *function = edit_resource(r);
    value_remove(function, value_get(function, member));
    return save_resource(r, FUNCTION_KIND, function, NULL, 0);
}

static void add_if_reserving(struct arena *a, const struct document *function, struct value *keys) {
    if (value_int(function->value, "Reserved", 0)) value_add_text(a, keys, NULL, S(RESERVED));
}

static int64_t total_reserved(struct request *r) {
    static const struct index RESERVING = {FUNCTION_KIND, add_if_reserving};
    struct document_page all = index_list(r->broker, r->arena, &RESERVING, S(RESERVED), NO_SLICE, RESERVABLE);
    int64_t total = 0;
    for (size_t i = 0; i < all.count; i++) total += value_int(all.documents[i]->value, "Reserved", 0);
    return total;
}

bool lambda_put_function_concurrency(struct request *r) {
    int64_t wanted = value_int(r->input, RESERVED, 0);
    int64_t left = RESERVABLE - total_reserved(r) + value_int(r->resource->value, "Reserved", 0);
    if (!check_range(r, r->input, RESERVED, 0, INT32_MAX)) return false;
    if (wanted > left)
        return refuse(r->error, &LAMBDA_INVALID,
                      "Specified " RESERVED
                      " for function decreases account's UnreservedConcurrentExecution below its "
                      "minimum value of [100]. At most %lld can be reserved.",
                      (long long)left);
    struct value *function = edit_resource(r);
    value_set_int(r->arena, function, "Reserved", wanted);
    value_add_int(r->arena, r->output, RESERVED, wanted);
    return save_resource(r, FUNCTION_KIND, function, NULL, 0);
}

bool lambda_get_function_concurrency(struct request *r) {
    int64_t reserved = value_int(r->resource->value, "Reserved", -1);
    if (reserved >= 0) value_add_int(r->arena, r->output, RESERVED, reserved);
    return true;
}

bool lambda_delete_function_concurrency(struct request *r) { return save_without(r, "Reserved"); }

bool lambda_get_account_settings(struct request *r) {
    struct arena *a = r->arena;
    struct document_page all = catalog_list(r->broker, a, FUNCTION_KIND, NO_SLICE, NO_SLICE, SIZE_MAX);
    int64_t code_bytes = 0;
    for (size_t i = 0; i < all.count; i++)
        code_bytes += value_int(value_get(all.documents[i]->value, "Configuration"), "CodeSize", 0);
    struct value *limit = value_add(a, r->output, "AccountLimit", VALUE_OBJECT),
                 *usage = value_add(a, r->output, "AccountUsage", VALUE_OBJECT);
    value_add_int(a, limit, "CodeSizeZipped", ZIP_BYTES_MAX);
    value_add_int(a, limit, "CodeSizeUnzipped", UNZIPPED_BYTES_MAX);
    value_add_int(a, limit, "ConcurrentExecutions", r->server->code->concurrency + total_reserved(r));
    value_add_int(a, limit, "UnreservedConcurrentExecutions", r->server->code->concurrency);
    value_add_int(a, usage, "FunctionCount", (int64_t)all.count);
    value_add_int(a, usage, "TotalCodeSize", code_bytes);
    return true;
}

/* Asynchronous invocations. */

static bool save_event_config(struct request *r, struct value *config) {
    if (!check_unused(r, r->input, (const char *[]){"DestinationConfig", NULL}) ||
        !check_range(r, r->input, "MaximumRetryAttempts", 0, EVENT_RETRIES_MAX) ||
        !check_range(r, r->input, "MaximumEventAgeInSeconds", EVENT_AGE_S_MIN, EVENT_AGE_S_MAX))
        return false;
    struct value *function = edit_resource(r);
    take_members(r, config, (const char *[]){"MaximumRetryAttempts", "MaximumEventAgeInSeconds", NULL});
    value_set_text(
        r->arena, config, "FunctionArn",
        arena_printf(r->arena, "%s:$LATEST", function_arn(r->arena, r->server, r->resource_name).ptr));
    value_set_int(r->arena, config, "LastModified", broker_wall_ms(r->broker) / 1000);
    r->output = value_copy(r->arena, value_set(function, S(EVENT_CONFIG), config));
    return save_resource(r, FUNCTION_KIND, function, NULL, 0);
}

bool lambda_get_function_event_invoke_config(struct request *r) {
    r->output = value_copy(r->arena, value_get(r->resource->value, EVENT_CONFIG));
    return r->output ||
           refuse(r->error, &LAMBDA_NOT_FOUND, "The function %s:$LATEST doesn't have an EventInvokeConfig",
                  function_arn(r->arena, r->server, r->resource_name).ptr);
}

bool lambda_put_function_event_invoke_config(struct request *r) { return save_event_config(r, r->output); }

bool lambda_update_function_event_invoke_config(struct request *r) {
    return lambda_get_function_event_invoke_config(r) && save_event_config(r, r->output);
}

bool lambda_delete_function_event_invoke_config(struct request *r) { return save_without(r, EVENT_CONFIG); }

bool lambda_list_function_event_invoke_configs(struct request *r) {
    struct value *list = value_add(r->arena, r->output, "FunctionEventInvokeConfigs", VALUE_LIST),
                 *config = value_copy(r->arena, value_get(r->resource->value, EVENT_CONFIG));
    if (config) value_append(list, NO_SLICE, config);
    return true;
}

/* Tags, of triggers too. */

bool lambda_tag_resource(struct request *r) {
    struct value *resource = edit_resource(r);
    return tags_add(r, resource, value_get(r->input, "Tags"), &LAMBDA_INVALID) &&
           (is_needless(r, resource) ||
            catalog_put(r->broker, r->resource->kind, r->resource_name, resource, r->error));
}

bool lambda_untag_resource(struct request *r) {
    struct value *resource = edit_resource(r);
    return tags_remove(r, resource, value_get(r->input, "TagKeys"), &LAMBDA_INVALID) &&
           catalog_put(r->broker, r->resource->kind, r->resource_name, resource, r->error);
}

bool lambda_list_tags(struct request *r) {
    value_append(r->output, S("Tags"), tags_of(r->arena, r->resource));
    return true;
}
