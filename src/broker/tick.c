/* Everything that happens because time has passed. Nothing here polls: each step says when the next is due.
 */
#include "base/log.h"
#include "broker/internal.h"

enum {
    EXPIRY_LOG_INTERVAL_MS = 10 * 1000,
    /* While there are messages the time is recorded this often, which bounds what a power cut sets it back
       by. */
    CLOCK_INTERVAL_MS = 60 * 1000,
    WATCH_LAG_MS = 1000, /* how late metrics may learn that a hidden message shows */
    QUEUES_PER_TICK = 16,
    QUIET_MS = 100, /* without a write, after which the last one is marked as synced */
};

static int by_due(const void *key, const void *item) {
    const struct live_queue *a = key, *b = item;
    return a->due_ms != b->due_ms ? COMPARE(a->due_ms, b->due_ms) : COMPARE(a->link.hash, b->link.hash);
}

void tick_by(struct broker *b, int64_t due_ms) {
    if (due_ms >= b->tick_due_ms) return;
    b->tick_due_ms = due_ms;
    broker_wake(b, BROKER_TICK);
}

void unschedule_queue(struct broker *b, struct live_queue *q) {
    if (q->due_ms != NEVER) ordered_remove(&b->queue_timers, q, by_due);
    q->due_ms = NEVER;
}

static int64_t next_event_ms(const struct broker *b, const struct live_queue *q) {
    const struct queue *messages = &q->store->messages;
    const struct message *oldest = queue_oldest(messages);
    int64_t due_ms = q->traffic.expired > q->expiries_logged ? q->next_log_ms : NEVER;
    if (!oldest) return due_ms;

    due_ms = MIN(due_ms, (int64_t)oldest->enqueued_ms + q->settings->retention_s * 1000L);
    /* With nobody waiting, hidden messages are left for the next receive to show, unless that fell behind. */
    int64_t visible_ms = queue_next_visible_ms(messages);
    if (q->polls.first || q->may_be_watched || visible_ms < b->now_ms) due_ms = MIN(due_ms, visible_ms);
    if (is_watched(b, q) && visible_ms != NEVER) due_ms = MIN(due_ms, visible_ms + WATCH_LAG_MS);
    if (q->polls.first && !q->settings->paused && queue_next(messages, NULL)) due_ms = b->now_ms;
    return due_ms <= b->now_ms && b->shortage.drain_refused ? b->now_ms + RETRY_MS : due_ms;
}

/* A timer only ever moves closer, so busy queues rarely touch it; one that fires early just sets itself
 * again. */
void schedule_queue(struct broker *b, struct live_queue *q) {
    int64_t due_ms = next_event_ms(b, q);
    if (queue_size(&q->store->messages)) tick_by(b, b->now_ms + CLOCK_INTERVAL_MS);
    if (due_ms >= q->due_ms) return;
    unschedule_queue(b, q);
    q->due_ms = due_ms;
    ordered_add(&b->queue_timers, q, by_due);
    tick_by(b, due_ms);
}

static void note_expiries(struct broker *b, struct live_queue *q, struct buffer *lines) {
    if (q->traffic.expired == q->expiries_logged || b->now_ms < q->next_log_ms) return;
    buffer_printf(
        lines, "queue %.*s: %lu message(s) expired undeleted after the retention period of %d seconds\n",
        SLICE_ARG(q->document->name), q->traffic.expired - q->expiries_logged, q->settings->retention_s);
    q->expiries_logged = q->traffic.expired;
    q->next_log_ms = b->now_ms + EXPIRY_LOG_INTERVAL_MS;
}

static int64_t tick_queues(struct broker *b, struct buffer *log_lines) {
    struct live_queue *q;
    for (int i = 0; (q = ordered_first(&b->queue_timers)) && q->due_ms <= b->now_ms && i < QUEUES_PER_TICK;
         i++) {
        unschedule_queue(b, q);
        catch_up(b, q);
        note_expiries(b, q, log_lines);
    }
    return q ? q->due_ms : NEVER;
}

/* A blob's chunks are kept as messages, but time does nothing to them. */
static bool holds_only_blobs(const struct broker *b) {
    size_t chunks = 0;
    LIST_EACH(link, &b->blob_stores)
        chunks += queue_size(&CONTAINER_OF(link, struct store, of_broker)->messages);
    return chunks == b->messages_by_payload.count;
}

static int64_t tick_clock(struct broker *b) {
    if (b->messages_by_payload.count == 0) return NEVER;
    int64_t due_ms = (int64_t)b->recorded_clock.time_ms + CLOCK_INTERVAL_MS;
    if (due_ms > b->now_ms) return due_ms;
    if (holds_only_blobs(b)) return NEVER;
    int64_t mark_due_ms = b->mark.due_ms;
    UNUSED bool recorded = begin_records_with_clock(b, 0, JOURNAL_GROW);
    b->mark.due_ms = mark_due_ms; /* nobody is told of this write, so it needs no mark */
    return b->now_ms + CLOCK_INTERVAL_MS;
}

void mark_once_quiet(struct broker *b) {
    if (b->mark.due_ms || b->replica) return;
    b->mark.due_ms = b->now_ms + QUIET_MS;
    tick_by(b, b->mark.due_ms);
}

/* Under traffic each write vouches for the one before. Only the last needs a mark, without which damage to it
 * would pass for a torn write. */
static int64_t tick_mark(struct broker *b) {
    if (!b->mark.due_ms) return NEVER;
    if (b->mark.due_ms > b->now_ms) return b->mark.due_ms;
    uint64_t end = journal_end(b->journal);
    bool quiet = end == b->mark.end_seen;
    b->mark.end_seen = end;
    b->mark.due_ms = b->now_ms + QUIET_MS;
    if (quiet && end == journal_durable(b->journal)) {
        journal_mark_synced(b->journal, JOURNAL_GROW);
        b->mark.due_ms = 0;
    }
    if (quiet) broker_wake(b, BROKER_SYNC);
    return b->mark.due_ms ? b->mark.due_ms : NEVER;
}

static void run_due_move_tasks(struct broker *b) {
    broker_lock(b);
    bool due = b->moves_due_ms <= b->now_ms;
    if (due) b->moves_due_ms = NEVER;
    broker_unlock(b);
    if (!due) return;

    int64_t next_ms = run_move_tasks(b);
    broker_lock(b);
    b->moves_due_ms = MIN(b->moves_due_ms, next_ms);
    broker_unlock(b);
}

int64_t tick(struct broker *b) {
    struct buffer log_lines = {0};
    uint64_t position = broker_position(b);
    run_due_move_tasks(b);

    broker_lock(b);
    int64_t now_ms = b->now_ms, due_ms = b->moves_due_ms;
    int64_t next[] = {tick_queues(b, &log_lines), end_overdue_polls(b), dedup_expire(b),
                      attempts_expire(b, now_ms), tick_clock(b),        tick_mark(b)};
    for (size_t i = 0; i < COUNT_OF(next); i++) due_ms = MIN(due_ms, next[i]);
    b->tick_due_ms = due_ms;
    broker_unlock(b);

    /* No reply waits for what was just written. */
    if (broker_position(b) != position) broker_wake(b, BROKER_SYNC);
    struct slice rest = buffer_slice(&log_lines), line;
    while (slice_next(&rest, '\n', &line) && line.len) log_warning("%.*s", SLICE_ARG(line));
    buffer_free(&log_lines);
    return due_ms == NEVER ? BROKER_IDLE : MAX(due_ms - now_ms, 0);
}
