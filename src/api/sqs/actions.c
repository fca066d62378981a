/* The table of SQS actions, with the shapes of their inputs. */
#include "api/sqs/extensions.h"
#include "api/sqs/parcels.h"
#include "api/sqs/sqs.h"

#define QUEUE_URL \
    { "QueueUrl", VALUE_TEXT }
#define ENTRY_ID \
    { "Id", VALUE_TEXT }
#define PAGE \
    {"MaxResults", VALUE_INT}, { "NextToken", VALUE_TEXT }
#define NAMES(name, flattened, ...) \
    { name, VALUE_LIST, VALUE_TEXT, .flattened_as = flattened, __VA_ARGS__ }
#define PAIRS(name, flattened, ...) \
    { name, VALUE_MAP, VALUE_TEXT, .flattened_as = flattened, __VA_ARGS__ }
#define BATCH(action, entry) \
    SHAPE(QUEUE_URL, {"Entries", VALUE_LIST, VALUE_OBJECT, entry, action "RequestEntry"})

#define MESSAGE                                                                                          \
    {"MessageBody", VALUE_TEXT}, {"MessageGroupId", VALUE_TEXT}, {"MessageDeduplicationId", VALUE_TEXT}, \
        {"DelaySeconds", VALUE_INT},                                                                     \
        {"MessageAttributes", VALUE_MAP, VALUE_OBJECT, MESSAGE_ATTRIBUTE_SHAPE, "MessageAttribute"}, {   \
        "MessageSystemAttributes", VALUE_MAP, VALUE_OBJECT, MESSAGE_ATTRIBUTE_SHAPE,                     \
            "MessageSystemAttribute"                                                                     \
    }

#define CONDITIONS                                                                                \
    QUEUE_URL, NAMES("MessageIds", "MessageId"), {"State", VALUE_TEXT}, {"Text", VALUE_TEXT},     \
        {"Pattern", VALUE_TEXT}, {"AttributeName", VALUE_TEXT}, {"AttributeValue", VALUE_TEXT}, { \
        "MessageGroupId", VALUE_TEXT                                                              \
    }

const struct field MESSAGE_ATTRIBUTE_SHAPE[] = {
    {"DataType", VALUE_TEXT},
    {"StringValue", VALUE_TEXT},
    {"BinaryValue", VALUE_BYTES},
    NAMES("StringListValues", "StringListValue"),
    {"BinaryListValues", VALUE_LIST, VALUE_BYTES, .flattened_as = "BinaryListValue"},
    {0},
};

static const struct field SEND[] = {QUEUE_URL, MESSAGE, {0}};
static const struct field SEND_ENTRY[] = {ENTRY_ID, MESSAGE, {0}};
static const struct field RECEIVE[] = {
    QUEUE_URL,
    {"MaxNumberOfMessages", VALUE_INT},
    {"WaitTimeSeconds", VALUE_INT},
    {"VisibilityTimeout", VALUE_INT},
    {"ReceiveRequestAttemptId", VALUE_TEXT},
    {"MaxBytes", VALUE_INT},
    NAMES("AttributeNames", "AttributeName"),
    NAMES("MessageSystemAttributeNames", "MessageSystemAttributeName"),
    NAMES("MessageAttributeNames", "MessageAttributeName"),
    {0},
};
static const struct field DELETE[] = {QUEUE_URL, {"ReceiptHandle", VALUE_TEXT}, {0}};
static const struct field DELETE_ENTRY[] = {ENTRY_ID, {"ReceiptHandle", VALUE_TEXT}, {0}};
static const struct field CHANGE[] = {
    QUEUE_URL, {"ReceiptHandle", VALUE_TEXT}, {"VisibilityTimeout", VALUE_INT}, {0}};
static const struct field CHANGE_ENTRY[] = {
    ENTRY_ID, {"ReceiptHandle", VALUE_TEXT}, {"VisibilityTimeout", VALUE_INT}, {0}};
static const struct field QUEUE_ONLY[] = {QUEUE_URL, {0}};

#define EDITS (ACTION_EDITS_CATALOG | ACTION_NO_RESULT)

static const struct action ACTIONS[] = {
    {"ReceiveMessage", sqs_receive_message, RECEIVE, "ReceiveMessage", &QUEUE_BY_URL,
     ACTION_DEFERRED | ACTION_DRAINS | ACTION_LONG_POLL},
    {"SendMessage", sqs_send_message, SEND, "SendMessage", &QUEUE_BY_URL, ACTION_DEFERRED},
    {"DeleteMessage", sqs_delete_message, DELETE, "DeleteMessage", &QUEUE_BY_URL,
     ACTION_NO_RESULT | ACTION_DRAINS},
    {"SendMessageBatch", sqs_send_message_batch, BATCH("SendMessageBatch", SEND_ENTRY), "SendMessage",
     &QUEUE_BY_URL, ACTION_DEFERRED},
    {"DeleteMessageBatch", sqs_delete_message_batch, BATCH("DeleteMessageBatch", DELETE_ENTRY),
     "DeleteMessage", &QUEUE_BY_URL, ACTION_DRAINS},
    {"ChangeMessageVisibility", sqs_change_message_visibility, CHANGE, "ChangeMessageVisibility",
     &QUEUE_BY_URL, ACTION_NO_RESULT | ACTION_DRAINS},
    {"ChangeMessageVisibilityBatch", sqs_change_message_visibility_batch,
     BATCH("ChangeMessageVisibilityBatch", CHANGE_ENTRY), "ChangeMessageVisibility", &QUEUE_BY_URL,
     ACTION_DRAINS},
    {"GetQueueAttributes", sqs_get_queue_attributes,
     SHAPE(QUEUE_URL, NAMES("AttributeNames", "AttributeName")), "GetQueueAttributes", &QUEUE_BY_URL,
     ACTION_REPAIRS},
    {"SetQueueAttributes", sqs_set_queue_attributes, SHAPE(QUEUE_URL, PAIRS("Attributes", "Attribute")),
     "SetQueueAttributes", &QUEUE_BY_URL, EDITS | ACTION_REPAIRS},
    {"GetQueueUrl", sqs_get_queue_url,
     SHAPE({"QueueName", VALUE_TEXT, .required = true}, {"QueueOwnerAWSAccountId", VALUE_TEXT}),
     "GetQueueUrl", &QUEUE_BY_NAME, ACTION_REPAIRS},
    {"CreateQueue", sqs_create_queue,
     SHAPE({"QueueName", VALUE_TEXT, .required = true}, PAIRS("Attributes", "Attribute"),
           PAIRS("tags", "Tag")),
     "CreateQueue", &QUEUE_TO_CREATE, ACTION_EDITS_CATALOG},
    {"DeleteQueue", sqs_delete_queue, QUEUE_ONLY, "DeleteQueue", &QUEUE_BY_URL, EDITS | ACTION_DRAINS},
    {"PurgeQueue", sqs_purge_queue, QUEUE_ONLY, "PurgeQueue", &QUEUE_BY_URL,
     EDITS | ACTION_DRAINS | ACTION_CONCERNS_ONE_SHARD},
    {"ListQueues", sqs_list_queues, SHAPE({"QueueNamePrefix", VALUE_TEXT}, PAGE), "ListQueues", &ALL_QUEUES},
    {"ListDeadLetterSourceQueues", sqs_list_dead_letter_source_queues, SHAPE(QUEUE_URL, PAGE),
     "ListDeadLetterSourceQueues", &QUEUE_BY_URL},
    {"TagQueue", sqs_tag_queue, SHAPE(QUEUE_URL, PAIRS("Tags", "Tag")), "TagQueue", &QUEUE_BY_URL, EDITS},
    {"UntagQueue", sqs_untag_queue, SHAPE(QUEUE_URL, NAMES("TagKeys", "TagKey")), "UntagQueue", &QUEUE_BY_URL,
     EDITS},
    {"ListQueueTags", sqs_list_queue_tags, QUEUE_ONLY, "ListQueueTags", &QUEUE_BY_URL, ACTION_REPAIRS},
    {"AddPermission", sqs_add_permission,
     SHAPE(QUEUE_URL, {"Label", VALUE_TEXT, .required = true}, NAMES("AWSAccountIds", "AWSAccountId"),
           NAMES("Actions", "ActionName")),
     "AddPermission", &QUEUE_BY_URL, EDITS},
    {"RemovePermission", sqs_remove_permission, SHAPE(QUEUE_URL, {"Label", VALUE_TEXT, .required = true}),
     "RemovePermission", &QUEUE_BY_URL, EDITS | ACTION_REPAIRS},
    {"StartMessageMoveTask", sqs_start_message_move_task,
     SHAPE({"SourceArn", VALUE_TEXT, .required = true}, {"DestinationArn", VALUE_TEXT},
           {"MaxNumberOfMessagesPerSecond", VALUE_INT}),
     "StartMessageMoveTask", &QUEUE_BY_SOURCE_ARN, ACTION_EDITS_CATALOG | ACTION_EDITS_OWN_SHARD},
    {"CancelMessageMoveTask", sqs_cancel_message_move_task,
     SHAPE({"TaskHandle", VALUE_TEXT, .required = true}), "CancelMessageMoveTask", &QUEUE_BY_TASK_HANDLE,
     ACTION_EDITS_CATALOG | ACTION_EDITS_OWN_SHARD},
    {"ListMessageMoveTasks", sqs_list_message_move_tasks,
     SHAPE({"SourceArn", VALUE_TEXT, .required = true}, {"MaxResults", VALUE_INT}), "ListMessageMoveTasks",
     &QUEUE_BY_SOURCE_ARN},

    /* Sluice's own. */
    {"DescribeCluster", sqs_describe_cluster, NULL, "DescribeCluster"},
    {"ResetServer", sqs_reset_server, NULL, "ResetServer", NULL, ACTION_NO_RESULT | ACTION_AUDITED},
    {"ListQueueSummaries", sqs_list_queue_summaries, SHAPE({"QueueNamePrefix", VALUE_TEXT}, PAGE), NULL,
     &ALL_QUEUES, ACTION_ANY_CALLER | ACTION_DEFERRED},
    {"BrowseMessages", sqs_browse_messages, SHAPE(CONDITIONS, PAGE, {"MaxBodyBytes", VALUE_INT}),
     "ReceiveMessage", &QUEUE_BY_URL, ACTION_DEFERRED},
    {"ListBlockedGroups", sqs_list_blocked_groups, SHAPE(QUEUE_URL, PAGE, {"MaxBodyBytes", VALUE_INT}),
     "ReceiveMessage", &QUEUE_BY_URL, ACTION_DEFERRED},
    {"DeleteMatchingMessages", sqs_delete_matching_messages,
     SHAPE(CONDITIONS, {"All", VALUE_BOOL}, {"NextToken", VALUE_TEXT}), "DeleteMessage", &QUEUE_BY_URL,
     ACTION_DEFERRED | ACTION_DRAINS | ACTION_AUDITED},
    {"RedriveMatchingMessages", sqs_redrive_matching_messages,
     SHAPE(CONDITIONS, {"All", VALUE_BOOL}, {"NextToken", VALUE_TEXT}, {"DestinationArn", VALUE_TEXT}),
     "DeleteMessage", &QUEUE_BY_URL, ACTION_DEFERRED | ACTION_AUDITED},
    {"PauseQueue", sqs_pause_queue, QUEUE_ONLY, "SetQueueAttributes", &QUEUE_BY_URL,
     EDITS | ACTION_CONCERNS_ONE_SHARD},
    {"ResumeQueue", sqs_resume_queue, QUEUE_ONLY, "SetQueueAttributes", &QUEUE_BY_URL,
     EDITS | ACTION_CONCERNS_ONE_SHARD},
    {"CountQueues", sqs_count_queues, SHAPE({"QueueNames", VALUE_LIST, VALUE_TEXT}),
     .flags = ACTION_INTERNAL},
    {"AcceptParcels", sqs_accept_parcels, PARCELS_SHAPE, .flags = ACTION_INTERNAL | ACTION_NO_RESULT},
    {0},
};

static const struct xml_flattening FLATTENINGS[] = {
    {NULL, "Messages", "Message", .in_query_json = "messages"},
    {NULL, "Attributes", "Attribute", "Name"},
    {NULL, "MessageAttributes", "MessageAttribute", "Name"},
    {"SendMessageBatch", "Successful", "SendMessageBatchResultEntry"},
    {"DeleteMessageBatch", "Successful", "DeleteMessageBatchResultEntry"},
    {"ChangeMessageVisibilityBatch", "Successful", "ChangeMessageVisibilityBatchResultEntry"},
    {NULL, "Failed", "BatchResultErrorEntry"},
    {NULL, "QueueUrls", "QueueUrl"},
    {NULL, "queueUrls", "QueueUrl"},
    {NULL, "Tags", "Tag", "Key"},
    {NULL, "Results", "ListMessageMoveTasksResultEntry"},
    {0},
};

const struct service SQS_SERVICE = {
    {"sqs", "AmazonSQS", "application/x-amz-json-1.0", "2012-11-05",
     "http://queue.amazonaws.com/doc/2012-11-05/", FLATTENINGS},
    ACTIONS,
    .access = {.shown_in_lower_case = true},
    .succeeded = sqs_bill,
};
