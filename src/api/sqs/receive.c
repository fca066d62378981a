/* ReceiveMessage. A long poll is the one request that may run more than once, so it keeps its deadline. */
#include "api/sqs/content.h"
#include "api/sqs/handlers.h"
#include "api/sqs/message_attributes.h"

enum { WAIT_S_MAX = 20 };

struct receiving {
    struct request *request;
    struct receive receive;
    struct budget_wait for_budget;
    bool abandoned;
};

/* In the order that Amazon writes them. */
enum system_attribute {
    TRACE,
    FIRST_RECEIVED,
    RECEIVE_COUNT,
    SOURCE,
    DEDUPLICATION_ID,
    GROUP,
    SENDER,
    SENT,
    SEQUENCE,
    SYSTEM_ATTRIBUTES
};

static const char *const SYSTEM_NAMES[SYSTEM_ATTRIBUTES] = {
    "AWSTraceHeader",
    "ApproximateFirstReceiveTimestamp",
    "ApproximateReceiveCount",
    "DeadLetterQueueSourceArn",
    "MessageDeduplicationId",
    "MessageGroupId",
    "SenderId",
    "SentTimestamp",
    "SequenceNumber",
};

/* A bit for each system attribute that the list names. */
static unsigned system_attributes_in(const struct value *names) {
    unsigned wanted = 0;
    VALUE_EACH(name, names) {
        if (slice_is(name->text, "All")) return ALL_SYSTEM_ATTRIBUTES;
        for (unsigned i = 0; i < SYSTEM_ATTRIBUTES; i++)
            wanted |= (unsigned)slice_is(name->text, SYSTEM_NAMES[i]) << i;
    }
    return wanted;
}

static struct value *system_attributes(const struct request *r, const struct delivery *d,
                                       const struct content *c, unsigned wanted) {
    struct arena *a = r->arena;
    struct slice texts[SYSTEM_ATTRIBUTES] = {
        [TRACE] = c->trace_header,
        [FIRST_RECEIVED] = arena_int(a, d->first_received_wall_ms),
        [RECEIVE_COUNT] = arena_int(a, d->receive_count),
        [SOURCE] = d->dead_letter_source.ptr ? queue_arn(r, d->dead_letter_source) : NO_SLICE,
        [GROUP] = c->group,
        [SENDER] = c->sender,
        [SENT] = arena_int(a, d->redriven_wall_ms ? d->redriven_wall_ms : c->sent_wall_ms),
    };
    if (queue_settings(r->resource)->fifo) {
        texts[DEDUPLICATION_ID] =
            d->dead_letter_source.ptr ? broker_message_id(r->broker, a, d->identity) : c->deduplication_id;
        texts[SEQUENCE] = sequence_number(a, d->sequence);
    }
    struct value *map = value_new(a, VALUE_MAP);
    for (unsigned i = 0; i < SYSTEM_ATTRIBUTES; i++)
        if (wanted >> i & 1) value_add_text(a, map, SYSTEM_NAMES[i], texts[i]);
    return map;
}

struct value *message_as_received(const struct request *r, const struct delivery *d, unsigned system,
                                  const struct value *attribute_names, struct attribute_digests *digests) {
    struct arena *a = r->arena;
    struct content c = content_unpack(d->content);
    struct value *message = value_new(a, VALUE_OBJECT),
                 *shown = system ? system_attributes(r, d, &c, system) : NULL;
    if (value_count(shown)) value_append(message, S("Attributes"), shown);
    value_add_text(a, message, "Body", c.body);
    value_add_text(a, message, "MD5OfBody", hex_encode(a, slice_at(c.body_md5, MD5_LEN)));

    struct slice attributes =
        c.attributes.len ? message_attributes_select(a, c.attributes, attribute_names) : NO_SLICE;
    attribute_digests_add(digests, message, "MD5OfMessageAttributes", attributes);
    if (attributes.len)
        value_append(message, S("MessageAttributes"), message_attributes_value(a, attributes));
    value_add_text(a, message, "MessageId", broker_message_id(r->broker, a, d->identity));
    value_add_text(a, message, "ReceiptHandle", d->receipt_handle);
    return message;
}

static void describe_deliveries(struct request *r, const struct receive *receive) {
    unsigned system = system_attributes_in(value_get(r->input, "AttributeNames")) |
                      system_attributes_in(value_get(r->input, "MessageSystemAttributeNames"));
    const struct value *names = value_get(r->input, "MessageAttributeNames");
    struct value *messages = value_add(r->arena, r->output, "Messages", VALUE_LIST);
    struct attribute_digests digests = {r->arena};
    for (size_t i = 0; i < receive->count; i++)
        value_append(messages, NO_SLICE,
                     message_as_received(r, &receive->deliveries[i], system, names, &digests));
    attribute_digests_finish(&digests);
}

static void try_again(struct task *task) {
    request_restart(CONTAINER_OF(task, struct receiving, for_budget.task)->request);
}

static void on_received(struct receive *receive) {
    struct receiving *receiving = CONTAINER_OF(receive, struct receiving, receive);
    struct request *r = receiving->request;
    if (receive->status == BROKER_OVER_BUDGET) {
        receiving->for_budget = (struct budget_wait){{try_again}, receive->executor};
        budget_await(receive->budget, &receiving->for_budget);
        return;
    }
    if (receive->status == BROKER_RECHECK) {
        request_restart(r);
        return;
    }
    if (receive->status == BROKER_ATTEMPT_SPOILED)
        refuse_value(
            r->error, receive->attempt_id, "ReceiveRequestAttemptId",
            "The receiveRequestAttemptId is not valid anymore since the receive call is not retryable.");
    else if (receive->status != BROKER_OK)
        refuse_status(r, receive->status);
    else if (receive->count)
        describe_deliveries(r, receive);
    r->position = receive->position;
    request_finish(r);
}

static void on_abandoned(struct request *r) {
    struct receiving *receiving = r->state;
    receiving->abandoned = true;
    if (broker_abandon_receive(r->broker, &receiving->receive))
        value_remove(r->output, value_get(r->output, "Messages"));
}

/* Leaves *number as it is if the request has no such member. */
static bool read_in_range(struct request *r, const char *name, int min, int max, const char *reason,
                          int *number) {
    const struct value *given = value_get(r->input, name);
    if (!given) return true;
    if (given->integer < min || given->integer > max)
        return refuse_number(r->error, given->integer, name, reason);
    *number = (int)given->integer;
    return true;
}

bool sqs_receive_message(struct request *r) {
    const struct queue_settings *settings = queue_settings(r->resource);
    int wait_s = settings->wait_s, bytes_max = 0;
    struct receive receive = {.queue = r->resource,
                              .max = 1,
                              .visibility_s = USE_QUEUE_SETTING,
                              .attempt_id =
                                  settings->fifo ? value_text(r->input, "ReceiveRequestAttemptId") : NO_SLICE,
                              .catalog_version = r->catalog_version,
                              .caller = &r->call->caller,
                              .budget = r->call->delivery_budget,
                              .arena = r->arena,
                              .executor = r->call->executor,
                              .done = on_received};
    if (!read_in_range(r, "MaxNumberOfMessages", 1, BATCH_MAX, "Must be between 1 and 10, if provided.",
                       &receive.max) ||
        !read_in_range(r, "WaitTimeSeconds", 0, WAIT_S_MAX, "Must be >= 0 and <= 20, if provided.",
                       &wait_s) ||
        !read_in_range(r, "VisibilityTimeout", 0, VISIBILITY_S_MAX,
                       "Must be between 0 and 43200, if provided.", &receive.visibility_s) ||
        !read_in_range(r, "MaxBytes", 1, INT32_MAX, "Must be between 1 and 2147483647, if provided.",
                       &bytes_max) ||
        !check_id(receive.attempt_id, "ReceiveRequestAttemptId", r->error))
        return false;
    receive.bytes_max = (size_t)bytes_max;

    struct receiving *receiving = r->state;
    if (receiving && receiving->abandoned) {
        request_finish(r);
        return true;
    }
    if (receiving)
        receive.wait_until_ms = receiving->receive.wait_until_ms;
    else if (wait_s)
        receive.wait_until_ms = broker_now_ms(r->broker) + (int64_t)wait_s * 1000;
    r->state = receiving = ARENA_NEW(r->arena, struct receiving);
    *receiving = (struct receiving){r, receive};
    r->on_abandoned = on_abandoned;
    broker_receive(r->broker, &receiving->receive);
    return true;
}
