#include "queue/queue.h"

/* In a FIFO queue a group is a line that only its head can leave. In a standard queue it is a tenant, and the
 * messages without a group are one tenant together. */
struct group {
    struct table_link link; /* its hash is the group's key */
    struct queue *queue;
    struct ordered line; /* by sequence. FIFO: all its messages. Standard: the visible ones, unless plain */
    uint64_t turn;       /* its place among the offering groups; 0 while it offers nothing */
    uint32_t hidden, in_flight;
};

static struct group *group_of(const struct message *m) {
    return message_tracked(m) ? message_tracked(m)->group : (struct group *)m->context;
}

/* Of a message that has one. */
static const struct history *history_of(const struct message *m) {
    return (const struct history *)(m->context - 1);
}

static int by_sequence(const void *key, const void *item) {
    return COMPARE(((const struct message *)key)->sequence, ((const struct message *)item)->sequence);
}

static int by_enqueued(const void *key, const void *item) {
    const struct message *a = key, *b = item;
    return a->enqueued_ms != b->enqueued_ms ? COMPARE((uint64_t)a->enqueued_ms, (uint64_t)b->enqueued_ms)
                                            : by_sequence(a, b);
}

static int by_visible_at(const void *key, const void *item) {
    int64_t a = history_of(key)->visible_at_ms;
    int64_t b = history_of(item)->visible_at_ms;
    return a != b ? COMPARE(a, b) : by_sequence(key, item);
}

/* The tenant with the fewest messages in flight goes first, and equals take turns. A FIFO group that
 * offers again goes behind those that were waiting. */
static int by_turn(const void *key, const void *item) {
    const struct group *a = key, *b = item;
    return !a->queue->fifo && a->in_flight != b->in_flight ? COMPARE(a->in_flight, b->in_flight)
                                                           : COMPARE(a->turn, b->turn);
}

static bool is_hidden(const struct message *m) { return message_tracked(m) && history_of(m)->visible_at_ms; }
static bool is_scheduled(const struct message *m) { return message_tracked(m) && history_of(m)->scheduled; }
static bool is_out_of_turn(const struct message *m) {
    return message_tracked(m) && (history_of(m)->source || history_of(m)->scheduled);
}

static bool has_plain_messages(const struct group *g) { return !g->queue->fifo && g->link.hash == 0; }

static enum home home_of(const struct message *m) {
    if (message_tracked(m)) return is_scheduled(m) ? HOME_SCHEDULED : HOME_OTHER;
    return has_plain_messages(group_of(m)) ? HOME_PLAIN : HOME_OTHER;
}

/* Either may be NULL. */
static struct message *earlier_of(struct message *a, struct message *b) {
    return !a || (b && b->sequence < a->sequence) ? b : a;
}

static struct message *head_of(const struct group *g) {
    return earlier_of(ordered_first(&g->line),
                      has_plain_messages(g) ? ordered_first(&g->queue->homes[HOME_PLAIN]) : NULL);
}

struct queue *message_queue(const struct message *m) {
    return group_of(m)->queue;
}
uint64_t message_group(const struct message *m) { return group_of(m)->link.hash; }

uint64_t message_blocks(const struct message *m) {
    const struct group *g = group_of(m);
    return g->queue->fifo && m == ordered_first(&g->line) ? (uint64_t)g->line.count - g->in_flight : 0;
}

bool message_is_locked(const struct message *m) { return group_of(m)->queue->fifo && group_of(m)->in_flight; }

static struct group *group_for(struct queue *q, uint64_t key) {
    struct group *g = TABLE_ITEM(table_find(&q->groups, key), struct group, link);
    if (g) return g;
    g = pool_take(&q->memory->groups);
    *g = (struct group){.queue = q};
    table_add(&q->groups, &g->link, key);
    return g;
}

/* Every change to a group lies between these two, which keep its place among the offering ones right. */
static void begin_change(struct group *g) {
    if (g->turn) ordered_remove(&g->queue->offering, g, by_turn);
}

static void end_change(struct group *g) {
    struct queue *q = g->queue;
    const struct message *head = head_of(g);
    if (head && !is_hidden(head)) {
        if (!g->turn) g->turn = ++q->turns;
        ordered_add(&q->offering, g, by_turn);
    } else if (head || g->hidden) {
        g->turn = 0;
    } else {
        table_remove(&q->groups, &g->link);
        ordered_free(&g->line);
        pool_give(&q->memory->groups, g);
    }
}

/* Enters the message in, or takes it out of, the set that its state calls for. */
static void place(struct queue *q, struct message *m) {
    if (is_hidden(m)) {
        ordered_add(history_of(m)->received_ms ? &q->in_flight : &q->delayed, m, by_visible_at);
        group_of(m)->hidden++;
        if (history_of(m)->received_ms) q->groups_in_flight += group_of(m)->in_flight++ == 0;
    } else if (!q->fifo && home_of(m) != HOME_PLAIN) {
        ordered_add(&group_of(m)->line, m, by_sequence);
    }
}

static void unplace(struct queue *q, struct message *m) {
    if (is_hidden(m)) {
        ordered_remove(history_of(m)->received_ms ? &q->in_flight : &q->delayed, m, by_visible_at);
        group_of(m)->hidden--;
        if (history_of(m)->received_ms) q->groups_in_flight -= --group_of(m)->in_flight == 0;
    } else if (!q->fifo && home_of(m) != HOME_PLAIN) {
        ordered_remove(&group_of(m)->line, m, by_sequence);
    }
}

static void set_history(struct queue *q, struct message *m, const struct history *history) {
    struct tracked *tracked = message_tracked(m);
    struct group *group = group_of(m);
    if (history->visible_at_ms || history->receive_count || history->source || history->redriven_wall_ms ||
        history->scheduled) {
        if (!tracked) tracked = pool_take(&q->memory->histories);
        *tracked = (struct tracked){*history, group};
        m->context = (char *)tracked + 1;
    } else if (tracked) {
        pool_give(&q->memory->histories, tracked);
        m->context = (char *)group;
    }
}

struct message *queue_add(struct queue *q, const struct message *fields, uint64_t group,
                          const struct history *history) {
    struct message *m = pool_take(&q->memory->messages);
    *m = *fields;
    m->context = (char *)group_for(q, group);
    set_history(q, m, history);
    ordered_add(&q->homes[home_of(m)], m, by_sequence);
    if (is_out_of_turn(m)) ordered_add(&q->out_of_turn, m, by_enqueued);

    begin_change(group_of(m));
    if (q->fifo) ordered_add(&group_of(m)->line, m, by_sequence);
    place(q, m);
    end_change(group_of(m));
    return m;
}

void queue_remove(struct queue *q, struct message *m) {
    struct group *group = group_of(m);
    begin_change(group);
    unplace(q, m);
    if (q->fifo) ordered_remove(&group->line, m, by_sequence);

    if (is_out_of_turn(m)) ordered_remove(&q->out_of_turn, m, by_enqueued);
    ordered_remove(&q->homes[home_of(m)], m, by_sequence);
    set_history(q, m, &(struct history){0});
    pool_give(&q->memory->messages, m);
    end_change(group);
}

void queue_update(struct queue *q, struct message *m, const struct history *history) {
    begin_change(group_of(m));
    if (!q->fifo && history->receive_count > message_history(m).receive_count) group_of(m)->turn = 0;
    unplace(q, m);
    enum home before = home_of(m);
    set_history(q, m, history);
    if (home_of(m) != before) {
        ordered_remove(&q->homes[before], m, by_sequence);
        ordered_add(&q->homes[home_of(m)], m, by_sequence);
    }
    place(q, m);
    end_change(group_of(m));
}

static void set_visible_at(struct queue *q, struct message *m, int64_t visible_at_ms) {
    struct history history = message_history(m);
    if (history.visible_at_ms == visible_at_ms) return;
    history.visible_at_ms = visible_at_ms;
    queue_update(q, m, &history);
}

void queue_change_delay(struct queue *q, int64_t delay_ms, int64_t now_ms, uint64_t end_sequence) {
    ASSERT(q->fifo); /* where even dead letters are in order of enqueued_ms */
    struct message earliest = {.enqueued_ms = (uint64_t)MAX(now_ms - DELAY_MS_MAX, 0)};
    struct ordered_cursor cursor = ordered_seek(&q->homes[HOME_OTHER], &earliest, by_enqueued);
    const struct message *first = ordered_next(&q->homes[HOME_OTHER], &cursor);
    q->delay_change =
        (struct delay_change){first ? first->sequence : end_sequence, end_sequence, delay_ms, now_ms};
}

static bool is_changing_delay(const struct queue *q) {
    return q->delay_change.next_sequence < q->delay_change.end_sequence;
}

int64_t message_visible_at_ms(const struct message *m) {
    const struct delay_change *change = &group_of(m)->queue->delay_change;
    struct history history = message_history(m);
    if (m->sequence >= change->end_sequence || m->sequence < change->next_sequence || history.receive_count ||
        history.redriven_wall_ms || history.scheduled)
        return history.visible_at_ms;
    int64_t due_ms = (int64_t)m->enqueued_ms + change->delay_ms;
    return due_ms > change->made_ms ? due_ms : 0;
}

static size_t spread_delay(struct queue *q, size_t limit) {
    struct delay_change *change = &q->delay_change;
    struct ordered_cursor cursor = ordered_seek(
        &q->homes[HOME_OTHER], &(struct message){.sequence = change->next_sequence}, by_sequence);
    size_t done = 0;
    for (; done < limit && is_changing_delay(q); done++) {
        struct message *m = ordered_next(&q->homes[HOME_OTHER], &cursor);
        if (m) set_visible_at(q, m, message_visible_at_ms(m));
        change->next_sequence = m ? MIN(m->sequence + 1, change->end_sequence) : change->end_sequence;
    }
    return done;
}

/* Its time may have come by its old delay, but it must wait until the new one has reached it. */
static bool awaits_new_delay(const struct queue *q, const struct message *m) {
    return is_changing_delay(q) && message_visible_at_ms(m);
}

static struct message *next_to_show(const struct queue *q) {
    struct message *delayed = ordered_first(&q->delayed), *in_flight = ordered_first(&q->in_flight);
    return !in_flight || (delayed && by_visible_at(delayed, in_flight) < 0) ? delayed : in_flight;
}

int64_t queue_next_visible_ms(const struct queue *q) {
    if (is_changing_delay(q)) return 0;
    const struct message *m = next_to_show(q);
    return m ? history_of(m)->visible_at_ms : INT64_MAX;
}

size_t queue_advance(struct queue *q, int64_t now_ms, size_t limit) {
    /* Half is left for showing, so that a long change holds up no message whose timeout has ended. */
    size_t done = is_changing_delay(q) ? spread_delay(q, limit - limit / 2) : 0;
    for (struct message *m; done < limit && (m = next_to_show(q)) && history_of(m)->visible_at_ms <= now_ms;
         done++)
        set_visible_at(q, m, 0);
    return done;
}

struct message *queue_find(const struct queue *q, uint64_t sequence) {
    struct message key = {.sequence = sequence}, *m = NULL;
    for (size_t home = HOMES; !m && home-- > 0;) m = ordered_find(&q->homes[home], &key, by_sequence);
    return m;
}

struct queue_cursor queue_seek(const struct queue *q, uint64_t sequence) {
    struct queue_cursor cursor;
    for (size_t home = 0; home < HOMES; home++)
        cursor.homes[home] =
            ordered_seek(&q->homes[home], &(struct message){.sequence = sequence}, by_sequence);
    return cursor;
}

struct queue_cursor queue_seek_unscheduled(const struct queue *q) {
    return (struct queue_cursor){.homes[HOME_SCHEDULED] = queue_seek(q, UINT64_MAX).homes[HOME_SCHEDULED]};
}

struct message *queue_walk(const struct queue *q, struct queue_cursor *cursor) {
    struct queue_cursor after = *cursor;
    struct message *next = NULL;
    for (size_t home = 0; home < HOMES; home++)
        next = earlier_of(next, ordered_next(&q->homes[home], &after.homes[home]));
    if (next) cursor->homes[home_of(next)] = after.homes[home_of(next)];
    return next;
}

static struct ordered_cursor seek_hidden(const struct ordered *set, int64_t visible_at_ms,
                                         uint64_t sequence) {
    struct tracked tracked = {{.visible_at_ms = visible_at_ms}};
    return ordered_seek(set, &(struct message){sequence, .context = (char *)&tracked + 1}, by_visible_at);
}

struct ordered_cursor queue_seek_in_flight(const struct queue *q, int64_t visible_at_ms, uint64_t sequence) {
    return seek_hidden(&q->in_flight, visible_at_ms, sequence);
}

struct message *queue_next(const struct queue *q, const struct message *previous) {
    if (q->fifo && previous) {
        const struct ordered *line = &group_of(previous)->line;
        struct ordered_cursor after =
            ordered_seek(line, &(struct message){.sequence = previous->sequence + 1}, by_sequence);
        struct message *follower = ordered_next(line, &after);
        if (follower && !is_hidden(follower) && !awaits_new_delay(q, follower)) return follower;
    }
    const struct group *g = ordered_first(&q->offering);
    struct message *head = g ? head_of(g) : NULL;
    return head && !awaits_new_delay(q, head) ? head : NULL;
}

/* A dead letter is no younger than its arrival, so no other message behind the first message is older than
 * that. */
struct message *queue_oldest(const struct queue *q) {
    struct message *first =
        earlier_of(ordered_first(&q->homes[HOME_PLAIN]), ordered_first(&q->homes[HOME_OTHER]));
    struct message *other = ordered_first(&q->out_of_turn);
    return !first || (other && by_enqueued(other, first) < 0) ? other : first;
}

bool queue_can_deliver(const struct queue *q, const struct message *m) {
    return !is_hidden(m) && !awaits_new_delay(q, m) && (!q->fifo || m == ordered_first(&group_of(m)->line));
}

static uint64_t count_hidden(const struct ordered *set, int64_t now_ms) {
    return set->count - ordered_rank(set, seek_hidden(set, now_ms + 1, 0));
}

struct queue_counts queue_count(const struct queue *q, int64_t now_ms) {
    uint64_t in_flight = count_hidden(&q->in_flight, now_ms), delayed = count_hidden(&q->delayed, now_ms);
    return (struct queue_counts){queue_size(q) - in_flight - delayed, in_flight, delayed};
}

void queue_free(struct queue *q) {
    for (struct message *m; (m = queue_oldest(q));) queue_remove(q, m);
    for (size_t home = 0; home < HOMES; home++) ordered_free(&q->homes[home]);
    struct ordered *sets[] = {&q->out_of_turn, &q->delayed, &q->in_flight, &q->offering};
    for (size_t i = 0; i < COUNT_OF(sets); i++) ordered_free(sets[i]);
    table_free(&q->groups);
}

struct queue_memory queue_memory_empty(void) {
    return (struct queue_memory){{sizeof(struct message)}, {sizeof(struct tracked)}, {sizeof(struct group)}};
}

void queue_memory_free(struct queue_memory *memory) {
    pool_free(&memory->messages);
    pool_free(&memory->histories);
    pool_free(&memory->groups);
}
