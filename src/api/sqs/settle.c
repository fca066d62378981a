/* Deleting messages and changing their visibility, singly or in batches. */
#include "api/sqs/handlers.h"

enum { HANDLE_QUOTED_MAX = 1024 };

/* What tells a delete from a change of visibility. */
struct settling {
    bool (*read)(const struct value *entry, struct settlement *settlement, struct error *error);
    enum broker_status (*apply)(struct broker *, const struct document *, struct settlement *, size_t);
};

static bool read_handle(const struct value *entry, struct settlement *settlement, struct error *error) {
    *settlement = (struct settlement){value_text(entry, "ReceiptHandle")};
    return settlement->receipt_handle.len || refuse_missing(error, "ReceiptHandle");
}

static bool read_handle_and_timeout(const struct value *entry, struct settlement *settlement,
                                    struct error *error) {
    const struct value *timeout = value_get(entry, "VisibilityTimeout");
    if (!read_handle(entry, settlement, error)) return false;
    if (!timeout) return refuse_missing(error, "VisibilityTimeout");
    if (timeout->integer < 0 || timeout->integer > VISIBILITY_S_MAX)
        return refuse_number(error, timeout->integer, "VisibilityTimeout",
                             "VisibilityTimeout must be an integer between 0 and 43200.");
    settlement->visibility_s = (int)timeout->integer;
    return true;
}

static const struct settling DELETING = {read_handle, broker_delete};
static const struct settling CHANGING = {read_handle_and_timeout, broker_change_visibility};

static bool check_outcome(const struct settlement *s, struct error *error) {
    struct slice handle = slice_head(s->receipt_handle, HANDLE_QUOTED_MAX);
    switch (s->status) {
    case BROKER_OK: return true;
    case BROKER_RECEIPT_MALFORMED:
        return refuse(error, &SQS_RECEIPT_INVALID,
                      "The input receipt handle \"%.*s\" is not a valid receipt handle.", SLICE_ARG(handle));
    case BROKER_RECEIPT_OF_OTHER_QUEUE:
        return refuse(error, &SQS_RECEIPT_INVALID, "The receipt handle \"%.*s\" is not valid for this queue.",
                      SLICE_ARG(handle));
    case BROKER_RECEIPT_EXPIRED:
        return refuse_value(error, handle, "ReceiptHandle", "The receipt handle has expired.");
    case BROKER_MESSAGE_GONE:
        return refuse_value(error, handle, "ReceiptHandle",
                            "Message does not exist or is not available for visibility timeout change.");
    default:
        ASSERT(s->status == BROKER_PAST_VISIBILITY_CAP);
        return refuse_number(error, s->visibility_s, "VisibilityTimeout",
                             "Total VisibilityTimeout for the message is beyond the limit [43200 seconds].");
    }
}

static bool apply(struct request *r, const struct settling *how, struct settlement *settlements,
                  size_t count) {
    enum broker_status status = how->apply(r->broker, r->resource, settlements, count);
    return status == BROKER_OK || refuse_status(r, status);
}

static bool settle_one(struct request *r, const struct settling *how) {
    struct settlement settlement;
    return how->read(r->input, &settlement, r->error) && apply(r, how, &settlement, 1) &&
           check_outcome(&settlement, r->error);
}

static bool settle_batch(struct request *r, const struct settling *how) {
    const struct value *entries = value_get(r->input, "Entries"), *tried[BATCH_MAX];
    struct settlement settlements[BATCH_MAX];
    struct error error;
    size_t count = 0;
    if (!check_batch(r, entries)) return false;
    VALUE_EACH(entry, entries) {
        if (how->read(entry, &settlements[count], &error))
            tried[count++] = entry;
        else
            batch_failed(r, entry, &error);
    }
    if (count && !apply(r, how, settlements, count)) return false;
    for (size_t i = 0; i < count; i++)
        if (!check_outcome(&settlements[i], &error)) batch_failed(r, tried[i], &error);
    for (size_t i = 0; i < count; i++)
        if (settlements[i].status == BROKER_OK) batch_succeeded(r, tried[i]);
    return true;
}

bool sqs_delete_message(struct request *r) { return settle_one(r, &DELETING); }
bool sqs_delete_message_batch(struct request *r) { return settle_batch(r, &DELETING); }
bool sqs_change_message_visibility(struct request *r) { return settle_one(r, &CHANGING); }
bool sqs_change_message_visibility_batch(struct request *r) { return settle_batch(r, &CHANGING); }
