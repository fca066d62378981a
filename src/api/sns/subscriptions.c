/* Subscribing and unsubscribing. */
#include "api/access.h"
#include "api/sns/handlers.h"
#include "api/sns/pusher.h"
#include "base/encoding.h"
#include "broker/hidden_queue.h"

enum {
    DELETED_AT_ONCE = 500,
    SURVEYED_AT_ONCE = 32,
    OUTBOX_RETENTION_S = 14 * 24 * 60 * 60,
    QUOTED_MAX = 100
};

static void note_deleted(struct request *r, const struct subscription *s) {
    struct sns *sns = sns_of(r);
    if (!sns) return;
    failures_forget(sns->failures, s);
    if (s->protocol->attempt) pusher_refresh(sns->pusher, s->document->name);
}

bool delete_subscriptions(struct request *r, struct document_page page, struct slice topic_name) {
    struct change *changes = ARENA_ARRAY(r->arena, struct change, 2 * MIN(page.count, DELETED_AT_ONCE) + 1);
    for (size_t first = 0, end = 0; first == 0 || first < page.count; first += DELETED_AT_ONCE) {
        size_t count = 0;
        for (; end < MIN(first + DELETED_AT_ONCE, page.count); end++) {
            struct slice name = page.documents[end]->name;
            changes[count++] = (struct change){SUBSCRIPTION_KIND, name};
            if (subscription_of(page.documents[end])->protocol->attempt)
                changes[count++] = (struct change){HIDDEN_QUEUE_KIND, outbox_name(r->arena, name)};
        }
        if (end == page.count && topic_name.ptr) changes[count++] = (struct change){TOPIC_KIND, topic_name};
        if (count && !catalog_commit(r->broker, changes, count, r->error)) return false;
        for (size_t i = first; i < end; i++) note_deleted(r, subscription_of(page.documents[i]));
    }
    return true;
}

bool rule_out_large_messages(struct document_page subscriptions) {
    for (size_t i = 0; i < subscriptions.count; i++)
        if (!subscription_of(subscriptions.documents[i])->protocol->takes_large_messages) return true;
    return subscriptions.count > LARGE_MESSAGE_SUBSCRIPTIONS_MAX;
}

static bool check_subscriber(struct request *r, const struct subscription_protocol *protocol,
                             struct slice endpoint) {
    if (!protocol)
        return refuse_parameter(r->error, "Amazon SNS does not support this protocol string: %.*s",
                                SLICE_ARG(slice_head(value_text(r->input, "Protocol"), QUOTED_MAX)));
    if (!protocol->check_endpoint)
        return refuse_parameter(r->error, "Protocol Reason: Sluice does not implement %s subscriptions.",
                                protocol->name);
    if (!protocol->check_endpoint(protocol, r->arena, endpoint, r->error)) return false;
    if (topic_of(r->resource)->fifo)
        return !protocol->attempt || refuse_parameter(r->error, "Invalid protocol type: %s", protocol->name);
    return protocol->attempt || !slice_ends_with(endpoint, S(".fifo")) ||
           refuse_parameter(r->error,
                            "Invalid parameter: Endpoint Reason: FIFO SQS Queues can not be subscribed to "
                            "standard SNS topics");
}

static bool has_large_messages(const struct document *topic) {
    return topic_of(topic)->max_message_bytes > USUAL_MESSAGE_BYTES_MAX;
}

static size_t subscriptions_max(const struct document *topic) {
    return has_large_messages(topic) ? LARGE_MESSAGE_SUBSCRIPTIONS_MAX : SUBSCRIPTIONS_MAX;
}

static bool check_room(struct request *r, const struct subscription_protocol *protocol, size_t count) {
    size_t max = subscriptions_max(r->resource);
    if (has_large_messages(r->resource) && !protocol->takes_large_messages)
        return refuse_parameter(r->error,
                                "Protocol Reason: %s is not for topics with a MaximumMessageSize above %d.",
                                protocol->name, USUAL_MESSAGE_BYTES_MAX);
    return count < max || refuse(r->error, &SNS_TOO_MANY_SUBSCRIPTIONS,
                                 "This topic may have at most %zu subscriptions.", max);
}

static struct slice random_name(struct request *r) {
    return arena_printf(r->arena, "%.*s:%.*s", SLICE_ARG(r->resource_name), UUID_TEXT_LEN,
                        uuid_random(r->arena).ptr);
}

struct survey {
    size_t remaining;
    struct document_page lapsed;
};

/* Looks for lapsed ones among a few from a random place on, or among all if the topic is full. */
static struct survey survey_subscriptions(struct request *r) {
    struct arena *a = r->arena;
    size_t pending = subscriptions_count(r->broker, a, r->resource_name, false),
           all = pending + subscriptions_count(r->broker, a, r->resource_name, true);
    bool samples = pending > SURVEYED_AT_ONCE && all < subscriptions_max(r->resource);
    struct document_page page =
        subscriptions_unconfirmed(r->broker, a, r->resource_name, samples ? random_name(r) : NO_SLICE,
                                  samples ? SURVEYED_AT_ONCE : SIZE_MAX);
    struct document_page lapsed = {page.documents};
    for (size_t i = 0; i < page.count; i++)
        if (subscription_has_lapsed(r->broker, page.documents[i]))
            lapsed.documents[lapsed.count++] = page.documents[i];
    return (struct survey){all - lapsed.count, lapsed};
}

static const struct subscription *named_subscription(struct request *r) {
    const struct subscription_protocol *protocol = protocol_named(value_text(r->input, "Protocol"));
    return protocol ? subscription_find(r->broker, r->arena, r->resource_name, slice_of(protocol->name),
                                        value_text(r->input, "Endpoint"))
                    : NULL;
}

static struct value *new_subscription(struct request *r, const struct subscription_protocol *protocol,
                                      struct slice endpoint) {
    struct arena *a = r->arena;
    struct value *subscription = value_new(a, VALUE_OBJECT);
    value_add_text(a, subscription, "Protocol", slice_of(protocol->name));
    value_add_text(a, subscription, "Endpoint", endpoint);
    value_add_text(a, subscription, "Principal",
                   r->call->caller.kind == IDENTITY_SERVER
                       ? arena_printf(a, "arn:aws:iam::%s:root", r->server->account)
                       : access_caller_arn(r));
    value_add_text(a, subscription, "Status", slice_of(STATUS_NAMES[SUBSCRIPTION_CONFIRMED]));
    value_add_bool(a, subscription, "Protected", !protocol->must_confirm);
    value_add(a, subscription, "Attributes", VALUE_OBJECT);
    return subscription;
}

static bool save(struct request *r, struct slice name, const struct value *subscription, bool with_outbox) {
    struct change changes[] = {{SUBSCRIPTION_KIND, name, subscription},
                               {HIDDEN_QUEUE_KIND, outbox_name(r->arena, name)}};
    if (with_outbox) changes[1].value = hidden_queue_new(r->broker, r->arena, OUTBOX_RETENTION_S);
    if (!catalog_commit(r->broker, changes, with_outbox ? 2 : 1, r->error)) return false;
    if (with_outbox && sns_of(r)) pusher_refresh(sns_of(r)->pusher, name);
    return true;
}

/* What the config file declares replaces what differs; a caller's Subscribe must agree with what is there. */
static bool subscribe(struct request *r, bool declared) {
    const struct subscription_protocol *protocol = protocol_named(value_text(r->input, "Protocol"));
    const struct value *given = value_get(r->input, "Attributes");
    struct slice endpoint = value_text(r->input, "Endpoint");
    if (!check_subscriber(r, protocol, endpoint)) return false;
    struct survey survey = survey_subscriptions(r);
    const struct subscription *same = named_subscription(r);
    if (!same && !check_room(r, protocol, survey.remaining)) return false;

    bool anew = !same || same->status == SUBSCRIPTION_DELETED;
    struct value *wanted =
        anew ? new_subscription(r, protocol, endpoint) : value_copy(r->arena, same->document->value);
    if (!subscription_attributes_apply(r, wanted, given))
        return refuse_under(r->error, declared ? "" : "Attributes Reason: ");
    if (!anew && !declared &&
        settings_differ(r->arena, SUBSCRIPTION_SETTINGS, given, value_get(wanted, "Attributes"),
                        value_get(same->document->value, "Attributes")))
        return refuse_parameter(r->error,
                                "Attributes Reason: Subscription already exists with different attributes");

    bool pending = protocol->must_confirm && (!same || same->status != SUBSCRIPTION_CONFIRMED);
    if (pending) await_confirmation(r, wanted, SUBSCRIPTION_PENDING);
    struct slice name = same ? same->document->name : random_name(r);
    bool unchanged = same && value_equal(wanted, same->document->value);
    if (!delete_subscriptions(r, survey.lapsed, NO_SLICE) ||
        !(unchanged || save(r, name, wanted, !same && protocol->attempt)) ||
        (pending && !send_confirmation(r, name)))
        return false;
    bool withheld = pending && !declared && !value_bool(r->input, "ReturnSubscriptionArn", false);
    value_add_text(r->arena, r->output, "SubscriptionArn",
                   withheld ? S("pending confirmation") : sns_arn(r, name));
    return true;
}

bool sns_subscribe(struct request *r) { return subscribe(r, false); }
bool sns_declare_subscription(struct request *r) { return subscribe(r, true); }

bool sns_withdraw_subscription(struct request *r) {
    const struct subscription *same = named_subscription(r);
    const struct document *document = same ? same->document : NULL;
    return !same || delete_subscriptions(r, (struct document_page){&document, 1}, NO_SLICE);
}

/* Anyone who saw the link may have followed it, so the endpoint is told, and can take it back. */
static bool unsubscribe_by_link(struct request *r) {
    if (subscription_of(r->resource)->status != SUBSCRIPTION_CONFIRMED) return true;
    struct value *subscription = edit_resource(r);
    await_confirmation(r, subscription, SUBSCRIPTION_DELETED);
    return save(r, r->resource_name, subscription, false) && send_confirmation(r, r->resource_name);
}

bool sns_unsubscribe(struct request *r) {
    if (!r->resource) return true;
    if (came_by_link(r) && !value_bool(r->resource->value, "Protected", true)) return unsubscribe_by_link(r);
    if (came_by_link(r) && !r->server->no_auth)
        return refuse(r->error, &SNS_DENIED,
                      "This subscription requires an authenticated Unsubscribe request.");
    return delete_subscriptions(r, (struct document_page){&r->resource, 1}, NO_SLICE);
}
