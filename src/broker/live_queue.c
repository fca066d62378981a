/* A queue as the broker runs it: its document's settings joined to its store, its long polls and its
 * counters. */
#include "base/bytes.h"
#include "broker/internal.h"

struct live_queue *destination_by_id(const struct broker *b, uint64_t id) {
    return TABLE_ITEM(table_find(&b->queues, scramble(id)), struct live_queue, link);
}

struct live_queue *destination_of(const struct broker *b, const struct document *document) {
    return destination_by_id(b, queue_settings(document)->id);
}

struct live_queue *destination_named(const struct broker *b, struct slice name) {
    const struct document *document = document_find(b, QUEUE_KIND, name);
    return document ? destination_of(b, document) : NULL;
}

static struct live_queue *if_local(struct live_queue *q) { return q && !q->is_remote ? q : NULL; }

struct live_queue *live_queue_of(const struct broker *b, const struct document *document) {
    return if_local(destination_of(b, document));
}

struct live_queue *live_queue_named(const struct broker *b, struct slice name) {
    return if_local(destination_named(b, name));
}

void touch_queue(struct broker *b, struct live_queue *q) {
    if (q->is_touched || q->is_remote) return;
    q->is_touched = true;
    list_push(&b->touched_queues, &q->touched);
}

static void delete_queue(struct broker *b, struct live_queue *q) {
    if (!q->is_remote) {
        if (q->is_touched) list_remove(&b->touched_queues, &q->touched);
        note_deletion(b, q);
        unschedule_queue(b, q);
        store_drop(b, q->store);
    }
    table_remove(&b->queues, &q->link);
    free(q);
}

void queue_document_replaced(struct broker *b, const struct document *before, const struct document *after) {
    struct live_queue *q = before ? destination_of(b, before) : NULL;
    const struct queue_settings *settings = after ? queue_settings(after) : NULL;
    if (q) end_polls(b, q, BROKER_RECHECK);
    if (q && (!settings || settings->id != q->settings->id)) {
        delete_queue(b, q);
        q = NULL;
    }
    if (!settings) return;

    if (!q) {
        q = NEW(struct live_queue);
        q->due_ms = NEVER;
        q->may_be_watched = b->backlog_watches.first;
        table_add(&b->queues, &q->link, scramble(settings->id));
        uint32_t shard =
            settings->hidden ? b->sharding.index : shard_of_queue(after->name, b->sharding.count);
        q->is_remote = shard != b->sharding.index;
        if (q->is_remote) q->store = outbox_of(b, shard, LANE_MESSAGES);
    } else if (!q->is_remote && q->store->id != settings->store) {
        store_drop(b, q->store);
    }
    q->document = after;
    q->settings = settings;
    q->catalog_version = b->catalog_version;
    if (q->is_remote) return;
    q->store = store_ensure(b, settings->store, settings->fifo);
    q->store->owner = q;
    touch_queue(b, q);
}

bool has_expired(const struct broker *b, const struct live_queue *q, const struct message *m) {
    return b->now_ms - (int64_t)m->enqueued_ms >= q->settings->retention_s * 1000L;
}

bool expire_message(struct broker *b, struct live_queue *q, const struct message *m) {
    if (!add_lone_record(b, &(struct record){RECORD_REMOVE, .store = q->store->id, .sequence = m->sequence}))
        return false;
    q->traffic.expired++;
    return true;
}

void catch_up(struct broker *b, struct live_queue *q) {
    struct queue *messages = &q->store->messages;
    for (; q->spent.expiring < SLICE; q->spent.expiring++) {
        const struct message *oldest = queue_oldest(messages);
        if (!oldest || !has_expired(b, q, oldest) || !expire_message(b, q, oldest)) break;
    }
    q->spent.advancing += queue_advance(messages, b->now_ms, SLICE - q->spent.advancing);
    touch_queue(b, q);
}

enum broker_status broker_queue_stats(struct broker *b, const struct document *queue,
                                      struct queue_stats *stats) {
    broker_lock(b);
    struct live_queue *q = live_queue_of(b, queue);
    if (q) {
        catch_up(b, q);
        struct queue_counts counts = queue_count(&q->store->messages, b->now_ms);
        const struct message *oldest = queue_oldest(&q->store->messages);
        *stats = (struct queue_stats){
            counts.available, counts.in_flight,
            counts.delayed,   oldest ? MAX(b->now_ms - (int64_t)oldest->enqueued_ms, 0) : 0,
            q->traffic,       q->polls.first ? 0 : q->last_receive_ms ? b->now_ms - q->last_receive_ms : -1};
    }
    broker_unlock(b);
    return q ? BROKER_OK : BROKER_NO_QUEUE;
}
