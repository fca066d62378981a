#include "broker/activity.h"

#include "broker/internal.h"

enum { POISON_SCAN_MAX = 256 };

/* A deleted queue's last report. */
struct farewell {
    struct link link;
    struct queue_activity activity;
};

bool is_poison(const struct message *m) {
    return message_history(m).receive_count >= POISON_RECEIVES && !message_history(m).source;
}

static const struct message *oldest_for_age(const struct queue *messages) {
    const struct message *m = queue_oldest(messages);
    struct queue_cursor cursor = queue_seek_unscheduled(messages);
    for (size_t i = 0; m && !messages->fifo && is_poison(m) && i < POISON_SCAN_MAX; i++)
        m = queue_walk(messages, &cursor);
    return m;
}

static struct queue_activity take_traffic(struct live_queue *q) {
    const struct queue_traffic *now = &q->traffic, *then = &q->activity.taken;
    struct queue_activity activity = {
        .oldest_age_ms = -1,
        .traffic = {now->sent - then->sent, now->sent_bytes - then->sent_bytes,
                    now->duplicates - then->duplicates, now->received - then->received,
                    now->empty_receives - then->empty_receives, now->deleted - then->deleted,
                    now->expired - then->expired, now->dead_lettered - then->dead_lettered},
        .smallest = q->activity.smallest,
        .largest = q->activity.largest};
    memcpy(activity.name, q->document->name.ptr, MIN(q->document->name.len, ACTIVITY_NAME_SIZE - 1));
    q->activity = (struct unreported){.taken = *now};
    return activity;
}

static void count_active(struct broker *b) {
    if (b->watch.count++ == 0) b->watch.on_active(b->watch.context);
}

bool is_watched(const struct broker *b, const struct live_queue *q) {
    return b->watch.on_active && !q->settings->hidden;
}

void note_activity(struct broker *b, struct live_queue *q) {
    if (q->activity.is_listed || !is_watched(b, q)) return;
    q->activity.is_listed = true;
    list_push(&b->watch.active, &q->activity.link);
    count_active(b);
}

void note_sent(struct live_queue *q, uint32_t bytes) {
    bool first = q->traffic.sent++ == q->activity.taken.sent;
    q->traffic.sent_bytes += bytes;
    q->activity.smallest = first ? bytes : MIN(q->activity.smallest, bytes);
    q->activity.largest = MAX(q->activity.largest, bytes);
}

void note_deletion(struct broker *b, struct live_queue *q) {
    if (q->activity.is_listed)
        list_remove(&b->watch.active, &q->activity.link);
    else if (is_watched(b, q))
        count_active(b);
    else
        return;
    struct farewell *farewell = NEW(struct farewell);
    farewell->activity = take_traffic(q);
    farewell->activity.deleted = true;
    list_push(&b->watch.deleted, &farewell->link);
}

/* The deleted go first, since a new queue may have taken the name. */
static bool take_next(struct broker *b, struct queue_activity *activity) {
    if (b->watch.count == 0) return false;
    b->watch.count--;
    if (b->watch.deleted.first) {
        struct farewell *farewell = CONTAINER_OF(b->watch.deleted.first, struct farewell, link);
        ASSERT(!farewell->link.previous);
        list_remove(&b->watch.deleted, &farewell->link);
        *activity = farewell->activity;
        free(farewell);
        return true;
    }
    struct live_queue *q = CONTAINER_OF(b->watch.active.first, struct live_queue, activity.link);
    list_remove(&b->watch.active, &q->activity.link);
    *activity = take_traffic(q);

    const struct queue *messages = &q->store->messages;
    const struct message *oldest = oldest_for_age(messages);
    struct queue_counts counts = queue_count(messages, b->now_ms);
    activity->available = counts.available;
    activity->in_flight = counts.in_flight;
    activity->delayed = counts.delayed;
    activity->groups_in_flight = messages->fifo ? messages->groups_in_flight : 0;
    if (oldest) activity->oldest_age_ms = b->now_ms - (int64_t)oldest->enqueued_ms;
    return true;
}

bool broker_take_activity(struct broker *b, struct queue_activity *activity) {
    broker_lock(b);
    bool taken = take_next(b, activity);
    broker_unlock(b);
    return taken;
}

size_t broker_active_queues(struct broker *b) { return b->watch.count; }

void broker_watch_queues(struct broker *b, void (*on_active)(void *), void *context) {
    broker_lock(b);
    for (struct queue_activity dropped; take_next(b, &dropped);) continue;
    b->watch.on_active = on_active;
    b->watch.context = context;
    LIST_EACH(link, &b->all_stores) {
        struct live_queue *q = CONTAINER_OF(link, struct store, of_broker)->owner;
        if (q && on_active) touch_queue(b, q);
    }
    broker_unlock(b);
}
