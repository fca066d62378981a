#include "cli/queues/sender.h"

#include <inttypes.h>
#include <poll.h>

#include "api/characters.h"
#include "api/sqs/handlers.h"
#include "api/sqs/message_attributes.h"
#include "base/json.h"

enum {
    LANES = 32,
    BATCH_BYTES = 256 * KIB,  /* which every SQS takes */
    MESSAGES_IN_ORDER = 1000, /* so few need only one connection */
    STANDARD_DELAY_S_MAX = 900,
};

struct batch {
    struct buffer json;
    size_t count;
};

/* One batch on the wire and the next filling up, so the messages of a lane keep their order. */
struct lane {
    struct client_call call;
    struct sender *sender;
    struct arena memory;
    struct batch sending, filling;
};

struct sender {
    struct remote_queue queue;
    struct cli *cli;
    const char *noun;
    bool ordered, by_content, failed;
    int64_t bytes_max, delay_s_max;
    char unique_id[UUID_TEXT_LEN + INT_TEXT_MAX];
    struct buffer entry;
    struct lane lanes[LANES], *current;
    int64_t added, sent, total;
    struct progress progress;
};

static void sender_free(void *sender) {
    struct sender *s = sender;
    for (struct lane *lane = s->lanes; lane < s->lanes + LANES; lane++) {
        client_cancel(s->cli->client, &lane->call);
        arena_free(&lane->memory);
        buffer_free(&lane->sending.json);
        buffer_free(&lane->filling.json);
    }
    buffer_free(&s->entry);
}

struct sender *sender_open(const struct remote_queue *q, bool ordered, const char *noun) {
    const struct value *attributes = remote_attributes_if_allowed(q);
    if (!attributes) return NULL;
    struct sender *s = ARENA_NEW(q->cli->arena, struct sender);
    s->queue = *q;
    s->cli = q->cli;
    s->noun = noun;
    s->ordered = ordered;
    s->by_content = slice_is(value_text(attributes, "ContentBasedDeduplication"), "true");
    s->bytes_max = attribute_number(attributes, "MaximumMessageSize", MESSAGE_BYTES_MAX);
    bool may_be_long = !attributes->count || slice_is(value_text(attributes, "LongDelaysEnabled"), "true");
    int64_t retention_s = attribute_number(attributes, "MessageRetentionPeriod", INT32_MAX);
    s->delay_s_max = q->fifo ? 0 : MAX(may_be_long ? retention_s : 0, STANDARD_DELAY_S_MAX);
    memcpy(s->unique_id, uuid_random(s->cli->arena).ptr, UUID_TEXT_LEN);
    s->current = s->lanes;
    arena_defer(s->cli->arena, sender_free, s);
    return s;
}

bool sender_deduplicates_by_content(const struct sender *s) { return s->by_content; }
void sender_expect(struct sender *s, int64_t total) { s->total = total; }

struct slice sender_unique_id(struct sender *s, int64_t number) {
    char digits[INT_TEXT_MAX];
    struct slice text = int_write(digits, number);
    memcpy(s->unique_id + UUID_TEXT_LEN, text.ptr, text.len);
    return slice_at(s->unique_id, UUID_TEXT_LEN + text.len);
}

static bool check_body(const struct sender *s, const struct outgoing_message *m, struct error *error) {
    size_t bytes = m->body.len + message_attributes_size(m->attributes);
    if (!m->body.len) return complain(error, "A message's body cannot be empty.");
    if (!utf8_valid(m->body)) return complain(error, "The body is not UTF-8 text.");
    int32_t forbidden = first_forbidden_in_message(m->body);
    if (forbidden != ALL_ALLOWED)
        return complain(error, "The body holds the character U+%04X, which SQS does not allow.", forbidden);
    return bytes <= (size_t)s->bytes_max ||
           complain(error, "The message has %zu bytes, and the queue takes %" PRId64 ".", bytes,
                    s->bytes_max);
}

static bool check_options(const struct sender *s, const struct outgoing_message *m, struct error *error) {
    if (s->queue.fifo && !m->group.ptr) return complain(error, "A FIFO queue needs a group: give --group.");
    if (!s->queue.fifo && m->deduplication_id.ptr)
        return complain(error, "Only a FIFO queue takes a deduplication id.");
    if (m->delay_s > s->delay_s_max)
        return complain(error, "The delay is %" PRId64 " seconds, and the queue takes %" PRId64 ".",
                        m->delay_s, s->delay_s_max);
    struct arena a = {0};
    struct checked_attributes checked;
    bool ok = !m->attributes || message_attributes_check(&a, m->attributes, &checked, error);
    arena_free(&a);
    return ok && check_id(m->group, "MessageGroupId", error) &&
           check_id(m->deduplication_id, "MessageDeduplicationId", error);
}

bool sender_check(const struct sender *s, const struct outgoing_message *m) {
    struct error cause;
    return (check_body(s, m, &cause) && check_options(s, m, &cause)) ||
           complain(s->cli->error, "%s %" PRId64 ": %s", s->noun, m->number, cause.message);
}

static void on_sent(struct client_call *call) {
    struct sender *s = CONTAINER_OF(call, struct lane, call)->sender;
    const struct value *failure = value_first(value_get(call->output, "Failed"));
    const struct value *results = value_get(call->output, "Successful");
    s->sent += (int64_t)value_count(results);
    progress_show(&s->progress, "Sent", s->sent, s->total);
    if (s->failed) return;
    s->failed = true;
    if (!call->output)
        *s->cli->error = call->error;
    else if (failure)
        error_set(s->cli->error, &ERROR_INTERNAL, "%s %.*s: %.*s (%.*s)", s->noun,
                  SLICE_ARG(value_text(failure, "Id")), SLICE_ARG(value_text(failure, "Message")),
                  SLICE_ARG(value_text(failure, "Code")));
    else if (value_count(results) != CONTAINER_OF(call, struct lane, call)->sending.count)
        error_set(s->cli->error, &ERROR_INTERNAL, "The server's reply does not account for every message.");
    else
        s->failed = false;
}

static bool is_busy(const struct lane *lane) { return lane->call.transfer; }

/* Puts the filling batch on the wire, once the one before has been answered. */
static void dispatch(struct sender *s, struct lane *lane) {
    while (is_busy(lane)) client_wait(s->cli->client, -1, 1000);
    if (s->failed || !lane->filling.count) return;
    struct batch full = lane->filling;
    lane->filling = (struct batch){lane->sending.json};
    lane->filling.json.len = 0;
    lane->sending = full;
    buffer_add(&lane->sending.json, S("]}"));
    arena_free(&lane->memory);
    lane->sender = s;
    lane->call = (struct client_call){&lane->memory, &CLIENT_SQS, "SendMessageBatch",
                                      buffer_slice(&lane->sending.json), on_sent};
    client_start(s->cli->client, &lane->call);
}

static void add_member(struct buffer *json, struct slice name_and_colon, struct slice text) {
    if (!text.ptr) return;
    buffer_add(json, name_and_colon);
    json_write_text(json, text);
}

static void write_entry(struct buffer *json, const struct outgoing_message *m) {
    json->len = 0;
    buffer_add(json, S("{\"Id\":\""));
    buffer_add_int(json, m->number);
    add_member(json, S("\",\"MessageBody\":"), m->body);
    add_member(json, S(",\"MessageGroupId\":"), m->group);
    add_member(json, S(",\"MessageDeduplicationId\":"), m->deduplication_id);
    add_member(
        json, S(",\"MessageSystemAttributes\":{\"AWSTraceHeader\":{\"DataType\":\"String\",\"StringValue\":"),
        m->trace_header);
    if (m->trace_header.ptr) buffer_add(json, S("}}"));
    if (m->delay_s != NO_DELAY) buffer_printf(json, ",\"DelaySeconds\":%" PRId64, m->delay_s);
    if (value_count(m->attributes)) {
        buffer_add(json, S(",\"MessageAttributes\":"));
        json_write(json, m->attributes);
    }
    buffer_add_char(json, '}');
}

static struct lane *lane_for(struct sender *s, const struct outgoing_message *m) {
    static const uint8_t key[HASH_KEY_LEN];
    if (s->queue.fifo && !s->ordered) return &s->lanes[keyed_hash(key, m->group) % LANES];
    if (!s->ordered && s->added >= MESSAGES_IN_ORDER && !s->current->filling.count)
        s->current = &s->lanes[(s->current - s->lanes + 1) % LANES];
    return s->current;
}

bool sender_add(struct sender *s, const struct outgoing_message *m) {
    struct lane *lane = lane_for(s, m);
    struct batch *batch = &lane->filling;
    write_entry(&s->entry, m);
    if (batch->json.len + s->entry.len > BATCH_BYTES) dispatch(s, lane);
    if (s->failed) return false;
    if (!batch->count) add_member(&batch->json, S("{\"QueueUrl\":"), s->queue.url);
    buffer_add(&batch->json, batch->count++ ? S(",") : S(",\"Entries\":["));
    buffer_add(&batch->json, buffer_slice(&s->entry));
    s->added++;
    if (batch->count == BATCH_MAX || batch->json.len >= BATCH_BYTES) dispatch(s, lane);
    return !s->failed;
}

/* False if there is nothing left to send or to wait for. */
static bool dispatch_idle_lanes(struct sender *s) {
    bool busy = false;
    for (struct lane *lane = s->lanes; lane < s->lanes + LANES; lane++) {
        if (!is_busy(lane)) dispatch(s, lane);
        busy |= is_busy(lane);
    }
    return busy;
}

bool sender_wait_for(struct sender *s, int fd) {
    bool readable = poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0;
    while (!readable && !s->failed)
        readable = dispatch_idle_lanes(s) ? client_wait(s->cli->client, fd, 1000)
                                          : poll(&(struct pollfd){fd, POLLIN}, 1, -1) > 0;
    return !s->failed;
}

static struct slice only_message_id(const struct sender *s) {
    const struct lane *lane = s->lanes;
    while (lane < s->lanes + LANES - 1 && !lane->call.output) lane++;
    return value_text(value_first(value_get(lane->call.output, "Successful")), "MessageId");
}

bool sender_finish(struct sender *s, bool ok) {
    while (dispatch_idle_lanes(s)) client_wait(s->cli->client, -1, 1000);
    progress_clear(&s->progress);
    struct value *result = value_new(s->cli->arena, VALUE_OBJECT);
    value_add_int(s->cli->arena, result, "Sent", s->sent);
    if (s->added == 1) value_add_text(s->cli->arena, result, "MessageId", only_message_id(s));
    struct slice id = value_text(result, "MessageId");
    if (s->cli->json)
        print_json(result);
    else if (id.ptr)
        print_line(id);
    else if (s->sent || ok)
        print_note("Sent %" PRId64 " message(s) to %.*s.", s->sent, SLICE_ARG(s->queue.name));
    return ok && !s->failed;
}
