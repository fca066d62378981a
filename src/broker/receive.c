/* Taking messages for a receive, dead-lettering on the way, and parking the long polls that find none. */
#include "base/bytes.h"
#include "broker/poll.h"

static int by_deadline(const void *key, const void *item) {
    const struct poll *a = key, *b = item;
    int order = COMPARE(a->receive->wait_until_ms, b->receive->wait_until_ms);
    return order ? order : COMPARE(a->serial, b->serial);
}

/* The queue that takes this message instead of the receiver, if any. A message gets at least one delivery
 * from each queue that it reaches, so queues that name each other cannot pass it round for ever. */
static struct live_queue *dead_letter_target(const struct broker *b, const struct live_queue *q,
                                             const struct message *m) {
    if (!q->settings->dead_letter_queue.len) return NULL;
    struct history history = message_history(m);
    if (!history.received_ms || history.receive_count < (uint32_t)q->settings->max_receive_count) return NULL;
    struct live_queue *target = destination_named(b, q->settings->dead_letter_queue);
    bool accepts = target && target->settings->fifo == q->settings->fifo &&
                   queue_accepts_dead_letters(target->settings, q->document->name);
    return accepts ? target : NULL;
}

static bool dead_letter(struct broker *b, struct live_queue *q, const struct message *m,
                        struct live_queue *target) {
    struct history history = message_history(m);
    struct record move = describe_move(b, m, target);
    if (!q->settings->fifo) move.time_ms = m->enqueued_ms;
    move.identity = message_identity(m);
    move.receive_count = history.receive_count;
    move.first_received_wall_ms = history.first_received_wall_ms;
    move.redriven_wall_ms = history.redriven_wall_ms;
    move.text = q->document->name;
    if (!add_lone_record(b, &move)) return false;
    q->traffic.dead_lettered++;
    touch_queue(b, target);
    return true;
}

static void make_room_to_take(struct poll *poll) {
    size_t room = poll->attempt_key ? BATCH_MAX : (size_t)poll->receive->max;
    poll->taken = allocate(room * (sizeof(struct taken) + sizeof(struct delivery)));
    poll->receive->deliveries = (struct delivery *)(poll->taken + room);
}

static void note_taken(struct broker *b, struct poll *poll, const struct message *m, struct history before) {
    if (!poll->taken) make_room_to_take(poll);
    poll->receive->deliveries[poll->taken_count] = describe_delivery(m);
    poll->taken[poll->taken_count] = hold_message(b, m);
    poll->taken[poll->taken_count++].before = before;
    poll->taken_bytes += m->payload_len;
}

/* Asked before a message is hidden, so that waiting for memory hides none. */
static bool can_afford(struct poll *poll, const struct message *m) {
    struct receive *receive = poll->receive;
    if (receive->bytes_max && poll->taken_count && poll->taken_bytes + m->payload_len > receive->bytes_max)
        return false;
    if (!receive->budget || poll->taken_bytes + m->payload_len <= BUDGET_PETTY_BYTES) return true;
    enum budget_level level = receive->budget->level;
    if (poll->taken_count) return level == BUDGET_AMPLE;
    if (level == BUDGET_SPENT) receive->status = BROKER_OVER_BUDGET;
    return level != BUDGET_SPENT;
}

/* Room for the rest of the receive is secured at each step, so that its attempt can always be recorded. */
static bool begin_receiving(struct broker *b) {
    return begin_records(b, (size_t)(BATCH_MAX + 1) * RECORD_BYTES_MAX, JOURNAL_DRAIN);
}

/* Those that an earlier try of this attempt returned, hidden afresh. False if the attempt is unknown or has
 * lapsed. */
static bool repeat_attempt(struct broker *b, struct live_queue *q, struct poll *poll, uint64_t key,
                           int64_t visible_at_ms) {
    const struct attempt *attempt = attempt_find(b, key);
    if (!attempt || attempt->visible_at_ms <= b->now_ms) return false;

    const struct message *messages[BATCH_MAX];
    struct receive *receive = poll->receive;
    for (size_t i = 0; i < attempt->count; i++) {
        messages[i] = queue_find(&q->store->messages, attempt->sequences[i]);
        struct history history = messages[i] ? message_history(messages[i]) : (struct history){0};
        if (history.received_ms != attempt->received_ms || history.visible_at_ms != attempt->visible_at_ms)
            receive->status = BROKER_ATTEMPT_SPOILED;
    }
    if (receive->status == BROKER_OK && receive->budget && receive->budget->level == BUDGET_SPENT)
        receive->status = BROKER_OVER_BUDGET;
    if (receive->status == BROKER_OK && !begin_receiving(b)) receive->status = BROKER_DISK_FULL;
    if (receive->status != BROKER_OK) return true;

    for (size_t i = 0; i < attempt->count; i++) {
        ASSERT(messages[i]);
        struct record again = describe_visibility(messages[i]);
        again.visible_at_ms = visible_at_ms;
        add_record(b, &again, NO_SLICE);
        note_taken(b, poll, messages[i], message_history(messages[i]));
    }
    attempt_record(b, key, receive->deliveries, poll->taken_count, attempt->received_ms, visible_at_ms);
    return true;
}

/* Picks what to deliver, hiding each as it goes. False if the disk is too full to go on. */
static bool take_visible(struct broker *b, struct live_queue *q, struct poll *poll, int64_t visible_at_ms) {
    const struct message *previous = NULL, *m;
    int64_t wall_ms = broker_wall_ms(b);
    while (poll->taken_count < (size_t)poll->receive->max && q->spent.passing_over < SLICE &&
           (m = queue_next(&q->store->messages, previous))) {
        struct live_queue *target = dead_letter_target(b, q, m);
        if (target || has_expired(b, q, m)) {
            /* Another group of records would give up the room secured for the attempt. */
            if (poll->attempt_key && previous) return true;
            if (!(has_expired(b, q, m) ? expire_message(b, q, m) : dead_letter(b, q, m, target)))
                return false;
            q->spent.passing_over++;
            continue;
        }
        if (!can_afford(poll, m)) return true;
        if (!begin_receiving(b)) return false;
        struct history before = message_history(m);
        struct record received = describe_visibility(m);
        received.visible_at_ms = visible_at_ms;
        received.received_ms = b->now_ms;
        received.receive_count++;
        if (!received.first_received_wall_ms) received.first_received_wall_ms = wall_ms;
        add_record(b, &received, NO_SLICE);
        note_taken(b, poll, previous = m, before);
    }
    return true;
}

static bool take_messages(struct broker *b, struct live_queue *q, struct poll *poll) {
    struct receive *receive = poll->receive;
    int visibility_s =
        receive->visibility_s == USE_QUEUE_SETTING ? q->settings->visibility_s : receive->visibility_s;
    int64_t visible_at_ms = b->now_ms + visibility_s * 1000L;
    uint64_t key = poll->attempt_key ? poll->attempt_key ^ scramble(q->store->id) : 0;

    catch_up(b, q);
    if (key && repeat_attempt(b, q, poll, key, visible_at_ms)) return true;
    bool had_room = take_visible(b, q, poll, visible_at_ms);
    if (!had_room && poll->taken_count == 0) receive->status = BROKER_DISK_FULL;
    if (key && poll->taken_count)
        attempt_record(b, key, receive->deliveries, poll->taken_count, b->now_ms, visible_at_ms);
    q->traffic.received += poll->taken_count;
    return poll->taken_count || receive->status != BROKER_OK;
}

/* True if the receive now has its answer: messages, or an error. */
static bool try_receive(struct broker *b, struct live_queue *q, struct poll *poll) {
    q->last_receive_ms = b->now_ms;
    if (q->settings->paused) return false;
    bool answered = take_messages(b, q, poll);
    if (is_charged(poll)) budget_spend(poll->receive->budget, poll->taken_bytes);
    return answered;
}

static void deliver_task(struct task *task) { deliver(CONTAINER_OF(task, struct poll, task)); }

static void park(struct broker *b, struct live_queue *q, struct poll *poll) {
    poll->parked_on = q;
    poll->serial = ++b->poll_serial;
    list_push(&q->polls, &poll->link);
    ordered_add(&b->poll_timers, poll, by_deadline);
    tick_by(b, poll->receive->wait_until_ms);
}

static void unpark(struct broker *b, struct poll *poll) {
    struct receive *receive = poll->receive;
    poll->parked_on->traffic.empty_receives += receive->status == BROKER_OK && poll->taken_count == 0;
    poll->parked_on->last_receive_ms = b->now_ms;
    note_activity(b, poll->parked_on);
    list_remove(&poll->parked_on->polls, &poll->link);
    ordered_remove(&b->poll_timers, poll, by_deadline);
    poll->parked_on = NULL;
    receive->position = broker_position(b);
    poll->task.run = deliver_task;
    receive->executor->post(receive->executor, &poll->task);
}

void serve_polls(struct broker *b, struct live_queue *q) {
    size_t served = 0;
    LIST_EACH(link, &q->polls) {
        struct poll *poll = CONTAINER_OF(link, struct poll, link);
        /* The queue's timer serves the rest. */
        if (++served > SLICE / 4 || !try_receive(b, q, poll)) return;
        unpark(b, poll);
    }
}

void end_polls(struct broker *b, struct live_queue *q, enum broker_status status) {
    LIST_EACH(link, &q->polls) {
        struct poll *poll = CONTAINER_OF(link, struct poll, link);
        poll->receive->status = status;
        unpark(b, poll);
    }
}

int64_t end_overdue_polls(struct broker *b) {
    struct poll *poll;
    for (size_t i = 0;
         (poll = ordered_first(&b->poll_timers)) && poll->receive->wait_until_ms <= b->now_ms && i < SLICE;
         i++)
        unpark(b, poll);
    return poll ? poll->receive->wait_until_ms : NEVER;
}

void broker_stop_waiting(struct broker *b) {
    broker_lock(b);
    b->no_waiting = true;
    for (const struct poll *poll; (poll = ordered_first(&b->poll_timers));)
        end_polls(b, poll->parked_on, BROKER_OK);
    end_backlog_watches(b);
    if (b->watch.on_active) b->watch.on_active(b->watch.context);
    broker_unlock(b);
}

void broker_recheck_polls(struct broker *b, caller_test *concerns, const void *context) {
    struct arena a = {0};
    struct ordered_cursor cursor = {0};
    size_t count = 0;
    broker_lock(b);
    b->recheck_version = b->catalog_version;
    struct poll **concerned = ARENA_ARRAY(&a, struct poll *, b->poll_timers.count);
    for (struct poll *poll; (poll = ordered_next(&b->poll_timers, &cursor));) {
        const struct identity *caller = poll->receive->caller;
        if (caller && caller->name.len && (!concerns || concerns(caller, context))) concerned[count++] = poll;
    }
    for (size_t i = 0; i < count; i++) {
        concerned[i]->receive->status = BROKER_RECHECK;
        unpark(b, concerned[i]);
    }
    broker_unlock(b);
    arena_free(&a);
}

/* True if it parked. */
static bool receive_or_park(struct broker *b, struct poll *poll) {
    struct receive *receive = poll->receive;
    struct live_queue *q = live_queue_of(b, receive->queue);
    if (!q) {
        receive->status = BROKER_NO_QUEUE;
    } else if (try_receive(b, q, poll)) {
        return false;
    } else if (receive->wait_until_ms <= b->now_ms || b->no_waiting) {
        q->traffic.empty_receives++;
    } else if (receive->catalog_version < MAX(b->recheck_version, q->catalog_version)) {
        receive->status = BROKER_RECHECK;
    } else {
        park(b, q, poll);
        return true;
    }
    return false;
}

void broker_receive(struct broker *b, struct receive *receive) {
    ASSERT(receive->max >= 1 && receive->max <= BATCH_MAX);
    bool has_attempt = receive->attempt_id.len && queue_settings(receive->queue)->fifo;
    struct poll *poll = receive->in_progress = arena_alloc(receive->arena, sizeof *poll);
    *poll = (struct poll){b, receive,
                          .attempt_key = has_attempt ? keyed_hash(b->hash_key, receive->attempt_id) : 0};
    receive->deliveries = NULL;
    receive->status = BROKER_OK;
    receive->count = 0;

    broker_lock(b);
    bool parked = receive_or_park(b, poll);
    if (!parked) receive->position = broker_position(b);
    broker_unlock(b);
    if (!parked) deliver(poll);
}

static void put_back(struct broker *b, struct live_queue *q, const struct poll *poll) {
    for (size_t i = 0; i < poll->taken_count; i++) {
        const struct taken *taken = &poll->taken[i];
        const struct message *m = queue_find(&q->store->messages, taken->sequence);
        if (!m || message_history(m).receive_count != taken->before.receive_count + 1) continue;
        struct record undo = describe_visibility(m);
        undo.visible_at_ms = 0;
        undo.received_ms = taken->before.received_ms;
        undo.receive_count = taken->before.receive_count;
        undo.first_received_wall_ms = taken->before.first_received_wall_ms;
        if (!add_lone_record(b, &undo)) break;
    }
    touch_queue(b, q);
}

bool broker_abandon_receive(struct broker *b, struct receive *receive) {
    struct poll *poll = receive->in_progress;
    /* A client may end its side of the connection and still read a short poll's reply. And a retry of an
     * attempt may already hold these messages. */
    bool may_put_back = receive->wait_until_ms && !poll->attempt_key && !poll->put_back;
    broker_lock(b);
    struct live_queue *q = live_queue_of(b, receive->queue);
    if (poll->parked_on) {
        unpark(b, poll);
    } else if (may_put_back && q) {
        put_back(b, q, poll);
        poll->put_back = true;
    }
    broker_unlock(b);
    return poll->put_back;
}
