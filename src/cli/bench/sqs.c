/* The work as signed SQS requests over HTTP, in either dialect. */
#include "auth/sigv4.h"
#include "base/clock.h"
#include "cli/bench/dialect.h"
#include "cli/bench/protocol.h"
#include "cli/files.h"

enum { REPLY_MAX = 128 * MIB, QUOTED_MAX = 600 };

/* For a batch of one, and for more. */
static const char *const actions[STEP_COUNT][2] = {
    [STEP_SEND] = {"SendMessage", "SendMessageBatch"},
    [STEP_RECEIVE] = {"ReceiveMessage", "ReceiveMessage"},
    [STEP_DELETE] = {"DeleteMessage", "DeleteMessageBatch"},
    [STEP_CREATE_QUEUE] = {"CreateQueue", "CreateQueue"},
    [STEP_REMOVE_QUEUE] = {"DeleteQueue", "DeleteQueue"},
};

struct sqs {
    struct protocol protocol;
    struct arena *arena;
    const struct plan *plan;
    const struct target *target;
    const struct dialect *dialect;
    struct payload payload;
    struct slice tail_in_request, tail_in_reply;
    struct slice targets[STEP_COUNT]; /* for X-Amz-Target */
    struct sigv4_signer signer;
    llhttp_settings_t parser_settings;
    struct buffer body, text;
};

static const char *action_of(const struct sqs *s, enum step step) {
    if (s->plan->topic) return s->plan->batch > 1 ? "PublishBatch" : "Publish";
    return actions[step][s->plan->batch > 1];
}

/* Requests. */

static void open_text(const struct sqs *s, struct draft *d, struct slice name) {
    s->dialect->member(d, name);
    buffer_add(d->out, s->dialect->quote);
}

static void add_escaped(const struct sqs *s, struct draft *d, struct slice name, struct slice escaped) {
    open_text(s, d, name);
    buffer_add(d->out, escaped);
    buffer_add(d->out, s->dialect->quote);
}

static void add_text(const struct sqs *s, struct draft *d, struct slice name, struct slice text) {
    open_text(s, d, name);
    s->dialect->escape(d->out, text);
    buffer_add(d->out, s->dialect->quote);
}

static void add_id(const struct sqs *s, struct draft *d, struct slice name, const char *prefix,
                   int64_t number) {
    open_text(s, d, name);
    buffer_add(d->out, slice_of(prefix));
    buffer_add_int(d->out, number);
    buffer_add(d->out, s->dialect->quote);
}

static void add_unless_zero(const struct sqs *s, struct draft *d, struct slice name, int64_t number) {
    if (!number) return;
    s->dialect->member(d, name);
    buffer_add_int(d->out, number);
}

static void add_message(const struct sqs *s, struct draft *d, int64_t serial, int64_t stamp) {
    const struct plan *plan = s->plan;
    if (plan->groups) add_id(s, d, S("MessageGroupId"), plan->run_id, serial % plan->groups);
    if (plan->fifo) add_id(s, d, S("MessageDeduplicationId"), plan->run_id, serial);
    add_unless_zero(s, d, S("DelaySeconds"), plan->delay_s);
    if (plan->attributes) s->dialect->add_message_attributes(d, (int)plan->attributes);
    open_text(s, d, plan->topic ? S("Message") : S("MessageBody"));
    payload_add_stamp(&s->payload, d->out, stamp);
    buffer_add(d->out, s->tail_in_request);
    buffer_add(d->out, s->dialect->quote);
}

static void add_entries(const struct sqs *s, struct draft *d, const struct exchange *x) {
    struct slice receipts = buffer_slice(&x->receipts), receipt;
    for (int i = 0; i < x->count; i++) {
        if (s->plan->batch > 1) {
            d->entry++;
            s->dialect->begin_entry(d);
            add_id(s, d, S("Id"), "m", i);
        }
        if (x->step == STEP_SEND)
            add_message(s, d, x->serial + i, x->stamp);
        else if (slice_next(&receipts, '\n', &receipt))
            add_text(s, d, S("ReceiptHandle"), receipt);
    }
    if (d->entry) s->dialect->end_entries(d);
}

static void write_body(struct sqs *s, const struct exchange *x) {
    struct draft d = {&s->body, action_of(s, x->step), s->plan->topic != NULL};
    s->body.len = 0;
    s->dialect->begin(&d);
    if (x->step == STEP_CREATE_QUEUE) {
        add_text(s, &d, S("QueueName"), x->queue->name);
        if (s->plan->fifo) buffer_add(d.out, slice_of(s->dialect->fifo_attribute));
    } else if (d.to_topic) {
        add_text(s, &d, S("TopicArn"), slice_of(s->plan->topic));
    } else {
        add_escaped(s, &d, S("QueueUrl"), x->queue->reference);
    }
    if (x->step == STEP_RECEIVE) {
        add_unless_zero(s, &d, S("MaxNumberOfMessages"), x->count);
        add_unless_zero(s, &d, S("WaitTimeSeconds"), s->plan->wait_s);
        add_unless_zero(s, &d, S("VisibilityTimeout"), s->plan->visibility_s);
        if (s->plan->attributes) buffer_add(d.out, slice_of(s->dialect->all_message_attributes));
    }
    if (x->step == STEP_SEND || x->step == STEP_DELETE) add_entries(s, &d, x);
    s->dialect->end(&d);
}

static void add_header(struct buffer *out, struct http_header header) {
    buffer_add(out, header.name);
    buffer_add(out, S(": "));
    buffer_add(out, header.value);
    buffer_add(out, S("\r\n"));
}

static void sqs_write(struct protocol *protocol, struct exchange *x, struct buffer *out) {
    struct sqs *s = CONTAINER_OF(protocol, struct sqs, protocol);
    write_body(s, x);
    struct http_header headers[4] = {{S("content-type"), slice_of(s->dialect->content_type)},
                                     {S("host"), slice_of(s->target->authority)}};
    struct sigv4_request request = {S("POST"), S("/"), S(""), headers, 2, buffer_slice(&s->body)};
    if (s->target->session_token)
        headers[request.header_count++] =
            (struct http_header){S("x-amz-security-token"), slice_of(s->target->session_token)};
    if (s->dialect->names_target)
        headers[request.header_count++] = (struct http_header){S("x-amz-target"), s->targets[x->step]};

    buffer_add(out, S("POST / HTTP/1.1\r\nuser-agent: sluice-bench\r\n"));
    for (size_t i = 0; i < request.header_count; i++) add_header(out, headers[i]);
    sigv4_sign(&s->signer, &request, system_wall_ms(), out);
    if (s->plan->reconnect) buffer_add(out, S("connection: close\r\n"));
    buffer_add(out, S("content-length: "));
    buffer_add_int(out, (int64_t)request.body.len);
    buffer_add(out, S("\r\n\r\n"));
    buffer_add(out, request.body);
    llhttp_init(&x->parser, HTTP_RESPONSE, &s->parser_settings);
}

/* Replies. */

static int on_body(llhttp_t *parser, const char *bytes, size_t len) {
    struct exchange *x = CONTAINER_OF(parser, struct exchange, parser);
    if (x->input.len + len > REPLY_MAX) {
        llhttp_set_error_reason(parser, "larger than any that SQS sends");
        return HPE_USER;
    }
    buffer_add(&x->input, slice_at(bytes, len));
    return HPE_OK;
}

static int on_message_complete(llhttp_t *parser) {
    struct exchange *x = CONTAINER_OF(parser, struct exchange, parser);
    x->complete = true;
    x->closing = !llhttp_should_keep_alive(parser);
    return HPE_OK;
}

static bool reject(const struct sqs *s, const struct exchange *x, const char *fault, struct slice quoted,
                   struct error *error) {
    return complain(error, "%s %s (HTTP %d): %.*s", action_of(s, x->step), fault, x->parser.status_code,
                    SLICE_ARG(slice_head(quoted, QUOTED_MAX)));
}

static bool take_text(struct sqs *s, struct slice *rest) {
    s->text.len = 0;
    return s->dialect->take_text(rest, &s->text);
}

static bool take_body(struct sqs *s, struct slice *rest, int64_t *stamp, struct error *error) {
    struct slice body = slice_skip(*rest, 1), tail = slice_skip(body, s->payload.stamp_len);
    if (slice_take_prefix(&tail, s->tail_in_reply) && payload_read_stamp(&s->payload, body, stamp)) {
        *rest = tail;
        return true;
    }
    /* Either it is wrong, or this server escapes it differently. */
    if (!take_text(s, rest)) return complain(error, "Received a body that cannot be decoded.");
    return payload_check(&s->payload, buffer_slice(&s->text), stamp, error);
}

static bool read_messages(struct sqs *s, struct exchange *x, struct error *error) {
    struct slice reply = buffer_slice(&x->input), rest = reply, name;
    int receipts = 0;
    x->receipts.len = x->received = 0;
    while (s->dialect->next_field(&rest, &name)) {
        if (slice_is(name, "Body")) {
            if (x->received == x->count) return reject(s, x, "gave too many messages", NO_SLICE, error);
            if (!take_body(s, &rest, &x->stamps[x->received++], error)) return false;
        } else if (slice_is(name, "ReceiptHandle")) {
            receipts += s->dialect->take_text(&rest, &x->receipts);
            buffer_add_char(&x->receipts, '\n');
        }
    }
    return receipts == x->received || reject(s, x, "gave a message without a body or receipt", reply, error);
}

static bool read_queue_url(struct sqs *s, struct exchange *x, struct error *error) {
    struct slice reply = buffer_slice(&x->input), rest = reply, name;
    while (s->dialect->next_field(&rest, &name)) {
        if (!slice_is(name, "QueueUrl") || !take_text(s, &rest)) continue;
        s->body.len = 0;
        s->dialect->escape(&s->body, buffer_slice(&s->text));
        x->queue->reference = arena_copy(s->arena, buffer_slice(&s->body));
        return true;
    }
    return reject(s, x, "gave no QueueUrl", reply, error);
}

static bool check_entries(const struct sqs *s, const struct exchange *x, struct error *error) {
    enum { CONTEXT_LEN = 200 };
    struct slice reply = buffer_slice(&x->input);
    const char *fault = memmem(reply.ptr, reply.len, "SenderFault", strlen("SenderFault"));
    return !fault || reject(s, x, "failed for an entry",
                            slice_skip(reply, MAX(fault - reply.ptr - CONTEXT_LEN, 0)), error);
}

static bool sqs_read(struct protocol *protocol, struct exchange *x, struct slice bytes, struct error *error) {
    struct sqs *s = CONTAINER_OF(protocol, struct sqs, protocol);
    if (!bytes.ptr)
        llhttp_finish(&x->parser);
    else if (llhttp_execute(&x->parser, bytes.ptr, bytes.len) != HPE_OK)
        return complain(error, "The reply from %s is not good HTTP: %s.", s->target->endpoint,
                        llhttp_get_error_reason(&x->parser));
    if (!x->complete) return true;
    if (x->parser.status_code != 200) return reject(s, x, "was refused", buffer_slice(&x->input), error);
    if (x->step == STEP_RECEIVE) return read_messages(s, x, error);
    return x->step == STEP_CREATE_QUEUE ? read_queue_url(s, x, error) : check_entries(s, x, error);
}

static void sqs_free(void *sqs) {
    struct sqs *s = sqs;
    sigv4_signer_free(&s->signer);
    buffer_free(&s->body);
    buffer_free(&s->text);
}

struct protocol *sqs_protocol(struct arena *a, const struct plan *plan, const struct target *target,
                              UNUSED struct error *error) {
    const struct dialect *dialect = plan->query || plan->topic ? &QUERY_DIALECT : &JSON_DIALECT;
    struct sqs *s = ARENA_NEW(a, struct sqs);
    *s = (struct sqs){.protocol = {dialect->name, sqs_write, sqs_read},
                      .arena = a,
                      .plan = plan,
                      .target = target,
                      .dialect = dialect,
                      .payload = payload_make(a, plan),
                      .signer = {slice_of(target->key.id), slice_of(target->key.secret),
                                 slice_of(target->region), plan->topic ? S("sns") : S("sqs")},
                      .parser_settings = {.on_body = on_body, .on_message_complete = on_message_complete}};
    for (int step = 0; step < STEP_COUNT; step++)
        s->targets[step] = arena_printf(a, "AmazonSQS.%s", action_of(s, step));
    dialect->escape(&s->text, s->payload.tail);
    s->tail_in_request = arena_take_buffer(a, &s->text);
    dialect->write_as_reply(&s->text, s->payload.tail);
    s->tail_in_reply = arena_take_buffer(a, &s->text);
    arena_defer(a, sqs_free, s);
    return &s->protocol;
}
