#include "api/sns/handlers.h"
#include "api/tags.h"

#define TEXT(name) \
    { name, VALUE_TEXT }
#define NEEDED(name) \
    { name, VALUE_TEXT, .required = true }
#define NAMES(name) \
    { name, VALUE_LIST, VALUE_TEXT, .required = true }
#define ATTRIBUTES \
    { "Attributes", VALUE_MAP, VALUE_TEXT }
#define TAGS \
    { "Tags", VALUE_LIST, VALUE_OBJECT, TAG }
#define MESSAGE                                                                                          \
    TEXT("Message"), {"MessageAttributes", VALUE_MAP, VALUE_OBJECT, MESSAGE_ATTRIBUTE}, TEXT("Subject"), \
        TEXT("MessageStructure"), TEXT("MessageGroupId"), TEXT("MessageDeduplicationId")

static const struct field TAG[] = {NEEDED("Key"), TEXT("Value"), {0}};
static const struct field MESSAGE_ATTRIBUTE[] = {
    TEXT("DataType"), TEXT("StringValue"), {"BinaryValue", VALUE_BYTES}, {0}};
static const struct field ENTRY[] = {NEEDED("Id"), MESSAGE, {0}};
static const struct field TOPIC[] = {TEXT("TopicArn"), {0}};
static const struct field TOPIC_PAGE[] = {TEXT("TopicArn"), TEXT("NextToken"), {0}};
static const struct field PAGE[] = {TEXT("NextToken"), {0}};
static const struct field SUBSCRIPTION[] = {TEXT("SubscriptionArn"), {0}};
static const struct field SUBSCRIBE[] = {TEXT("TopicArn"),
                                         NEEDED("Protocol"),
                                         TEXT("Endpoint"),
                                         ATTRIBUTES,
                                         {"ReturnSubscriptionArn", VALUE_BOOL},
                                         {0}};

enum { EDITS = ACTION_EDITS_CATALOG | ACTION_NO_RESULT };

static const struct action ACTIONS[] = {
    {"Publish", sns_publish, SHAPE(TEXT("TopicArn"), MESSAGE, TEXT("TargetArn"), TEXT("PhoneNumber")),
     "Publish", &TOPIC_TO_PUBLISH_TO, ACTION_DEFERRED},
    {"PublishBatch", sns_publish_batch,
     SHAPE(TEXT("TopicArn"), {"PublishBatchRequestEntries", VALUE_LIST, VALUE_OBJECT, ENTRY}), "Publish",
     &TOPIC_BY_ARN, ACTION_DEFERRED},
    {"CreateTopic", sns_create_topic, SHAPE(NEEDED("Name"), ATTRIBUTES, TAGS, TEXT("DataProtectionPolicy")),
     "CreateTopic", &TOPIC_TO_CREATE, ACTION_EDITS_CATALOG},
    {"DeleteTopic", sns_delete_topic, TOPIC, "DeleteTopic", &TOPIC_IF_ANY, EDITS | ACTION_REPAIRS},
    {"ListTopics", sns_list_topics, PAGE, "ListTopics", &ALL_TOPICS},
    {"GetTopicAttributes", sns_get_topic_attributes, TOPIC, "GetTopicAttributes", &TOPIC_BY_ARN,
     ACTION_REPAIRS},
    {"SetTopicAttributes", sns_set_topic_attributes,
     SHAPE(TEXT("TopicArn"), NEEDED("AttributeName"), TEXT("AttributeValue")), "SetTopicAttributes",
     &TOPIC_BY_ARN, EDITS | ACTION_REPAIRS},
    {"AddPermission", sns_add_permission,
     SHAPE(TEXT("TopicArn"), NEEDED("Label"), NAMES("AWSAccountId"), NAMES("ActionName")), "AddPermission",
     &TOPIC_BY_ARN, EDITS},
    {"RemovePermission", sns_remove_permission, SHAPE(TEXT("TopicArn"), NEEDED("Label")), "RemovePermission",
     &TOPIC_BY_ARN, EDITS | ACTION_REPAIRS},
    {"TagResource", sns_tag_resource, SHAPE(TEXT("ResourceArn"), TAGS), "TagResource", &TOPIC_BY_RESOURCE_ARN,
     ACTION_EDITS_CATALOG},
    {"UntagResource", sns_untag_resource, SHAPE(TEXT("ResourceArn"), NAMES("TagKeys")), "UntagResource",
     &TOPIC_BY_RESOURCE_ARN, ACTION_EDITS_CATALOG},
    {"ListTagsForResource", tags_list_as_pairs, SHAPE(TEXT("ResourceArn")), "ListTagsForResource",
     &TOPIC_BY_RESOURCE_ARN},
    {"Subscribe", sns_subscribe, SUBSCRIBE, "Subscribe", &TOPIC_TO_SUBSCRIBE_TO, ACTION_EDITS_CATALOG},
    {"ConfirmSubscription", sns_confirm_subscription,
     SHAPE(TEXT("TopicArn"), NEEDED("Token"), TEXT("AuthenticateOnUnsubscribe")), "ConfirmSubscription",
     &TOPIC_IF_ANY, ACTION_EDITS_CATALOG | ACTION_BY_LINK},
    {"Unsubscribe", sns_unsubscribe, SUBSCRIPTION, "Unsubscribe", &SUBSCRIPTION_IF_ANY,
     EDITS | ACTION_BY_LINK},
    {"GetSubscriptionAttributes", sns_get_subscription_attributes, SUBSCRIPTION, "GetSubscriptionAttributes",
     &SUBSCRIPTION_BY_ARN},
    {"SetSubscriptionAttributes", sns_set_subscription_attributes,
     SHAPE(TEXT("SubscriptionArn"), NEEDED("AttributeName"), TEXT("AttributeValue")),
     "SetSubscriptionAttributes", &SUBSCRIPTION_BY_ARN, EDITS},
    {"ListSubscriptions", sns_list_subscriptions, SHAPE(TEXT("NextToken"), TEXT("QueueName")),
     "ListSubscriptions", &ALL_TOPICS},
    {"ListSubscriptionsByTopic", sns_list_subscriptions, TOPIC_PAGE, "ListSubscriptionsByTopic",
     &TOPIC_BY_ARN},

    /* Sluice's own. */
    {"ListSubscriptionStatuses", sns_list_subscription_statuses,
     SHAPE(TEXT("TopicArn"), TEXT("NextToken"), {"MaxResults", VALUE_INT}), "ListSubscriptionsByTopic",
     &TOPIC_BY_ARN},
    {"DeclareSubscription", sns_declare_subscription, SUBSCRIBE, "Subscribe", &TOPIC_TO_SUBSCRIBE_TO,
     ACTION_EDITS_CATALOG | ACTION_INTERNAL},
    {"WithdrawSubscription", sns_withdraw_subscription, SUBSCRIBE, "Unsubscribe", &TOPIC_IF_ANY,
     EDITS | ACTION_INTERNAL},
    {"GetSigningCertificate", sns_get_signing_certificate, SHAPE(NEEDED("Path")), .flags = ACTION_INTERNAL},
    {0},
};

const struct service SNS_SERVICE = {
    {"sns", .query_version = "2010-03-31", .xml_namespace = "http://sns.amazonaws.com/doc/2010-03-31/"},
    ACTIONS,
    sns_start,
    sns_stop,
    {.denied = &SNS_DENIED, .prefix_shown = "SNS"},
};
