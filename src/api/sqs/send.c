/* SendMessage and its batch: check every message, then enqueue those that pass in one append. */
#include "api/characters.h"
#include "api/sqs/content.h"
#include "api/sqs/handlers.h"
#include "api/sqs/message_attributes.h"

enum { ID_CHARS_MAX = 128, DELAY_S_MAX = 900, TRACE_BYTES_MAX = 4 * KIB };

/* MD5 is a chain that nothing speeds up. From this size on, it takes longer than handing it to another core.
 */
enum { DIGESTED_ELSEWHERE_BYTES = 64 * KIB };

#define WRONG_QUEUE_TYPE "The request include parameter that is not valid for this queue type."

/* A message that passed its checks. */
struct outgoing {
    const struct value *entry;
    struct content content;
    struct slice attributes_as_sent, system_attributes;
    int delay_s;
    size_t size;
};

struct sending {
    struct task task;
    struct request *request;
    size_t count;
    struct outgoing messages[];
};

bool check_id(struct slice id, const char *parameter, struct error *error) {
    bool valid = !id.ptr || (id.len && id.len <= ID_CHARS_MAX);
    for (size_t i = 0; valid && i < id.len; i++) valid = id.ptr[i] > ' ' && id.ptr[i] <= '~';
    return valid ||
           refuse_value(error, id, parameter,
                        "%s can only include alphanumeric and punctuation characters. 1 to 128 in length.",
                        parameter);
}

/* Twenty digits and past 2^64, as on Amazon, so that code which would overflow there does so here too. */
struct slice sequence_number(struct arena *a, uint64_t sequence) {
    /* NOLINTNEXTLINE(bugprone-suspicious-memset-usage): the digit is meant */
    char *text = memset(arena_alloc(a, INT_TEXT_MAX + 1), '0', INT_TEXT_MAX);
    int_write(text, (int64_t)sequence);
    text[0] = '2';
    text[INT_TEXT_MAX] = '\0';
    return slice_at(text, INT_TEXT_MAX);
}

static bool is_batch(const struct request *r, const struct value *entry) { return entry != r->input; }

static bool check_body(const struct request *r, const struct outgoing *m, struct error *error) {
    if (!m->content.body.len)
        return is_batch(r, m->entry)
                   ? refuse(error, &SQS_EMPTY_VALUE, "The request must contain the parameter MessageBody.")
                   : refuse_missing(error, "MessageBody");
    int32_t forbidden = first_forbidden_in_message(m->content.body);
    return forbidden == ALL_ALLOWED ||
           refuse(error, &SQS_MESSAGE_CONTENTS,
                  "Invalid binary character '#x%X' was found in the message body, " ALLOWED_IN_MESSAGES,
                  forbidden);
}

static bool check_attributes_and_size(const struct request *r, struct outgoing *m, struct error *error) {
    struct checked_attributes attributes;
    int max = queue_settings(r->resource)->max_message_bytes;
    if (!message_attributes_check(r->arena, value_get(m->entry, "MessageAttributes"), &attributes, error))
        return false;
    m->attributes_as_sent = attributes.as_sent;
    m->content.attributes = attributes.stored;
    m->size = m->content.body.len + attributes.size;
    return m->size <= (size_t)max ||
           refuse(error, &ERROR_INVALID_PARAMETER,
                  "One or more parameters %s. Reason: Message must be shorter than %d bytes.",
                  is_batch(r, m->entry) ? "cannot be validated" : "are invalid", max);
}

/* Amazon takes a malformed one, and drops it. */
struct slice trace_header_to_keep(struct slice header) {
    bool well_formed = header.len <= TRACE_BYTES_MAX && slice_contains(header, S("Root=1-"));
    for (size_t i = 0; well_formed && i < header.len; i++)
        well_formed = header.ptr[i] >= ' ' && header.ptr[i] <= '~';
    return well_formed ? header : NO_SLICE;
}

static bool check_system_attributes(const struct request *r, struct outgoing *m, struct error *error) {
    struct slice header = r->call->trace_header;
    VALUE_EACH(given, value_get(m->entry, "MessageSystemAttributes")) {
        struct message_attribute trace = {given->key, value_text(given, "DataType"),
                                          value_text(given, "StringValue")};
        if (!slice_is(trace.name, "AWSTraceHeader"))
            return refuse(error, &ERROR_INVALID_PARAMETER, "Message system attribute name '%.*s' is invalid.",
                          SLICE_ARG(trace.name));
        if (!slice_is(trace.type, "String") || !trace.value.len)
            return refuse(
                error, &ERROR_INVALID_PARAMETER,
                "Message system attribute 'AWSTraceHeader' must contain a non-empty value of type 'String'.");
        m->system_attributes = message_attributes_encode(r->arena, &trace, 1);
        header = trace.value;
    }
    m->content.trace_header = header.len ? trace_header_to_keep(header) : NO_SLICE;
    return true;
}

static bool check_delay(const struct request *r, struct outgoing *m, struct error *error) {
    const struct value *given = value_get(m->entry, "DelaySeconds");
    if (!given) return true;
    const struct queue_settings *settings = queue_settings(r->resource);
    int max = settings->long_delays ? MAX(settings->retention_s, DELAY_S_MAX) : DELAY_S_MAX;
    if (given->integer < 0 || given->integer > max)
        return refuse_value(error, arena_int(r->arena, given->integer), "DelaySeconds",
                            "DelaySeconds must be >= 0 and <= %d.", max);
    if (settings->fifo)
        return given->integer == 0 || refuse_number(error, given->integer, "DelaySeconds", WRONG_QUEUE_TYPE);
    m->delay_s = (int)given->integer;
    return true;
}

static bool check_ids(const struct request *r, const struct content *c, struct error *error) {
    if (c->deduplication_id.ptr && !queue_settings(r->resource)->fifo)
        return refuse_value(error, c->deduplication_id, "MessageDeduplicationId", WRONG_QUEUE_TYPE);
    return check_id(c->group, "MessageGroupId", error) &&
           check_id(c->deduplication_id, "MessageDeduplicationId", error);
}

static bool check_message(const struct request *r, const struct value *entry, struct outgoing *m,
                          struct error *error) {
    *m = (struct outgoing){entry,
                           {.sender = r->call->caller.id,
                            .group = value_text(entry, "MessageGroupId"),
                            .deduplication_id = value_text(entry, "MessageDeduplicationId"),
                            .body = value_text(entry, "MessageBody")},
                           .delay_s = USE_QUEUE_SETTING};
    return check_body(r, m, error) && check_attributes_and_size(r, m, error) &&
           check_system_attributes(r, m, error) && check_delay(r, m, error) &&
           check_ids(r, &m->content, error);
}

/* In a batch this fails the whole request: to skip one entry would break the order. */
static bool check_has_fifo_ids(struct request *r, const struct value *entry) {
    const struct queue_settings *settings = queue_settings(r->resource);
    if (!settings->fifo) return true;
    if (!value_get(entry, "MessageGroupId"))
        return refuse(r->error, is_batch(r, entry) ? &ERROR_INVALID_PARAMETER : &ERROR_MISSING_PARAMETER,
                      "The request must contain the parameter MessageGroupId.");
    return settings->content_based_deduplication || value_get(entry, "MessageDeduplicationId") ||
           refuse(r->error, &ERROR_INVALID_PARAMETER,
                  "The queue should either have ContentBasedDeduplication enabled or MessageDeduplicationId "
                  "provided explicitly");
}

struct slice content_based_id(struct arena *a, struct slice body) {
    uint8_t digest[SHA256_LEN];
    sha256(body, digest);
    return hex_encode(a, slice_at(digest, SHA256_LEN));
}

static void describe_sent(struct request *r, const struct outgoing *m, uint64_t sequence,
                          struct attribute_digests *digests) {
    struct arena *a = r->arena;
    struct value *result = is_batch(r, m->entry) ? batch_succeeded(r, m->entry) : r->output;
    attribute_digests_add(digests, result, "MD5OfMessageAttributes", m->attributes_as_sent);
    value_add_text(a, result, "MD5OfMessageBody", hex_encode(a, slice_at(m->content.body_md5, MD5_LEN)));
    attribute_digests_add(digests, result, "MD5OfMessageSystemAttributes", m->system_attributes);
    value_add_text(a, result, "MessageId", broker_message_id(r->broker, a, sequence));
    if (queue_settings(r->resource)->fifo)
        value_add_text(a, result, "SequenceNumber", sequence_number(a, sequence));
}

static void digest(struct sending *s) {
    struct slice bodies[BATCH_MAX] = {0};
    uint8_t digests[BATCH_MAX][MD5_LEN];
    for (size_t i = 0; i < s->count; i++) bodies[i] = s->messages[i].content.body;
    md5_many(bodies, s->count, digests);
    for (size_t i = 0; i < s->count; i++) memcpy(s->messages[i].content.body_md5, digests[i], MD5_LEN);
}

static void enqueue(struct task *task) {
    struct sending *s = CONTAINER_OF(task, struct sending, task);
    struct request *r = s->request;
    struct send sends[BATCH_MAX];
    int64_t now = broker_wall_ms(r->broker);
    for (size_t i = 0; i < s->count; i++) {
        struct outgoing *m = &s->messages[i];
        struct content *c = &m->content;
        c->sent_wall_ms = now;
        if (queue_settings(r->resource)->fifo && !c->deduplication_id.ptr)
            c->deduplication_id = content_based_id(r->arena, c->body);
        sends[i] = (struct send){r->resource, content_pack(r->arena, c), c->group, c->deduplication_id,
                                 m->delay_s,  .size = (uint32_t)m->size};
    }
    enum broker_status status = s->count ? broker_send(r->broker, r->arena, sends, s->count) : BROKER_OK;
    struct attribute_digests digests = {r->arena};
    if (status == BROKER_OK)
        for (size_t i = 0; i < s->count; i++) describe_sent(r, &s->messages[i], sends[i].sequence, &digests);
    else
        refuse_status(r, status);
    attribute_digests_finish(&digests);
    request_finish(r);
}

static void digest_elsewhere(struct task *task) {
    struct sending *s = CONTAINER_OF(task, struct sending, task);
    struct executor *executor = s->request->call->executor;
    digest(s);
    task->run = enqueue;
    executor->post(executor, task);
}

static struct sending *sending_new(struct request *r, size_t room) {
    struct sending *s = arena_alloc(r->arena, sizeof *s + room * sizeof *s->messages);
    *s = (struct sending){{digest_elsewhere}, r};
    return s;
}

static bool digest_and_enqueue(struct sending *s) {
    struct executor *executor = s->request->call->executor;
    size_t longest = 0;
    for (size_t i = 0; i < s->count; i++) longest = MAX(longest, s->messages[i].content.body.len);
    if (longest >= DIGESTED_ELSEWHERE_BYTES) {
        executor->compute(executor, &s->task);
    } else {
        digest(s);
        enqueue(&s->task);
    }
    return true;
}

bool sqs_send_message(struct request *r) {
    struct sending *s = sending_new(r, 1);
    return check_message(r, r->input, &s->messages[s->count++], r->error) &&
           check_has_fifo_ids(r, r->input) && digest_and_enqueue(s);
}

static bool check_total_size(struct request *r, const struct value *entries) {
    size_t total = 0;
    VALUE_EACH(entry, entries)
        total += value_text(entry, "MessageBody").len +
                 message_attributes_size(value_get(entry, "MessageAttributes"));
    return total <= MESSAGE_BYTES_MAX ||
           refuse(r->error, &SQS_BATCH_TOO_LONG,
                  "Batch requests cannot be longer than %d bytes. You have sent %zu bytes.",
                  MESSAGE_BYTES_MAX, total);
}

bool sqs_send_message_batch(struct request *r) {
    const struct value *entries = value_get(r->input, "Entries");
    if (!check_batch(r, entries) || !check_total_size(r, entries)) return false;

    struct sending *s = sending_new(r, entries->count);
    VALUE_EACH(entry, entries) {
        struct error error;
        if (!check_has_fifo_ids(r, entry)) return false;
        if (check_message(r, entry, &s->messages[s->count], &error))
            s->count++;
        else
            batch_failed(r, entry, &error);
    }
    return digest_and_enqueue(s);
}
