/* What a receipt handle can do: delete its message, or change how long it stays hidden. */
#include "broker/internal.h"
#include "broker/tokens.h"

/* `m` is NULL if the message is gone. */
typedef enum broker_status settler(struct broker *b, struct live_queue *q, const struct message *m,
                                   const struct settlement *entry);

static enum broker_status delete_one(struct broker *b, struct live_queue *q, const struct message *m,
                                     UNUSED const struct settlement *entry) {
    if (!m) return BROKER_OK;
    add_record(b, &(struct record){RECORD_REMOVE, .store = q->store->id, .sequence = m->sequence}, NO_SLICE);
    q->traffic.deleted++;
    return BROKER_OK;
}

static enum broker_status change_one(struct broker *b, struct live_queue *q, const struct message *m,
                                     const struct settlement *entry) {
    if (!m || has_expired(b, q, m)) return BROKER_MESSAGE_GONE;
    struct record change = describe_visibility(m);
    change.visible_at_ms = entry->visibility_s ? b->now_ms + entry->visibility_s * 1000L : 0;
    if (change.visible_at_ms >= change.received_ms + VISIBILITY_S_MAX * 1000UL)
        return BROKER_PAST_VISIBILITY_CAP;
    add_record(b, &change, NO_SLICE);
    return BROKER_OK;
}

/* A standard queue honours any handle of a message; a FIFO queue only the latest, until its timeout. */
static bool has_lapsed(const struct broker *b, const struct live_queue *q, const struct message *m,
                       const struct receipt *receipt) {
    struct history history = message_history(m);
    return q->settings->fifo &&
           (history.receive_count != receipt->receive_count || history.visible_at_ms <= b->now_ms);
}

static enum broker_status settle(struct broker *b, const struct document *queue, struct settlement *entries,
                                 size_t count, settler *settle_one) {
    struct receipt receipts[BATCH_MAX];
    ASSERT(count <= BATCH_MAX);
    for (size_t i = 0; i < count; i++)
        entries[i].status =
            !receipt_decode(b, entries[i].receipt_handle, &receipts[i]) ? BROKER_RECEIPT_MALFORMED
            : receipts[i].queue_id != queue_settings(queue)->id         ? BROKER_RECEIPT_OF_OTHER_QUEUE
                                                                        : BROKER_OK;
    broker_lock(b);
    struct live_queue *q = live_queue_of(b, queue);
    enum broker_status status = !q ? BROKER_NO_QUEUE
                                : !begin_records(b, count * RECORD_BYTES_MAX, JOURNAL_DRAIN)
                                    ? BROKER_DISK_FULL
                                    : BROKER_OK;
    for (size_t i = 0; status == BROKER_OK && i < count; i++) {
        if (entries[i].status != BROKER_OK) continue;
        const struct message *m = queue_find(&q->store->messages, receipts[i].sequence);
        entries[i].status = m && has_lapsed(b, q, m, &receipts[i]) ? BROKER_RECEIPT_EXPIRED
                                                                   : settle_one(b, q, m, &entries[i]);
        touch_queue(b, q);
    }
    broker_unlock(b);
    return status;
}

enum broker_status broker_delete(struct broker *b, const struct document *queue, struct settlement *entries,
                                 size_t count) {
    return settle(b, queue, entries, count, delete_one);
}

enum broker_status broker_change_visibility(struct broker *b, const struct document *queue,
                                            struct settlement *entries, size_t count) {
    return settle(b, queue, entries, count, change_one);
}
