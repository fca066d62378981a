/* The handshake by which an HTTP endpoint agrees to a subscription. A token is the subscription's id, when
 * the token lapses, and a MAC of both, in hex; so none is stored. */
#include "api/sns/handlers.h"
#include "base/bytes.h"
#include "broker/hidden_queue.h"

enum { LIFE_MS = 2 * 24 * 60 * 60 * 1000, TIME_WIDTH = 8 };
enum { SIGNED_BYTES = UUID_TEXT_LEN + TIME_WIDTH, TOKEN_BYTES = SIGNED_BYTES + SHA256_LEN };

bool came_by_link(const struct request *r) { return r->call->caller.kind == IDENTITY_NOBODY; }

struct slice links_base_url(const struct request *r) {
    const struct sns *sns = sns_of(r);
    bool from_outside = r->call->source_ip.ptr;
    return from_outside ? r->call->endpoint : slice_of(sns ? sns->surroundings->public_endpoint : NULL);
}

static void sign_token(const struct request *r, char token[TOKEN_BYTES]) {
    uint8_t key[KEY_LEN];
    broker_derive_key(r->broker, "subscription tokens", key);
    hmac(slice_at(key, KEY_LEN), slice_at(token, SIGNED_BYTES), (uint8_t *)token + SIGNED_BYTES);
}

static struct slice make_token(const struct request *r, const struct subscription *s) {
    char token[TOKEN_BYTES];
    put_uint(put_bytes(token, s->id), (uint64_t)value_int(s->document->value, "LapsesAt", 0), TIME_WIDTH);
    sign_token(r, token);
    return hex_encode(r->arena, slice_at(token, TOKEN_BYTES));
}

/* The subscription's id; absent unless this server made the token and it has not lapsed. */
static struct slice read_token(const struct request *r, struct slice text) {
    char given[TOKEN_BYTES], expected[TOKEN_BYTES];
    if (!hex_decode(text, given, TOKEN_BYTES)) return NO_SLICE;
    memcpy(expected, given, SIGNED_BYTES);
    sign_token(r, expected);
    bool valid = secret_equal(slice_at(given, TOKEN_BYTES), slice_at(expected, TOKEN_BYTES)) &&
                 (int64_t)load_uint(given + UUID_TEXT_LEN, TIME_WIDTH) > broker_now_ms(r->broker);
    return valid ? arena_copy(r->arena, slice_at(given, UUID_TEXT_LEN)) : NO_SLICE;
}

void await_confirmation(struct request *r, struct value *subscription, enum subscription_status status) {
    value_set_text(r->arena, subscription, "Status", slice_of(STATUS_NAMES[status]));
    /* Always a change, whatever the clock says, so that a config file's rehearsal sees that it must ask
     * again. */
    int64_t lapses_ms = MAX(broker_now_ms(r->broker) + LIFE_MS, value_int(subscription, "LapsesAt", 0) + 1);
    value_set_int(r->arena, subscription, "LapsesAt", lapses_ms);
}

static struct slice explanation(const struct request *r, const struct subscription *s) {
    if (s->status == SUBSCRIPTION_PENDING)
        return arena_printf(
            r->arena,
            "You have chosen to subscribe to the topic %s.\nTo confirm the subscription, visit "
            "the SubscribeURL included in this message.",
            sns_arn(r, s->topic_name).ptr);
    return arena_printf(
        r->arena,
        "You have chosen to deactivate subscription %s.\nTo cancel this operation and restore "
        "the subscription, visit the SubscribeURL included in this message.",
        sns_arn(r, s->document->name).ptr);
}

/* It is signed as it is delivered, since this runs under the catalog's lock. */
bool send_confirmation(struct request *r, struct slice subscription_name) {
    struct arena *a = r->arena;
    const struct subscription *s =
        subscription_of(catalog_get(r->broker, a, SUBSCRIPTION_KIND, subscription_name));
    struct notification n = {
        .type =
            s->status == SUBSCRIPTION_PENDING ? S("SubscriptionConfirmation") : S("UnsubscribeConfirmation"),
        .id = uuid_random(a),
        .topic_arn = sns_arn(r, s->topic_name),
        .message = explanation(r, s),
        .timestamp = notification_timestamp(a, broker_wall_ms(r->broker)),
        .base_url = links_base_url(r),
        .token = make_token(r, s),
        .signature_version = topic_of(r->governed_by ? r->governed_by : r->resource)->signature_version,
    };
    struct send send = {hidden_queue_get(r->broker, a, outbox_name(a, subscription_name)),
                        notification_pack(a, &n)};
    return broker_send(r->broker, a, &send, 1) == BROKER_OK ||
           refuse(r->error, &ERROR_UNAVAILABLE, DISK_FULL_MESSAGE);
}

/* A bad token is refused alike whether or not the topic exists, since anyone may ask. */
bool sns_confirm_subscription(struct request *r) {
    struct arena *a = r->arena;
    struct slice id = read_token(r, value_text(r->input, "Token"));
    if (!id.ptr) return refuse_parameter(r->error, "Token");
    struct slice name = arena_printf(a, "%.*s:%s", SLICE_ARG(r->resource_name), id.ptr);
    const struct document *document = catalog_get(r->broker, a, SUBSCRIPTION_KIND, name);
    if (!document) return refuse_parameter(r->error, "%s", r->resource ? "Token" : "Topic");

    bool protect = slice_equal_nocase(value_text(r->input, "AuthenticateOnUnsubscribe"), S("true"));
    if (protect && came_by_link(r))
        return refuse(r->error, &SNS_DENIED, "AuthenticateOnUnsubscribe requires a signed request.");
    struct value *subscription = value_copy(a, document->value);
    value_set_text(a, subscription, "Status", slice_of(STATUS_NAMES[SUBSCRIPTION_CONFIRMED]));
    value_remove(subscription, value_get(subscription, "LapsesAt"));
    value_get(subscription, "Protected")->boolean |= protect;
    value_add_text(a, r->output, "SubscriptionArn", sns_arn(r, name));
    return value_equal(subscription, document->value) ||
           catalog_put(r->broker, SUBSCRIPTION_KIND, name, subscription, r->error);
}
