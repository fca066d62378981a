/* Listing subscriptions: as Amazon does, and with how their deliveries fare. */
#include "api/sns/handlers.h"
#include "broker/hidden_queue.h"

typedef void describer(struct request *r, const struct subscription *s, struct value *item);

static bool list(struct request *r, describer *describe) {
    struct value *items = value_add(r->arena, r->output, "Subscriptions", VALUE_LIST);
    struct document_page page;
    if (!list_page(r, SUBSCRIPTION_KIND, r->resource_name, &page)) return false;
    for (size_t i = 0; i < page.count; i++) {
        const struct subscription *s = subscription_of(page.documents[i]);
        if (subscription_has_lapsed(r->broker, s->document)) continue;
        struct value *item = value_add(r->arena, items, NULL, VALUE_OBJECT);
        value_add_text(r->arena, item, "TopicArn", sns_arn(r, s->topic_name));
        value_add_text(r->arena, item, "Protocol", slice_of(s->protocol->name));
        value_add_text(r->arena, item, "Endpoint", endpoint_shown(r->arena, s));
        describe(r, s, item);
    }
    return true;
}

static void describe_as_amazon(struct request *r, const struct subscription *s, struct value *item) {
    value_add_text(r->arena, item, "Owner", slice_of(r->server->account));
    value_add_text(r->arena, item, "SubscriptionArn",
                   s->status == SUBSCRIPTION_CONFIRMED ? sns_arn(r, s->document->name)
                                                       : slice_of(STATUS_NAMES[s->status]));
}

static int64_t pending_deliveries(struct request *r, const struct subscription *s) {
    const struct document *outbox =
        hidden_queue_get(r->broker, r->arena, outbox_name(r->arena, s->document->name));
    struct queue_stats stats;
    return outbox && broker_queue_stats(r->broker, outbox, &stats) == BROKER_OK
               ? (int64_t)(stats.available + stats.in_flight)
               : 0;
}

static void describe_status(struct request *r, const struct subscription *s, struct value *item) {
    struct arena *a = r->arena;
    struct failure_record record =
        sns_of(r) ? failures_of(sns_of(r)->failures, a, s) : (struct failure_record){0};
    value_add_text(a, item, "SubscriptionArn", sns_arn(r, s->document->name));
    value_add_text(a, item, "Status", slice_of(STATUS_NAMES[s->status]));
    value_add_int(a, item, "PendingDeliveries", pending_deliveries(r, s));
    value_add_int(a, item, "FailedDeliveries", record.failed);
    value_add_int(a, item, "DeadLettered", record.dead_lettered);
    value_add_text(a, item, "LastFailureReason", record.latest_reason);
    if (record.latest_reason.ptr)
        value_add(a, item, "LastFailureTimestamp", VALUE_TIME)->integer = record.latest_wall_ms;
}

bool sns_list_subscriptions(struct request *r) { return list(r, describe_as_amazon); }
bool sns_list_subscription_statuses(struct request *r) { return list(r, describe_status); }
