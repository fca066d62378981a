#include "broker/backlog.h"

#include "broker/internal.h"

/* Poison stays while the rest moves on, so it gathers at the old end. */
enum { OLDEST_SCANNED = 1000 };

static void set_poison_aside(const struct broker *b, const struct live_queue *q, struct backlog *backlog) {
    const struct queue *messages = &q->store->messages;
    struct queue_cursor cursor = queue_seek(messages, 0);
    int64_t since_ms = NEVER;
    const struct message *m;
    for (size_t i = 0; i < OLDEST_SCANNED && (m = queue_walk(messages, &cursor)); i++) {
        struct history history = message_history(m);
        bool is_hidden = history.visible_at_ms > b->now_ms;
        /* The receive that holds it has not failed yet. */
        if (is_poison(m) && history.receive_count - is_hidden >= POISON_RECEIVES) {
            backlog->poison++;
            uint64_t *count = is_hidden ? &backlog->in_flight : &backlog->waiting;
            *count -= *count > 0;
        } else if (!is_hidden) {
            int64_t delay_ms = history.scheduled ? 0 : q->settings->delay_s * 1000L;
            since_ms = MIN(since_ms, MAX((int64_t)m->enqueued_ms + delay_ms, history.received_ms));
        }
    }
    backlog->wait_ms = MAX(b->now_ms - since_ms, 0);
}

struct backlog broker_backlog(struct broker *b, struct slice queue) {
    struct backlog backlog = {0};
    broker_lock(b);
    struct live_queue *q = live_queue_named(b, queue);
    if (q) {
        catch_up(b, q);
        const struct queue *messages = &q->store->messages;
        struct queue_counts counts = queue_count(messages, b->now_ms);
        backlog =
            (struct backlog){counts.available,
                             counts.in_flight,
                             .lanes = messages->fifo ? messages->offering.count + messages->groups_in_flight
                                                     : counts.available + counts.in_flight,
                             .received = q->traffic.received,
                             .deleted = q->traffic.deleted,
                             .visibility_s = q->settings->visibility_s};
        set_poison_aside(b, q, &backlog);
        if (q->settings->paused) backlog.waiting = backlog.poison = 0;
    }
    broker_unlock(b);
    return backlog;
}

static void unwatch(struct broker *b, struct backlog_watch *watch) {
    if (watch->is_set) list_remove(&b->backlog_watches, &watch->link);
    watch->is_set = false;
}

void tell_backlog_watches(struct broker *b, struct live_queue *q) {
    if (q->settings->paused || !queue_next(&q->store->messages, NULL)) return;
    q->may_be_watched = false;
    LIST_EACH(link, &b->backlog_watches) {
        struct backlog_watch *watch = CONTAINER_OF(link, struct backlog_watch, link);
        if (!slice_equal(watch->queue, q->document->name)) continue;
        unwatch(b, watch);
        watch->on_ready(watch);
    }
}

void end_backlog_watches(struct broker *b) {
    LIST_EACH(link, &b->backlog_watches) {
        struct backlog_watch *watch = CONTAINER_OF(link, struct backlog_watch, link);
        unwatch(b, watch);
        watch->on_ready(watch);
    }
}

void broker_watch_backlog(struct broker *b, struct backlog_watch *watch) {
    broker_lock(b);
    if (!watch->is_set) list_push(&b->backlog_watches, &watch->link);
    watch->is_set = true;
    struct live_queue *q = live_queue_named(b, watch->queue);
    if (q) {
        q->may_be_watched = true;
        touch_queue(b, q);
    }
    broker_unlock(b);
}

void broker_unwatch_backlog(struct broker *b, struct backlog_watch *watch) {
    broker_lock(b);
    unwatch(b, watch);
    broker_unlock(b);
}
