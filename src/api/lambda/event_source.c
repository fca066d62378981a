/* Asynchronous invocations. Each waits in its function's hidden queue as a request id, the time it came and
 * its payload, and is taken from there only when a slot is free, so throttling costs it no attempt. */
#include "api/arn.h"
#include "api/lambda/runner.h"
#include "base/bytes.h"
#include "base/json.h"
#include "broker/hidden_queue.h"
#include "monitor/metrics.h"

enum { RETRY_STEP_S = 60, LEASE_MARGIN_S = 30, ERROR_MESSAGE_MAX = KIB };

struct event_source {
    struct runner *runner;
    struct consumer *consumer;
    struct task stopped;
    bool stopping;
    size_t unsettled;
    struct list waiting; /* for a slot that another took while they were being received */
};

struct event {
    struct event_source *source;
    struct job *job;
    struct link link;
    int64_t received_wall_ms;
    struct slot slot;
    struct invocation invocation;
    struct call dead_letter;
};

struct slice event_queue_name(struct arena *a, struct slice function) {
    return arena_printf(a, "lambda/%.*s", SLICE_ARG(function));
}

bool event_enqueue(struct request *r, struct slice request_id, struct slice payload) {
    size_t len = UUID_TEXT_LEN + 8 + payload.len;
    char *content = arena_alloc(r->arena, len);
    ASSERT(request_id.len == UUID_TEXT_LEN);
    put_bytes(put_uint(put_bytes(content, request_id), (uint64_t)broker_wall_ms(r->broker), 8), payload);
    struct send send = {hidden_queue_get(r->broker, r->arena, event_queue_name(r->arena, r->resource_name)),
                        slice_at(content, len)};
    enum broker_status status = send.queue ? broker_send(r->broker, r->arena, &send, 1) : BROKER_NO_QUEUE;
    return status == BROKER_OK ||
           refuse(r->error, &ERROR_UNAVAILABLE, "%s",
                  status == BROKER_DISK_FULL ? DISK_FULL_MESSAGE : "The function is being deleted.");
}

/* A negative delay finishes it. */
static void settle(struct event *event, int delay_s) {
    struct event_source *s = event->source;
    if (delay_s < 0)
        job_finish(event->job);
    else
        job_retry(event->job, delay_s);
    s->unsettled--;
    event_source_review(s);
}

/* Giving up. */

/* The event is kept, since its target may only be full, or short of a permission. */
static void on_dead_lettered(struct call *call) {
    struct event *event = CONTAINER_OF(call, struct event, dead_letter);
    struct runner *r = event->source->runner;
    if (call->error.kind) {
        metric_record(r->engine->monitor, METRIC_FUNCTION_DEAD_LETTER_ERRORS, r->name, 1);
        runner_warn(r, "Cannot send event %.*s to the dead-letter target, and will try again: %s",
                    SLICE_ARG(event->invocation.request_id), call->error.message);
    }
    settle(event, call->error.kind ? RETRY_STEP_S * (int)MIN(event->job->attempt, 60) : -1);
}

static void add_attribute(struct arena *a, struct value *attributes, const char *name, struct slice type,
                          struct slice text) {
    struct value *attribute = value_add(a, attributes, name, VALUE_OBJECT);
    value_add_text(a, attribute, "DataType", type);
    value_add_text(a, attribute, "StringValue", text);
}

/* Cut to size, and with only what a message may hold. */
static struct slice as_attribute(struct arena *a, struct slice text) {
    struct buffer out = {0};
    for (uint32_t code_point; text.len && out.len < ERROR_MESSAGE_MAX;) {
        const char *start = text.ptr;
        bool is_allowed = utf8_next(&text, &code_point) && code_point >= ' ' && (code_point | 1) != 0xffff;
        buffer_add(&out, is_allowed ? slice_at(start, (size_t)(text.ptr - start)) : S(" "));
    }
    return arena_take_buffer(a, &out);
}

static void give_up(struct event *event, struct slice code, struct slice cause) {
    struct runner *r = event->source->runner;
    struct arena *a = &event->job->arena;
    struct arn target;
    struct slice arn =
        arena_copy(a, value_text(value_get(r->configuration, "DeadLetterConfig"), "TargetArn"));
    if (!arn_parse(arn, &target)) {
        runner_warn(r, "Dropped event %.*s, which failed and has no dead-letter target.",
                    SLICE_ARG(event->invocation.request_id));
        settle(event, -1);
        return;
    }
    bool is_queue = slice_is(target.service, "sqs");
    struct value *input = value_new(a, VALUE_OBJECT),
                 *attributes = value_add(a, input, "MessageAttributes", VALUE_MAP);
    value_add_text(a, input, is_queue ? "QueueUrl" : "TopicArn", is_queue ? target.resource : arn);
    value_add_text(a, input, is_queue ? "MessageBody" : "Message", event->invocation.payload);
    add_attribute(a, attributes, "RequestID", S("String"), event->invocation.request_id);
    add_attribute(a, attributes, "ErrorCode", S("Number"), code);
    add_attribute(a, attributes, "ErrorMessage", S("String"),
                  as_attribute(a, cause.len ? cause : S("Unknown error")));
    event->dead_letter = (struct call){.arena = a,
                                       .service = target.service,
                                       .action = is_queue ? S("SendMessage") : S("Publish"),
                                       .input = input,
                                       .done = on_dead_lettered};
    runner_call(r, r->configuration, &event->dead_letter);
}

/* Running. */

static int64_t setting(const struct runner *r, const char *name, int64_t otherwise) {
    return value_int(value_get(r->function->value, "EventInvokeConfig"), name, otherwise);
}

static void on_invoked(struct invocation *invocation) {
    struct event *event = CONTAINER_OF(invocation, struct event, invocation);
    struct runner *r = event->source->runner;
    struct slot slot = event->slot;
    struct error ignored;
    if (!invocation->failed)
        settle(event, -1);
    else if (!r->function)
        settle(event, 0);
    else if (event->job->attempt <= setting(r, "MaximumRetryAttempts", EVENT_RETRIES_MAX))
        settle(event, RETRY_STEP_S * (int)event->job->attempt);
    else
        give_up(event, S("200"),
                value_text(json_parse(invocation->arena, invocation->result, &ignored), "errorMessage"));
    slot_release(slot);
}

static void on_job(void *source, struct job *job) {
    struct event_source *s = source;
    struct runner *r = s->runner;
    struct reader content = {job->content};
    struct event *event = ARENA_NEW(&job->arena, struct event);
    struct slice request_id = read_bytes(&content, UUID_TEXT_LEN);
    *event = (struct event){s, job, .received_wall_ms = (int64_t)read_uint(&content, 8)};
    event->invocation =
        (struct invocation){&job->arena, request_id, .payload = content.rest, .done = on_invoked};
    s->unsettled++;
    if (broker_wall_ms(r->engine->server->broker) - event->received_wall_ms >
        setting(r, "MaximumEventAgeInSeconds", EVENT_AGE_S_MAX) * 1000)
        give_up(event, S("429"), S("The event grew older than MaximumEventAgeInSeconds."));
    else
        list_push(&s->waiting, &event->link);
    event_source_review(s);
}

void event_source_review(struct event_source *s) {
    if (s->stopping) return;
    struct runner *r = s->runner;
    while (s->waiting.first && slots_free(r)) {
        struct event *event = CONTAINER_OF(s->waiting.first, struct event, link);
        list_remove(&s->waiting, &event->link);
        event->slot = slot_take(r);
        runner_invoke(r, &event->invocation);
    }
    consumer_set_jobs_max(s->consumer, slots_free(r) ? s->unsettled + 1 : 0);
}

static void on_stopped(struct task *task) {
    struct event_source *s = CONTAINER_OF(task, struct event_source, stopped);
    runner_release(s->runner);
    free(s);
}

struct event_source *event_source_start(struct runner *r) {
    struct arena a = {0};
    struct event_source *s = NEW(struct event_source);
    *s = (struct event_source){runner_get(r->engine, r->name), .stopped = {on_stopped}};
    s->consumer = consumer_start(&(struct consumer_options){
        r->engine->server->broker, r->engine->surroundings.loop, event_queue_name(&a, r->name), 0,
        2 * (int)value_int(r->configuration, "Timeout", 0) + LEASE_MARGIN_S, on_job, s});
    arena_free(&a);
    return s;
}

void event_source_stop(struct event_source *s) {
    s->stopping = true;
    LIST_EACH(link, &s->waiting) settle(CONTAINER_OF(link, struct event, link), 0);
    consumer_stop(s->consumer, &s->stopped);
}
