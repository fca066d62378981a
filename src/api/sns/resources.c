/* How a request names its topic or subscription. Only the name counts, not an ARN's account or region. */
#include "api/lambda/lambda.h"
#include "api/paging.h"
#include "api/sns/handlers.h"
#include "base/encoding.h"

enum { ARN_ELEMENTS = 6, PAGE_SIZE = 100, PAGE_SIZE_MAX = 1000 };

struct slice sns_arn(const struct request *r, struct slice name) {
    return arn_make(r->arena, r->server, "sns", name);
}

bool save_topic(struct request *r, const struct value *topic) {
    return catalog_put(r->broker, TOPIC_KIND, r->resource_name, topic, r->error);
}

bool list_page(struct request *r, const char *kind, struct slice topic_name, struct document_page *page) {
    struct slice after, token = value_text(r->input, "NextToken");
    if (!page_token_read(r, token.len ? token : NO_SLICE, &after))
        return refuse_parameter(r->error, "NextToken");
    struct slice queue = value_text(r->input, "QueueName");
    int64_t limit = value_int(r->input, "MaxResults", PAGE_SIZE);
    if (limit < 1 || limit > PAGE_SIZE_MAX)
        return refuse_parameter(r->error, "MaxResults Reason: must be from 1 to %d", PAGE_SIZE_MAX);
    if (queue.ptr)
        *page = index_list(r->broker, r->arena, &SUBSCRIPTIONS_BY_QUEUE, queue, after, (size_t)limit);
    else if (topic_name.ptr)
        *page = subscriptions_list(r->broker, r->arena, topic_name, after, (size_t)limit);
    else
        *page = catalog_list(r->broker, r->arena, kind, NO_SLICE, after, (size_t)limit);
    if (page->more)
        value_add_text(r->arena, r->output, "NextToken",
                       page_token_make(r, page->documents[page->count - 1]->name));
    return true;
}

static bool read_arn(struct request *r, const char *parameter) {
    struct slice text = value_text(r->input, parameter), element;
    struct arn arn;
    if (arn_parse(text, &arn) && slice_is(arn.service, "sns")) {
        r->resource_name = arn.resource;
        return true;
    }
    if (!text.ptr) return refuse_parameter(r->error, "%s Reason: no value for required parameter", parameter);
    int elements = 0;
    while (slice_next(&text, ':', &element)) elements++;
    return elements < ARN_ELEMENTS
               ? refuse_parameter(r->error, "%s Reason: An ARN must have at least 6 elements, not %d",
                                  parameter, elements)
               : refuse_parameter(r->error, "%s", parameter);
}

static bool look_up_topic(struct request *r) {
    r->resource = catalog_get(r->broker, r->arena, TOPIC_KIND, r->resource_name);
    return true;
}

static bool locate_topic(struct request *r) { return read_arn(r, "TopicArn") && look_up_topic(r); }
static bool locate_tagged(struct request *r) { return read_arn(r, "ResourceArn") && look_up_topic(r); }

static bool locate_by_name(struct request *r) {
    r->resource_name = value_text(r->input, "Name");
    return look_up_topic(r);
}

static bool locate_target(struct request *r) {
    bool by_topic = value_get(r->input, "TopicArn"), by_target = value_get(r->input, "TargetArn");
    if (value_get(r->input, "PhoneNumber"))
        return refuse_parameter(r->error, "PhoneNumber Reason: Sluice does not implement SMS.");
    if (by_topic == by_target)
        return refuse_parameter(r->error, "TopicArn or TargetArn Reason: %s",
                                by_topic ? "only one may be given" : "no value for required parameter");
    if (!read_arn(r, by_topic ? "TopicArn" : "TargetArn")) return false;
    return slice_starts_with(r->resource_name, S("endpoint/"))
               ? refuse_parameter(r->error, "TargetArn Reason: Sluice does not implement mobile push.")
               : look_up_topic(r);
}

static struct slice topic_part(struct slice name) {
    struct slice topic = name;
    slice_next(&name, ':', &topic);
    return topic;
}

static bool locate_subscription(struct request *r) {
    if (!read_arn(r, "SubscriptionArn")) return false;
    struct slice topic = topic_part(r->resource_name);
    if (r->resource_name.len != topic.len + 1 + UUID_TEXT_LEN)
        return refuse_parameter(r->error, "SubscriptionId");
    r->governed_by = catalog_get(r->broker, r->arena, TOPIC_KIND, topic);
    r->resource =
        r->governed_by ? catalog_get(r->broker, r->arena, SUBSCRIPTION_KIND, r->resource_name) : NULL;
    if (r->resource && subscription_has_lapsed(r->broker, r->resource)) r->resource = NULL;
    return true;
}

static bool refuse_no_topic(struct request *r) {
    return refuse(r->error, &SNS_NOT_FOUND, "Topic does not exist");
}
static bool refuse_no_resource(struct request *r) {
    return refuse(r->error, &SNS_NO_RESOURCE, "Resource does not exist");
}
static bool refuse_no_subscription(struct request *r) {
    return refuse(r->error, &SNS_NOT_FOUND, "Subscription does not exist");
}

static struct slice topic_arn(const struct request *r) { return sns_arn(r, r->resource_name); }
static struct slice arn_of_all(const struct request *r) { return sns_arn(r, S("*")); }
static struct slice arn_of_its_topic(const struct request *r) {
    return sns_arn(r, topic_part(r->resource_name));
}

/* Made from what the endpoint names, so that no other spelling gets past a Deny. */
static struct slice endpoint_for_policies(const struct request *r) {
    struct slice given = value_text(r->input, "Endpoint"), queue = queue_name_in(given);
    if (queue.ptr) return arn_make(r->arena, r->server, "sqs", queue);
    struct slice function = slice_starts_with(given, S("arn:")) ? function_name_in(given) : NO_SLICE;
    return function.ptr ? function_arn(r->arena, r->server, function) : given;
}

static void add_subscriber_keys(const struct request *r, struct value *keys) {
    const struct subscription_protocol *protocol = protocol_named(value_text(r->input, "Protocol"));
    value_add_text(r->arena, keys, "sns:Protocol", slice_of(protocol ? protocol->name : NULL));
    value_add_text(r->arena, keys, "sns:Endpoint", endpoint_for_policies(r));
}

const struct resource_type TOPIC_BY_ARN = {locate_topic, refuse_no_topic, topic_arn};
const struct resource_type TOPIC_IF_ANY = {locate_topic, NULL, topic_arn};
const struct resource_type TOPIC_TO_CREATE = {locate_by_name, NULL, topic_arn};
const struct resource_type TOPIC_TO_PUBLISH_TO = {locate_target, refuse_no_topic, topic_arn};
const struct resource_type TOPIC_TO_SUBSCRIBE_TO = {locate_topic, refuse_no_topic, topic_arn,
                                                    add_subscriber_keys};
const struct resource_type TOPIC_BY_RESOURCE_ARN = {locate_tagged, refuse_no_resource, topic_arn};
const struct resource_type SUBSCRIPTION_BY_ARN = {locate_subscription, refuse_no_subscription,
                                                  arn_of_its_topic};
const struct resource_type SUBSCRIPTION_IF_ANY = {locate_subscription, NULL, arn_of_its_topic};
const struct resource_type ALL_TOPICS = {NULL, NULL, arn_of_all};
