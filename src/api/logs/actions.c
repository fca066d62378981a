/* The table of CloudWatch Logs actions, with the shapes of their inputs. */
#include "api/logs/handlers.h"
#include "api/logs/logs.h"

#define LOGS_ERROR(name) \
    { name, name, 400 }
const struct error_kind LOGS_INVALID = LOGS_ERROR("InvalidParameterException");
const struct error_kind LOGS_NOT_FOUND = LOGS_ERROR("ResourceNotFoundException");
const struct error_kind LOGS_EXISTS = LOGS_ERROR("ResourceAlreadyExistsException");
static const struct error_kind LOGS_DENIED = LOGS_ERROR("AccessDeniedException");

// clang-format off
#define GROUP {"logGroupName", VALUE_TEXT}, {"logGroupIdentifier", VALUE_TEXT}
#define STREAM GROUP, {"logStreamName", VALUE_TEXT, .required = true}
#define ARN {"resourceArn", VALUE_TEXT, .required = true}
#define PAGE {"limit", VALUE_INT}, {"nextToken", VALUE_TEXT}
#define TIMES {"startTime", VALUE_INT}, {"endTime", VALUE_INT}, {"startFromHead", VALUE_BOOL}
#define TAGS {"tags", VALUE_MAP, VALUE_TEXT}
#define TEXTS(name) {name, VALUE_LIST, VALUE_TEXT}
#define ACTION(name, handler, shape, resource, flags) {name, handler, shape, name, resource, flags}

#define EDITS (ACTION_EDITS_CATALOG | ACTION_NO_RESULT)
#define EDITS_HISTORY (ACTION_DEFERRED | ACTION_NO_RESULT)

static const struct field EVENT[] = {
    {"timestamp", VALUE_INT, .required = true}, {"message", VALUE_TEXT, .required = true}, {0}};

static const struct action ACTIONS[] = {
    ACTION("PutLogEvents", logs_put_events,
           SHAPE(STREAM, {"logEvents", VALUE_LIST, VALUE_OBJECT, EVENT, .required = true}), &LOG_GROUP, ACTION_DEFERRED),
    ACTION("FilterLogEvents", logs_filter_events,
           SHAPE(GROUP, PAGE, TIMES, TEXTS("logStreamNames"), {"logStreamNamePrefix", VALUE_TEXT}, {"filterPattern", VALUE_TEXT}),
           &LOG_GROUP, ACTION_DEFERRED),
    ACTION("GetLogEvents", logs_get_events, SHAPE(STREAM, PAGE, TIMES), &LOG_GROUP, ACTION_DEFERRED),
    ACTION("DescribeLogGroups", logs_describe_groups,
           SHAPE(PAGE, {"logGroupNamePrefix", VALUE_TEXT}, {"logGroupNamePattern", VALUE_TEXT}, {"logGroupClass", VALUE_TEXT},
                 TEXTS("logGroupIdentifiers")),
           &ALL_LOG_GROUPS, ACTION_DEFERRED),
    ACTION("DescribeLogStreams", logs_describe_streams,
           SHAPE(GROUP, PAGE, {"logStreamNamePrefix", VALUE_TEXT}, {"orderBy", VALUE_TEXT}, {"descending", VALUE_BOOL}),
           &LOG_GROUP, ACTION_DEFERRED),
    ACTION("CreateLogGroup", logs_create_group, SHAPE(GROUP, TAGS, {"kmsKeyId", VALUE_TEXT}, {"logGroupClass", VALUE_TEXT},
                                                      {"deletionProtectionEnabled", VALUE_BOOL}),
           &LOG_GROUP_TO_CREATE, EDITS),
    ACTION("DeleteLogGroup", logs_delete_group, SHAPE(GROUP), &LOG_GROUP, EDITS | ACTION_DEFERRED),
    ACTION("CreateLogStream", logs_create_stream, SHAPE(STREAM), &LOG_GROUP, EDITS_HISTORY),
    ACTION("DeleteLogStream", logs_delete_stream, SHAPE(STREAM), &LOG_GROUP, EDITS_HISTORY | ACTION_AUDITED),
    ACTION("PutRetentionPolicy", logs_put_retention, SHAPE(GROUP, {"retentionInDays", VALUE_INT, .required = true}),
           &LOG_GROUP, EDITS),
    ACTION("DeleteRetentionPolicy", logs_delete_retention, SHAPE(GROUP), &LOG_GROUP, EDITS),
    ACTION("TagResource", logs_tag, SHAPE(ARN, TAGS), &LOG_GROUP_BY_ARN, EDITS),
    ACTION("UntagResource", logs_untag, SHAPE(ARN, TEXTS("tagKeys")), &LOG_GROUP_BY_ARN, EDITS),
    ACTION("ListTagsForResource", logs_list_tags, SHAPE(ARN), &LOG_GROUP_BY_ARN, 0),
    ACTION("TagLogGroup", logs_tag, SHAPE(GROUP, TAGS), &LOG_GROUP, EDITS),
    ACTION("UntagLogGroup", logs_untag, SHAPE(GROUP, TEXTS("tags")), &LOG_GROUP, EDITS),
    ACTION("ListTagsLogGroup", logs_list_tags, SHAPE(GROUP), &LOG_GROUP, 0),
    {0},
};
// clang-format on

const struct service LOGS_SERVICE = {
    {"logs", "Logs_20140328", "application/x-amz-json-1.1"},
    ACTIONS,
    .access = {.denied = &LOGS_DENIED},
};
