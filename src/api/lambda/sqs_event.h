/* The event that a trigger gives its function, and the function's answer to it. */
#pragma once

#include "base/pattern.h"

/* One of the event's Records, for a message as ReceiveMessage gives it. Takes the message apart. */
struct value *sqs_record(struct arena *a, struct value *message, struct slice queue_arn, const char *region);
/* `filters` ends with NULL. With none, every record passes. */
bool sqs_record_passes(struct arena *a, struct value *record, const struct pattern *const *filters);

struct batch_item {
    struct slice message_id, receipt_handle;
    bool failed;
};

/* Marks the items that a result's batchItemFailures names, or all of them if it cannot be understood. May
 * reorder. */
void sqs_mark_failures(struct arena *a, struct slice result, struct batch_item *items, size_t count);
