/* One batch's way: receive until it is full or its window ends, invoke, and delete what succeeded. */
#include "api/lambda/sqs_event.h"
#include "api/lambda/trigger.h"
#include "base/json.h"
#include "broker/messages.h"
#include "monitor/metrics.h"

enum { WAIT_S = 20, VISIBILITY_MARGIN_S = 30 };
/* A record is at most its frame and twice its message, whose every byte may need an escape. */
enum { EVENT_BYTES_MAX = 6 * MIB, RECORD_FRAME_BYTES = 4 * KIB, LARGEST_MESSAGE_BYTES = MIB + 16 * KIB };

struct batch {
    struct trigger *trigger;
    struct link link;
    struct arena arena;
    const struct value *identity; /* the part of the function's configuration that names its role */
    bool reports_failures;
    size_t holds; /* the batch's own, and one for each call that settles messages */

    struct arena receive_arena;
    struct call receive;
    size_t asked;
    bool receiving, abandoned;

    struct slot slot; /* taken along with the first message */
    uint64_t window_ends_ms;
    struct buffer event, items;
    struct invocation invocation;
};

struct settling {
    struct call call;
    struct batch *batch;
};

static size_t item_count(const struct batch *b) { return b->items.len / sizeof(struct batch_item); }
static struct batch_item *items_of(const struct batch *b) { return (struct batch_item *)b->items.ptr; }

static void release(struct batch *b) {
    if (--b->holds) return;
    struct trigger *t = b->trigger;
    buffer_free(&b->event);
    buffer_free(&b->items);
    arena_free(&b->arena);
    free(b);
    t->batches--;
    trigger_review(t);
}

static struct value *new_input(struct arena *a, const struct trigger *t) {
    struct value *input = value_new(a, VALUE_OBJECT);
    value_add_text(a, input, "QueueUrl", arena_copy(a, t->settings->queue));
    return input;
}

/* Settling. */

static void on_settled(struct call *call) {
    struct batch *b = CONTAINER_OF(call, struct settling, call)->batch;
    const struct value *failure = value_first(value_get(call->output, "Failed"));
    struct slice cause = call->error.kind ? slice_of(call->error.message) : value_text(failure, "Message");
    if (cause.ptr)
        runner_warn(b->trigger->runner, "%.*s on %.*s failed, so its messages will come again: %.*s",
                    SLICE_ARG(call->action), SLICE_ARG(b->trigger->settings->queue), SLICE_ARG(cause));
    release(b);
}

enum settlement_kind { DELETE, MAKE_VISIBLE };

/* For those that did not fail. The handles live in the batch's arena. */
static void settle(struct batch *b, enum settlement_kind kind, const struct batch_item *items, size_t count) {
    struct arena *a = &b->arena;
    for (size_t i = 0; i < count;) {
        struct value *input = new_input(a, b->trigger), *entries = value_add(a, input, "Entries", VALUE_LIST);
        for (; i < count && entries->count < BATCH_MAX; i++) {
            if (items[i].failed) continue;
            struct value *entry = value_add(a, entries, NULL, VALUE_OBJECT);
            value_add_text(a, entry, "Id", arena_int(a, entries->count));
            value_add_text(a, entry, "ReceiptHandle", items[i].receipt_handle);
            if (kind == MAKE_VISIBLE) value_add_int(a, entry, "VisibilityTimeout", 0);
        }
        if (!entries->count) return;
        struct settling *s = ARENA_NEW(a, struct settling);
        *s = (struct settling){
            {.arena = a,
             .service = S("sqs"),
             .input = input,
             .done = on_settled,
             .action = kind == DELETE ? S("DeleteMessageBatch") : S("ChangeMessageVisibilityBatch")},
            b};
        b->holds++;
        runner_call(b->trigger->runner, b->identity, &s->call);
    }
}

/* The deletes go first, so that the next receive shares their sync and finds their FIFO groups free. */
static void finish(struct batch *b) {
    struct trigger *t = b->trigger;
    t->busy--;
    if (!t->retired) { /* the function's other triggers get the first try at the slot */
        list_remove(&t->runner->triggers, &t->link);
        list_push(&t->runner->triggers, &t->link);
    }
    slot_release(b->slot);
    release(b);
}

static void on_invoked(struct invocation *invocation) {
    struct batch *b = CONTAINER_OF(invocation, struct batch, invocation);
    trigger_note_invocation(b->trigger, invocation);
    if (!invocation->failed && b->reports_failures)
        sqs_mark_failures(&b->arena, invocation->result, items_of(b), item_count(b));
    if (!invocation->failed) settle(b, DELETE, items_of(b), item_count(b));
    finish(b);
}

static void stop_gathering(struct batch *b) {
    struct trigger *t = b->trigger;
    list_remove(&t->gathering, &b->link);
    if (!b->slot.runner) {
        t->asking--;
        release(b);
    } else if (t->runner->function) {
        buffer_add(&b->event, S("]}"));
        b->invocation =
            (struct invocation){&b->arena, .payload = buffer_slice(&b->event), .done = on_invoked};
        runner_invoke(t->runner, &b->invocation);
        trigger_review(t);
    } else {
        settle(b, MAKE_VISIBLE, items_of(b), item_count(b));
        finish(b);
    }
}

/* Gathering. */

static void take_messages(struct batch *b, struct value *messages) {
    const struct trigger_settings *settings = b->trigger->settings;
    const struct engine *e = b->trigger->runner->engine;
    struct batch_item dropped[BATCH_MAX];
    size_t drops = 0;
    VALUE_EACH(message, messages) {
        struct batch_item item = {arena_copy(&b->arena, value_text(message, "MessageId")),
                                  arena_copy(&b->arena, value_text(message, "ReceiptHandle"))};
        struct value *record = sqs_record(&b->receive_arena, message, settings->queue_arn, e->server->region);
        if (!sqs_record_passes(&b->receive_arena, record, settings->filters)) {
            dropped[drops++] = item;
            continue;
        }
        buffer_add(&b->event, b->event.len ? S(",") : S("{\"Records\":["));
        json_write(&b->event, record);
        buffer_add(&b->items, slice_at(&item, sizeof item));
    }
    if (drops) metric_record(e->monitor, METRIC_QUEUE_FILTERED_OUT, settings->queue, (double)drops);
    settle(b, DELETE, dropped, drops);
}

/* The bytes of messages that are sure to fit. To put some back afterwards would raise their receive counts.
 */
static int64_t room_for_messages(const struct batch *b) {
    return (EVENT_BYTES_MAX - BATCH_MAX * RECORD_FRAME_BYTES - (int64_t)b->event.len) / 2;
}

static void receive(struct batch *b);

static void on_received(struct call *call) {
    struct batch *b = CONTAINER_OF(call, struct batch, receive);
    struct trigger *t = b->trigger;
    struct value *messages = value_get(call->output, "Messages");
    b->receiving = false;
    if (!b->abandoned) trigger_note_receive(t, &call->error, value_count(messages), b->asked);
    /* Messages with no slot are ones that could not be put back. They return when their visibility ends. */
    if (b->slot.runner || slots_free(t->runner)) take_messages(b, messages);
    bool may_go_on = !b->abandoned && !call->error.kind;
    arena_free(&b->receive_arena);

    if (!b->slot.runner && item_count(b)) {
        t->asking--;
        t->busy++;
        b->window_ends_ms = uv_now(t->timer.loop) + t->settings->window_s * 1000UL;
        b->slot = slot_take(t->runner);
    }
    if (may_go_on && b->slot.runner && t->runner->function && uv_now(t->timer.loop) < b->window_ends_ms &&
        item_count(b) < t->settings->batch_size && room_for_messages(b) >= LARGEST_MESSAGE_BYTES) {
        receive(b);
        trigger_review(t);
    } else {
        stop_gathering(b);
    }
}

/* With a window, the queue's own timeout may end before the function has had its time. Returns 0 if it will
 * do. */
static int64_t visibility_needed_s(struct batch *b) {
    const struct trigger *t = b->trigger;
    if (!t->settings->window_s) return 0;
    const struct document *queue =
        catalog_get(t->runner->engine->server->broker, &b->receive_arena, QUEUE_KIND, t->settings->queue);
    int64_t needed_s = t->settings->window_s + value_int(t->runner->configuration, "Timeout", 0);
    return queue && needed_s > queue_settings(queue)->visibility_s ? needed_s + VISIBILITY_MARGIN_S : 0;
}

static void receive(struct batch *b) {
    struct arena *a = &b->receive_arena;
    struct value *input = new_input(a, b->trigger);
    int64_t visibility_s = visibility_needed_s(b);
    b->asked = MIN(b->trigger->settings->batch_size - item_count(b), BATCH_MAX);
    value_add_int(a, input, "MaxNumberOfMessages", (int64_t)b->asked);
    value_add_int(a, input, "MaxBytes", room_for_messages(b));
    value_add_int(a, input, "WaitTimeSeconds", WAIT_S);
    if (visibility_s) value_add_int(a, input, "VisibilityTimeout", visibility_s);
    value_add_text(a, value_add(a, input, "MessageSystemAttributeNames", VALUE_LIST), NULL, S("All"));
    value_add_text(a, value_add(a, input, "MessageAttributeNames", VALUE_LIST), NULL, S("All"));
    b->receiving = true;
    b->receive = (struct call){
        .arena = a, .service = S("sqs"), .action = S("ReceiveMessage"), .input = input, .done = on_received};
    runner_call(b->trigger->runner, b->identity, &b->receive);
}

void batch_start(struct trigger *t) {
    static const char *const IDENTITY[] = {"FunctionName", "FunctionArn", "Role"};
    struct batch *b = NEW(struct batch);
    struct value *identity = value_new(&b->arena, VALUE_OBJECT);
    for (size_t i = 0; i < COUNT_OF(IDENTITY); i++)
        value_add_text(&b->arena, identity, IDENTITY[i],
                       arena_copy(&b->arena, value_text(t->runner->configuration, IDENTITY[i])));
    b->trigger = t;
    b->identity = identity;
    b->reports_failures = t->settings->reports_failures;
    b->holds = 1;
    t->batches++;
    t->asking++;
    list_push(&t->gathering, &b->link);
    receive(b);
}

uint64_t batches_review(struct trigger *t, bool may_receive) {
    struct dispatcher *dispatcher = t->runner->engine->surroundings.dispatcher;
    uint64_t due_ms = UINT64_MAX;
    LIST_EACH(link, &t->gathering) {
        struct batch *b = CONTAINER_OF(link, struct batch, link);
        if (!b->receiving || b->abandoned) continue;
        b->abandoned = !may_receive ||
                       (b->slot.runner ? uv_now(t->timer.loop) >= b->window_ends_ms : !slots_free(t->runner));
        if (b->abandoned)
            dispatcher->abandon(dispatcher, &b->receive);
        else if (b->slot.runner)
            due_ms = MIN(due_ms, b->window_ends_ms);
    }
    return due_ms;
}
