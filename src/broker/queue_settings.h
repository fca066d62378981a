/* A queue exists while the catalog has its document, of kind QUEUE_KIND and under the queue's name:
 *
 *   Id          from catalog_new_id; tells this queue from an earlier one of the same name
 *   Store       from catalog_new_id; names the queue's set of messages. Committing a new one is a purge
 *   Attributes  the settable SQS attributes, already validated, as text and with their defaults filled in
 *   Paused      true while receives get nothing; may be absent
 *
 * Other members are the API's own. */
#pragma once

#include "broker/catalog.h"

#define QUEUE_KIND "queue"
#define HIDDEN_QUEUE_KIND "hidden-queue" /* see hidden_queue.h */

/* What the broker reads from that document. */
struct queue_settings {
    uint64_t id, store;
    bool hidden, fifo, content_based_deduplication, deduplicate_per_group, long_delays, paused;
    int delay_s, visibility_s, wait_s, retention_s, max_message_bytes;
    struct slice dead_letter_queue; /* its name; absent without a RedrivePolicy */
    int max_receive_count;
    const struct value *redrive_allow_policy; /* parsed; NULL if unset */
};

/* Lives as long as the document. */
const struct queue_settings *queue_settings(const struct document *queue);
/* Whether the RedriveAllowPolicy lets the queue of that name send its dead letters here. */
bool queue_accepts_dead_letters(const struct queue_settings *target, struct slice source_name);
