#include "api/lambda/handlers.h"

#define BINDINGS(...) ((const struct rest_binding[]){__VA_ARGS__, {0}})

static const struct rest_binding QUERY[] = {
    {"Qualifier", "Qualifier"},          {"Marker", "Marker"},
    {"MaxItems", "MaxItems", VALUE_INT}, {"RevisionId", "RevisionId"},
    {"FunctionName", "FunctionName"},    {"EventSourceArn", "EventSourceArn"},
    {"tagKeys", "TagKeys", VALUE_LIST},  {0}};

#define FUNCTIONS "/2015-03-31/functions"
#define FUNCTION FUNCTIONS "/{FunctionName}"
#define OF_FUNCTION(date, part) "/" date "/functions/{FunctionName}/" part
#define EVENT_CONFIG OF_FUNCTION("2019-09-25", "event-invoke-config")
#define MAPPINGS "/2015-03-31/event-source-mappings"
#define TAGS "/2017-03-31/tags/{Resource}"
#define LAYERS "/2018-10-31/layers"

const struct rest_route LAMBDA_ROUTES[] = {
    {"POST", FUNCTION "/invocations", "Invoke", 200, QUERY,
     BINDINGS({"x-amz-invocation-type", "InvocationType"}, {"x-amz-log-type", "LogType"},
              {"x-amz-client-context", "ClientContext"}),
     BINDINGS({"X-Amz-Function-Error", "FunctionError"}, {"X-Amz-Log-Result", "LogResult"},
              {"X-Amz-Executed-Version", "ExecutedVersion"}),
     "Payload"},
    {"POST", FUNCTIONS, "CreateFunction", 201},
    {"GET", FUNCTIONS, "ListFunctions", 200, QUERY},
    {"GET", FUNCTION, "GetFunction", 200, QUERY},
    {"DELETE", FUNCTION, "DeleteFunction", 204, QUERY},
    {"GET", FUNCTION "/configuration", "GetFunctionConfiguration", 200, QUERY},
    {"PUT", FUNCTION "/configuration", "UpdateFunctionConfiguration", 200},
    {"PUT", FUNCTION "/code", "UpdateFunctionCode", 200},
    {"GET", FUNCTION "/versions", "ListVersionsByFunction", 200},
    {"POST", FUNCTION "/policy", "AddPermission", 201, QUERY},
    {"GET", FUNCTION "/policy", "GetPolicy", 200, QUERY},
    {"DELETE", FUNCTION "/policy/{StatementId}", "RemovePermission", 204, QUERY},
    {"PUT", OF_FUNCTION("2017-10-31", "concurrency"), "PutFunctionConcurrency", 200},
    {"DELETE", OF_FUNCTION("2017-10-31", "concurrency"), "DeleteFunctionConcurrency", 204},
    {"GET", OF_FUNCTION("2019-09-30", "concurrency"), "GetFunctionConcurrency", 200},
    {"GET", OF_FUNCTION("2020-06-30", "code-signing-config"), "GetFunctionCodeSigningConfig", 200},
    {"PUT", EVENT_CONFIG, "PutFunctionEventInvokeConfig", 200, QUERY},
    {"POST", EVENT_CONFIG, "UpdateFunctionEventInvokeConfig", 200, QUERY},
    {"GET", EVENT_CONFIG, "GetFunctionEventInvokeConfig", 200, QUERY},
    {"DELETE", EVENT_CONFIG, "DeleteFunctionEventInvokeConfig", 204, QUERY},
    {"GET", EVENT_CONFIG "/list", "ListFunctionEventInvokeConfigs", 200},
    {"GET", TAGS, "ListTags", 200},
    {"POST", TAGS, "TagResource", 204},
    {"DELETE", TAGS, "UntagResource", 204, QUERY},
    {"POST", MAPPINGS, "CreateEventSourceMapping", 202},
    {"GET", MAPPINGS, "ListEventSourceMappings", 200, QUERY},
    {"GET", MAPPINGS "/{UUID}", "GetEventSourceMapping", 200},
    {"PUT", MAPPINGS "/{UUID}", "UpdateEventSourceMapping", 202},
    {"DELETE", MAPPINGS "/{UUID}", "DeleteEventSourceMapping", 202},
    {"GET", "/2016-08-19/account-settings", "GetAccountSettings", 200},

    /* These have no action, and are here so that their refusal names them. */
    {"POST", FUNCTION "/versions", "PublishVersion"},
    {"POST", FUNCTION "/aliases", "CreateAlias"},
    {"GET", FUNCTION "/aliases", "ListAliases"},
    {"GET", FUNCTION "/aliases/{Name}", "GetAlias"},
    {"PUT", FUNCTION "/aliases/{Name}", "UpdateAlias"},
    {"DELETE", FUNCTION "/aliases/{Name}", "DeleteAlias"},
    {"GET", LAYERS, "ListLayers"},
    {"GET", LAYERS "/{LayerName}/versions", "ListLayerVersions"},
    {"POST", LAYERS "/{LayerName}/versions", "PublishLayerVersion"},
    {"POST", OF_FUNCTION("2021-10-31", "url"), "CreateFunctionUrlConfig"},
    {0},
};
