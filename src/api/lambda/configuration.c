/* A function's configuration: its defaults, and the rules for each setting. */
#include <ctype.h>

#include "api/lambda/handlers.h"
#include "base/encoding.h"
#include "base/json.h"
#include "monitor/log_store.h"
#include "workers/runtime.h"

enum {
    TIMEOUT_S_MAX = 900,
    MEMORY_MB_MIN = 128,
    MEMORY_MB_MAX = 10240,
    VARIABLES_BYTES_MAX = 4 * KIB,
    TMP_MB_MIN = 512,
    TMP_MB_MAX = 10240,
    HANDLER_MAX = 128,
    DESCRIPTION_MAX = 256,
    LOG_GROUP_MAX = 512
};

static const char DEFAULTS[] =
    "{\"Description\":\"\",\"Timeout\":3,\"MemorySize\":128,\"Version\":\"$LATEST\",\"PackageType\":\"Zip\","
    "\"Architectures\":[\"x86_64\"],\"EphemeralStorage\":{\"Size\":512},\"TracingConfig\":{\"Mode\":"
    "\"PassThrough\"},"
    "\"SnapStart\":{\"ApplyOn\":\"None\",\"OptimizationStatus\":\"Off\"},\"LoggingConfig\":{\"LogFormat\":"
    "\"Text\"},"
    "\"State\":\"Active\",\"LastUpdateStatus\":\"Successful\"}";

static const char *const PLAIN[] = {"Runtime",       "Role",        "Handler",          "Description",
                                    "Timeout",       "MemorySize",  "Architectures",    "EphemeralStorage",
                                    "TracingConfig", "Environment", "DeadLetterConfig", NULL};
static const char *const UNIMPLEMENTED[] = {
    "Layers", "ImageConfig", "ImageUri",          "S3Bucket",  "Publish",
    "DryRun", "VpcConfig",   "FileSystemConfigs", "KMSKeyArn", "CodeSigningConfigArn",
    NULL};
static const char *const RESERVED_VARIABLES[] = {"_HANDLER",
                                                 "_X_AMZN_TRACE_ID",
                                                 "AWS_ACCESS_KEY",
                                                 "AWS_ACCESS_KEY_ID",
                                                 "AWS_DEFAULT_REGION",
                                                 "AWS_EXECUTION_ENV",
                                                 "AWS_LAMBDA_FUNCTION_MEMORY_SIZE",
                                                 "AWS_LAMBDA_FUNCTION_NAME",
                                                 "AWS_LAMBDA_FUNCTION_VERSION",
                                                 "AWS_LAMBDA_INITIALIZATION_TYPE",
                                                 "AWS_LAMBDA_LOG_GROUP_NAME",
                                                 "AWS_LAMBDA_LOG_STREAM_NAME",
                                                 "AWS_LAMBDA_RUNTIME_API",
                                                 "AWS_REGION",
                                                 "AWS_SECRET_ACCESS_KEY",
                                                 "AWS_SESSION_TOKEN",
                                                 "LAMBDA_RUNTIME_DIR",
                                                 "LAMBDA_TASK_ROOT"};

static struct slice default_log_group(struct request *r) {
    return arena_printf(r->arena, "/aws/lambda/%.*s", SLICE_ARG(r->resource_name));
}

struct value *configuration_new(struct request *r) {
    struct value *c = value_new(r->arena, VALUE_OBJECT);
    value_add_text(r->arena, c, "FunctionName", r->resource_name);
    value_add_text(r->arena, c, "FunctionArn", function_arn(r->arena, r->server, r->resource_name));
    VALUE_EACH(setting, json_parse(r->arena, slice_of(DEFAULTS), r->error))
        value_append(c, setting->key, value_copy(r->arena, setting));
    value_add_text(r->arena, value_get(c, "LoggingConfig"), "LogGroup", default_log_group(r));
    return c;
}

void configuration_touch(struct request *r, struct value *configuration) {
    char now[ISO_TIME_SIZE];
    iso_time_write(now, broker_wall_ms(r->broker));
    value_set_text(r->arena, configuration, "LastModified", arena_printf(r->arena, "%.23s+0000", now));
    value_set_text(r->arena, configuration, "RevisionId", uuid_random(r->arena));
}

static bool is_made_of(struct slice text, size_t max, const char *symbols) {
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((uint8_t)text.ptr[i]) && (!text.ptr[i] || !strchr(symbols, text.ptr[i]))) return false;
    return text.len && text.len <= max;
}

/* `only` is the one value that Sluice has for it. */
static bool check_choice(struct request *r, const struct value *object, const char *member,
                         const char *only) {
    struct slice given = value_text(object, member);
    return !given.ptr || slice_is(given, only) ||
           refuse(r->error, &LAMBDA_INVALID, "Sluice does not implement the %s %.*s, only %s.", member,
                  SLICE_ARG(given), only);
}

static bool check_runtime(struct request *r, const struct value *configuration) {
    struct slice runtime = value_text(configuration, "Runtime"),
                 handler = value_text(configuration, "Handler");
    enum language language;
    if (runtime.ptr && !runtime_language(runtime, &language))
        return refuse(
            r->error, &LAMBDA_INVALID,
            "Sluice does not implement the runtime %.*s. It has nodejsNN.x, python3.N and provided.*.",
            SLICE_ARG(runtime));
    if (!runtime.ptr || (!handler.len && language != LANGUAGE_PROVIDED))
        return refuse(
            r->error, &LAMBDA_INVALID,
            "Runtime and Handler are mandatory parameters for functions created with deployment packages.");
    bool is_well_formed = handler.len <= HANDLER_MAX;
    for (size_t i = 0; i < handler.len; i++) is_well_formed &= (uint8_t)handler.ptr[i] > ' ';
    if (!is_well_formed)
        return refuse_constraint(r, "Handler", handler, "be at most 128 characters, with no white space");
    if (r->server->code->refusal) return refuse(r->error, &LAMBDA_INVALID, "%s", r->server->code->refusal);
    return runtime_check_installed(language, r->error);
}

/* New code or variables are as good as the role's keys, but Amazon asks for PassRole only when a role is
 * given. */
static bool check_role(struct request *r, const struct value *configuration) {
    struct slice role = value_text(r->input, "Role");
    struct identity service = identity_of_service(LAMBDA_PRINCIPAL, value_text(configuration, "FunctionArn")),
                    session;
    struct arn arn;
    if (!role.ptr) return true;
    if (!arn_parse(role, &arn) || !slice_is(arn.service, "iam") ||
        !slice_starts_with(arn.resource, S("role/")))
        return refuse_constraint(r, "Role", role,
                                 "be a role's ARN, as in arn:aws:iam::000000000000:role/NAME");
    if (!access_pass_role(r, role, LAMBDA_PRINCIPAL)) return false;
    return access_assume_role(r->api, r->arena, &service, role, r->resource_name, &session, r->error) ||
           refuse(r->error, &LAMBDA_INVALID,
                  "The role defined for the function cannot be assumed by Lambda. It must exist, and "
                  "trust " LAMBDA_PRINCIPAL ".");
}

static bool check_variables(struct request *r) {
    size_t bytes = 0;
    VALUE_EACH(variable, value_get(value_get(r->input, "Environment"), "Variables")) {
        for (size_t i = 0; i < COUNT_OF(RESERVED_VARIABLES); i++)
            if (slice_is(variable->key, RESERVED_VARIABLES[i]))
                return refuse(r->error, &LAMBDA_INVALID,
                              "Lambda was unable to configure your environment variables because the "
                              "environment variables "
                              "you have provided contains reserved keys that are currently not supported for "
                              "modification. "
                              "Reserved keys used in this request: %s",
                              RESERVED_VARIABLES[i]);
        if (!is_made_of(variable->key, VARIABLES_BYTES_MAX, "_") || !isalpha((uint8_t)variable->key.ptr[0]) ||
            slice_contains(variable->text, S("\0")))
            return refuse_constraint(
                r, "Environment.variables", variable->key,
                "be a letter and then letters, digits or underscores, with no NUL in its value");
        bytes += variable->key.len + variable->text.len;
    }
    return bytes <= VARIABLES_BYTES_MAX || refuse(r->error, &LAMBDA_INVALID,
                                                  "Lambda was unable to configure your environment variables "
                                                  "because the environment variables you have "
                                                  "provided exceeded the 4KB limit. Measured size: %zu bytes",
                                                  bytes);
}

static bool check_dead_letter_target(struct request *r) {
    struct slice target = value_text(value_get(r->input, "DeadLetterConfig"), "TargetArn");
    struct arn arn;
    if (!target.len) return true;
    if (!arn_parse(target, &arn) || (!slice_is(arn.service, "sqs") && !slice_is(arn.service, "sns")) ||
        slice_ends_with(target, S(".fifo")))
        return refuse(r->error, &LAMBDA_INVALID,
                      "The TargetArn of DeadLetterConfig must be a standard queue's or topic's ARN.");
    return true;
}

/* The server's notes are logged whatever the role may do, so the caller must be allowed into another group.
 */
static bool apply_logging(struct request *r, struct value *configuration) {
    const struct value *given = value_get(r->input, "LoggingConfig");
    struct slice group = value_text(given, "LogGroup");
    if (!given) return true;
    if (!group.len) group = default_log_group(r);
    if (!check_choice(r, given, "LogFormat", "Text")) return false;
    if (!is_made_of(group, LOG_GROUP_MAX, "._-/#"))
        return refuse_constraint(r, "LogGroup", group, "be a log group's name");
    value_set_text(r->arena, value_get(configuration, "LoggingConfig"), "LogGroup", group);
    struct slice arn = arn_make(r->arena, r->server, "logs",
                                arena_printf(r->arena, "log-group:%.*s:log-stream:*", SLICE_ARG(group)));
    return slice_equal(group, default_log_group(r)) ||
           access_require(r, "logs:PutLogEvents", arn,
                          catalog_get(r->broker, r->arena, LOG_GROUP_KIND, group));
}

static void drop_if_empty(struct value *configuration, const char *member, const char *inner) {
    struct value *setting = value_get(configuration, member);
    if (!value_count(value_get(setting, inner)) && !value_text(setting, inner).len)
        value_remove(configuration, setting);
}

bool configuration_apply(struct request *r, struct value *configuration) {
    struct slice description = value_text(r->input, "Description");
    take_members(r, configuration, PLAIN);
    drop_if_empty(configuration, "Environment", "Variables");
    drop_if_empty(configuration, "DeadLetterConfig", "TargetArn");
    struct value *storage = value_get(configuration, "EphemeralStorage");
    if (!value_get(storage, "Size")) value_add_int(r->arena, storage, "Size", TMP_MB_MIN);
    return check_choice(r, r->input, "PackageType", "Zip") && check_unused(r, r->input, UNIMPLEMENTED) &&
           check_unused(r, value_get(r->input, "Code"), UNIMPLEMENTED) &&
           check_choice(r, value_get(r->input, "SnapStart"), "ApplyOn", "None") &&
           check_range(r, r->input, "Timeout", 1, TIMEOUT_S_MAX) &&
           check_range(r, r->input, "MemorySize", MEMORY_MB_MIN, MEMORY_MB_MAX) &&
           check_range(r, value_get(r->input, "EphemeralStorage"), "Size", TMP_MB_MIN, TMP_MB_MAX) &&
           (utf8_length(description) <= DESCRIPTION_MAX ||
            refuse_constraint(r, "Description", description, "have length less than or equal to 256")) &&
           check_runtime(r, configuration) && check_variables(r) && check_dead_letter_target(r) &&
           apply_logging(r, configuration) && check_role(r, configuration);
}
