/* The table of Lambda actions, with the shapes of their inputs. Members that Sluice does not implement are
 * here too, so that they are refused and not ignored. */
#include "api/lambda/engine.h"
#include "api/lambda/handlers.h"

enum { REQUEST_BYTES_MAX = 70167211 };

// clang-format off
#define TEXT(name) {name, VALUE_TEXT}
#define NUMBER(name) {name, VALUE_INT}
#define SWITCH(name) {name, VALUE_BOOL}
#define TEXTS(name) {name, VALUE_LIST, VALUE_TEXT}
#define NEEDED(name) {name, VALUE_TEXT, .required = true}
#define OBJECT(name, ...) {name, VALUE_OBJECT, .members = SHAPE(__VA_ARGS__)}
#define TAGS {"Tags", VALUE_MAP, VALUE_TEXT}
#define NAME NEEDED("FunctionName"), TEXT("Qualifier")
#define PAGE TEXT("Marker"), NUMBER("MaxItems")
/* The zip stays in base64 until it is off the event loop. */
#define SOURCE TEXT("ZipFile"), TEXT("S3Bucket"), TEXT("ImageUri")
#define DESTINATIONS \
    OBJECT("DestinationConfig", OBJECT("OnSuccess", TEXT("Destination")), OBJECT("OnFailure", TEXT("Destination")))
#define SETTINGS \
    TEXT("Runtime"), TEXT("Handler"), TEXT("Description"), NUMBER("Timeout"), NUMBER("MemorySize"), \
    OBJECT("Environment", {"Variables", VALUE_MAP, VALUE_TEXT}), OBJECT("DeadLetterConfig", TEXT("TargetArn")), \
    OBJECT("LoggingConfig", TEXT("LogFormat"), TEXT("LogGroup")), OBJECT("TracingConfig", TEXT("Mode")), \
    OBJECT("EphemeralStorage", NUMBER("Size")), OBJECT("SnapStart", TEXT("ApplyOn")), TEXTS("Layers"), \
    OBJECT("VpcConfig", TEXTS("SubnetIds"), TEXTS("SecurityGroupIds")), TEXT("KMSKeyArn"), \
    OBJECT("ImageConfig", TEXTS("EntryPoint"), TEXTS("Command")), \
    {"FileSystemConfigs", VALUE_LIST, VALUE_OBJECT, SHAPE(TEXT("Arn"))}
#define MAPPING \
    SWITCH("Enabled"), NUMBER("BatchSize"), NUMBER("MaximumBatchingWindowInSeconds"), \
    TEXTS("FunctionResponseTypes"), OBJECT("ScalingConfig", NUMBER("MaximumConcurrency")), \
    OBJECT("FilterCriteria", {"Filters", VALUE_LIST, VALUE_OBJECT, SHAPE(NEEDED("Pattern"))}), \
    TEXT("StartingPosition"), DESTINATIONS, NUMBER("ParallelizationFactor"), TEXT("KMSKeyArn"), \
    SWITCH("BisectBatchOnFunctionError"), NUMBER("MaximumRetryAttempts"), NUMBER("MaximumRecordAgeInSeconds"), \
    NUMBER("TumblingWindowInSeconds"), OBJECT("MetricsConfig", TEXTS("Metrics")), \
    OBJECT("ProvisionedPollerConfig", NUMBER("MinimumPollers"), NUMBER("MaximumPollers"))
#define ROW(name, handler, shape, resource, ...) {name, lambda_##handler, shape, name, resource, __VA_ARGS__}
// clang-format on

static const struct field NAMED[] = {NAME, {0}};
static const struct field BY_UUID[] = {NEEDED("UUID"), {0}};
static const struct field INVOKE[] = {
    NAME, TEXT("InvocationType"), TEXT("LogType"), TEXT("ClientContext"), {"Payload", VALUE_BYTES}, {0}};
static const struct field CREATE[] = {NAME,
                                      NEEDED("Role"),
                                      OBJECT("Code", SOURCE),
                                      SETTINGS,
                                      TAGS,
                                      TEXTS("Architectures"),
                                      TEXT("PackageType"),
                                      SWITCH("Publish"),
                                      TEXT("CodeSigningConfigArn"),
                                      {0}};
static const struct field NEW_SETTINGS[] = {NAME, TEXT("Role"), SETTINGS, TEXT("RevisionId"), {0}};
static const struct field NEW_CODE[] = {
    NAME, SOURCE, TEXTS("Architectures"), SWITCH("Publish"), SWITCH("DryRun"), TEXT("RevisionId"), {0}};
static const struct field RESERVE[] = {
    NAME, {"ReservedConcurrentExecutions", VALUE_INT, .required = true}, {0}};
static const struct field EVENT_CONFIG[] = {
    NAME, NUMBER("MaximumRetryAttempts"), NUMBER("MaximumEventAgeInSeconds"), DESTINATIONS, {0}};
static const struct field PERMISSION[] = {NAME,
                                          NEEDED("StatementId"),
                                          NEEDED("Action"),
                                          NEEDED("Principal"),
                                          TEXT("SourceArn"),
                                          TEXT("SourceAccount"),
                                          TEXT("RevisionId"),
                                          TEXT("EventSourceToken"),
                                          TEXT("PrincipalOrgID"),
                                          TEXT("FunctionUrlAuthType"),
                                          SWITCH("InvokedViaFunctionUrl"),
                                          {0}};
static const struct field STATEMENT[] = {NAME, NEEDED("StatementId"), TEXT("RevisionId"), {0}};
static const struct field NEW_MAPPING[] = {
    NEEDED("FunctionName"), TEXT("EventSourceArn"), MAPPING, TAGS, {0}};
static const struct field CHANGED_MAPPING[] = {NEEDED("UUID"), TEXT("FunctionName"), MAPPING, {0}};
static const struct field SOME_MAPPINGS[] = {TEXT("FunctionName"), TEXT("EventSourceArn"), PAGE, {0}};

enum {
    EDITS = ACTION_EDITS_CATALOG,
    SAVES = ACTION_EDITS_CATALOG | ACTION_DEFERRED,
    QUIET = ACTION_NO_RESULT
};

static const struct action ACTIONS[] = {
    {"Invoke", lambda_invoke, INVOKE, "InvokeFunction", &FUNCTION_BY_NAME, ACTION_DEFERRED},
    ROW("CreateFunction", create_function, CREATE, &FUNCTION_TO_CREATE, SAVES),
    ROW("UpdateFunctionCode", update_function_code, NEW_CODE, &FUNCTION_BY_NAME, SAVES),
    ROW("UpdateFunctionConfiguration", update_function_configuration, NEW_SETTINGS, &FUNCTION_BY_NAME, SAVES),
    ROW("DeleteFunction", delete_function, NAMED, &FUNCTION_BY_NAME, SAVES | QUIET),
    ROW("GetFunction", get_function, NAMED, &FUNCTION_BY_NAME, 0),
    ROW("GetFunctionConfiguration", get_function_configuration, NAMED, &FUNCTION_BY_NAME, 0),
    {"GetFunctionCode", lambda_get_function_code, NAMED, "GetFunction", &FUNCTION_BY_NAME, ACTION_DEFERRED},
    ROW("GetFunctionCodeSigningConfig", get_function_code_signing_config, NAMED, &FUNCTION_BY_NAME, 0),
    ROW("ListVersionsByFunction", list_versions_by_function, NAMED, &FUNCTION_BY_NAME, 0),
    ROW("ListFunctions", list_functions, SHAPE(PAGE), NULL, 0),
    ROW("GetAccountSettings", get_account_settings, NULL, NULL, 0),

    ROW("PutFunctionConcurrency", put_function_concurrency, RESERVE, &FUNCTION_BY_NAME, SAVES),
    ROW("GetFunctionConcurrency", get_function_concurrency, NAMED, &FUNCTION_BY_NAME, 0),
    ROW("DeleteFunctionConcurrency", delete_function_concurrency, NAMED, &FUNCTION_BY_NAME, SAVES | QUIET),
    ROW("PutFunctionEventInvokeConfig", put_function_event_invoke_config, EVENT_CONFIG, &FUNCTION_BY_NAME,
        SAVES),
    ROW("UpdateFunctionEventInvokeConfig", update_function_event_invoke_config, EVENT_CONFIG,
        &FUNCTION_BY_NAME, SAVES),
    ROW("GetFunctionEventInvokeConfig", get_function_event_invoke_config, NAMED, &FUNCTION_BY_NAME, 0),
    ROW("ListFunctionEventInvokeConfigs", list_function_event_invoke_configs, NAMED, &FUNCTION_BY_NAME, 0),
    ROW("DeleteFunctionEventInvokeConfig", delete_function_event_invoke_config, NAMED, &FUNCTION_BY_NAME,
        SAVES | QUIET),

    ROW("AddPermission", add_permission, PERMISSION, &FUNCTION_BY_NAME, EDITS),
    ROW("RemovePermission", remove_permission, STATEMENT, &FUNCTION_BY_NAME, EDITS | QUIET),
    ROW("GetPolicy", get_policy, NAMED, &FUNCTION_BY_NAME, 0),
    ROW("TagResource", tag_resource, SHAPE(NEEDED("Resource"), TAGS), &TAGGED_BY_ARN, EDITS | QUIET),
    ROW("UntagResource", untag_resource, SHAPE(NEEDED("Resource"), TEXTS("TagKeys")), &TAGGED_BY_ARN,
        EDITS | QUIET),
    ROW("ListTags", list_tags, SHAPE(NEEDED("Resource")), &TAGGED_BY_ARN, 0),

    ROW("CreateEventSourceMapping", create_event_source_mapping, NEW_MAPPING, &TRIGGER_TO_CREATE, SAVES),
    ROW("UpdateEventSourceMapping", update_event_source_mapping, CHANGED_MAPPING, &TRIGGER_BY_UUID, SAVES),
    ROW("DeleteEventSourceMapping", delete_event_source_mapping, BY_UUID, &TRIGGER_BY_UUID, SAVES),
    ROW("GetEventSourceMapping", get_event_source_mapping, BY_UUID, &TRIGGER_BY_UUID, 0),
    ROW("ListEventSourceMappings", list_event_source_mappings, SOME_MAPPINGS, NULL, 0),
    {0},
};

const struct service LAMBDA_SERVICE = {
    .wire = {.name = "lambda", .body_bytes_max = REQUEST_BYTES_MAX, .routes = LAMBDA_ROUTES},
    .actions = ACTIONS,
    .start = engine_start,
    .drain = engine_drain,
    .stop = engine_stop,
};
