/* Counts a queue's requests as Amazon would bill them. */
#include "api/sqs/handlers.h"
#include "api/sqs/message_attributes.h"
#include "monitor/bill.h"
#include "monitor/metrics.h"

struct payload {
    size_t messages, bytes;
};

static void add_message(struct payload *p, const struct value *message, struct slice body_key) {
    p->messages++;
    VALUE_EACH(member, message) {
        if (member->type == VALUE_MAP && slice_equal(member->key, S("MessageAttributes")))
            p->bytes += message_attributes_size(member);
        else if (slice_equal(member->key, body_key))
            p->bytes += member->text.len;
    }
}

/* False for an action that moves no messages. */
static bool measure(const struct request *r, struct payload *p) {
    bool (*handler)(struct request *) = r->action->handle;
    if (handler == sqs_receive_message) {
        VALUE_EACH(message, value_get(r->output, "Messages")) add_message(p, message, S("Body"));
    } else if (handler == sqs_send_message_batch) {
        VALUE_EACH(entry, value_get(r->input, "Entries")) add_message(p, entry, S("MessageBody"));
    } else if (handler == sqs_send_message) {
        add_message(p, r->input, S("MessageBody"));
    } else if (handler == sqs_delete_message_batch || handler == sqs_change_message_visibility_batch) {
        p->messages = value_count(value_get(r->input, "Entries"));
    } else if (handler == sqs_delete_message || handler == sqs_change_message_visibility) {
        p->messages = 1;
    } else {
        return false;
    }
    return true;
}

void sqs_bill(const struct request *r) {
    if (!r->resource || r->call->caller.kind == IDENTITY_SERVER) return;
    const struct queue_settings *settings = queue_settings(r->resource);
    struct payload p = {0};
    bool moves_messages = measure(r, &p);
    double billed = billed_requests(p.bytes);
    struct measurement all[3] = {
        {moves_messages && settings->fifo ? METRIC_BILL_FIFO : METRIC_BILL_STANDARD, billed}};
    size_t count = 1;
    if (moves_messages && !p.messages) {
        all[count++] = (struct measurement){METRIC_BILL_EMPTY, 1};
        all[count++] = (struct measurement){METRIC_BILL_EMPTY_WAIT,
                                            (double)value_int(r->input, "WaitTimeSeconds", settings->wait_s)};
    } else if (moves_messages && p.messages < BATCH_MAX) {
        all[count++] =
            (struct measurement){METRIC_BILL_BATCHABLE, billed - billed_if_batched(p.messages, p.bytes)};
        if (p.messages == 1) all[count++] = (struct measurement){METRIC_BILL_UNBATCHED, billed};
    }
    metrics_record(api_monitor(r->api), r->resource->name, all, count);
}
