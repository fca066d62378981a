#include "api/sns/notification.h"

#include "api/characters.h"
#include "api/sqs/message_attributes.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"

_Static_assert(offsetof(struct notification, certificate_url) ==
                   (NOTIFICATION_PARTS - 1) * sizeof(struct slice),
               "every part is stored");

/* Each part follows its length plus one; 0 stands for an absent one. */
enum { LENGTH_WIDTH = 3 };

struct slice notification_pack(struct arena *a, const struct notification *n) {
    size_t len = (size_t)NOTIFICATION_PARTS * LENGTH_WIDTH;
    for (size_t i = 0; i < NOTIFICATION_PARTS; i++) len += n->parts[i].len;
    char *packed = arena_alloc(a, len), *at = packed;
    for (size_t i = 0; i < NOTIFICATION_PARTS; i++)
        at = put_bytes(put_uint(at, n->parts[i].ptr ? n->parts[i].len + 1 : 0, LENGTH_WIDTH), n->parts[i]);
    return slice_at(packed, len);
}

struct notification notification_unpack(struct slice packed) {
    struct notification n;
    struct reader r = {packed};
    for (size_t i = 0; i < NOTIFICATION_PARTS; i++) {
        size_t mark = read_uint(&r, LENGTH_WIDTH);
        n.parts[i] = mark ? read_bytes(&r, mark - 1) : NO_SLICE;
    }
    ASSERT(!r.overrun);
    return n;
}

struct slice notification_timestamp(struct arena *a, int64_t wall_ms) {
    char *text = arena_alloc(a, ISO_TIME_SIZE);
    iso_time_write(text, wall_ms);
    return slice_of(text);
}

struct slice notification_subscribe_url(struct arena *a, const struct notification *n) {
    if (!n->token.ptr) return NO_SLICE;
    return arena_printf(a, "%.*s/?Action=ConfirmSubscription&TopicArn=%.*s&Token=%.*s",
                        SLICE_ARG(n->base_url), SLICE_ARG(n->topic_arn), SLICE_ARG(n->token));
}

struct slice notification_unsubscribe_url(struct arena *a, const struct notification *n,
                                          struct slice subscription_id) {
    return arena_printf(a, "%.*s/?Action=Unsubscribe&SubscriptionArn=%.*s:%.*s", SLICE_ARG(n->base_url),
                        SLICE_ARG(n->topic_arn), SLICE_ARG(subscription_id));
}

struct value *notification_attributes(struct arena *a, const struct notification *n) {
    struct value *map = value_new(a, VALUE_OBJECT);
    struct slice rest = n->attributes;
    for (struct message_attribute one; message_attribute_next(&rest, &one);) {
        struct value *entry = value_append(map, one.name, value_new(a, VALUE_OBJECT));
        value_add_text(a, entry, "Type", one.type);
        value_add(a, entry, "Value", one.binary ? VALUE_BYTES : VALUE_TEXT)->text = one.value;
    }
    return map;
}

/* Laid out as Amazon does it. */
static void add_key(struct buffer *out, const char *key) {
    buffer_add(out, out->len ? S(",\n  \"") : S("{\n  \""));
    buffer_add(out, slice_of(key));
    buffer_add(out, S("\" : "));
}

static void add_field(struct buffer *out, const char *key, struct slice text) {
    if (!text.ptr) return;
    add_key(out, key);
    json_write_text(out, text);
}

struct envelope notification_envelope(struct arena *a, const struct notification *n,
                                      struct slice subscription_id) {
    struct buffer out = {0};
    struct envelope envelope = {0};
    buffer_room(&out, n->message.len + 2 * (size_t)KIB);
    add_field(&out, "Type", n->type);
    add_field(&out, "MessageId", n->id);
    add_field(&out, "SequenceNumber", n->sequence_number);
    add_field(&out, "Token", n->token);
    add_field(&out, "TopicArn", n->topic_arn);
    add_field(&out, "Subject", n->subject);
    add_field(&out, "Message", n->message);
    add_field(&out, "SubscribeURL", notification_subscribe_url(a, n));
    add_field(&out, "Timestamp", n->timestamp);
    add_field(&out, "SignatureVersion", n->signature_version);
    add_field(&out, "Signature", n->signature);
    add_field(&out, "SigningCertURL", n->certificate_url);
    if (!n->token.ptr) {
        add_field(&out, "UnsubscribeURL", notification_unsubscribe_url(a, n, subscription_id));
        envelope.subscription_id_at = out.len - strlen("\"") - subscription_id.len;
    }
    if (n->attributes.len) {
        add_key(&out, "MessageAttributes");
        json_write(&out, notification_attributes(a, n));
    }
    buffer_add(&out, S("\n}"));
    envelope.text = arena_take_buffer(a, &out);
    return envelope;
}

struct queue_message notification_for_queue(const struct notification *n, struct slice envelope,
                                            bool fifo_queue) {
    bool leaves_fifo_topic = n->sequence_number.ptr && !fifo_queue;
    struct queue_message m = {{.sender = S(TOPIC_SERVICE),
                               .group = leaves_fifo_topic ? NO_SLICE : n->group,
                               .deduplication_id = fifo_queue ? n->deduplication_id : NO_SLICE,
                               .trace_header = n->trace_header,
                               .attributes = envelope.ptr ? NO_SLICE : n->attributes,
                               .body = envelope.ptr ? envelope : n->message}};
    size_t attribute_count = 0;
    struct slice rest = m.content.attributes;
    m.size = m.content.body.len;
    for (struct message_attribute one; rest.len && message_attribute_next(&rest, &one); attribute_count++)
        m.size += one.name.len + one.type.len + one.value.len;
    if (attribute_count > MESSAGE_ATTRIBUTES_MAX)
        m.fault = "A queue's message has at most 10 attributes, so this one cannot be delivered raw.";
    else if (!m.content.body.len)
        m.fault = "A queue's message cannot be empty, so this one cannot be delivered raw.";
    else if (first_forbidden_in_message(m.content.body) != ALL_ALLOWED)
        m.fault = "The message has a character that a queue's message may not have.";
    return m;
}
