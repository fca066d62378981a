/* One queue's messages as a pure state machine: no clock, file, socket or lock.
 *
 * It decides what is delivered next and keeps the counts. When a message is hidden, shown or removed is
 * decided by the caller, so that a live request and its replay make the same calls. */
#pragma once

#include "base/ordered.h"
#include "base/pool.h"
#include "base/table.h"

enum { DELAY_MS_MAX = 900 * 1000 };

/* What has happened to a message since it was sent. All zeroes is "nothing", which takes no memory. */
struct history {
    int64_t visible_at_ms; /* 0 once it is visible */
    int64_t received_ms;   /* the latest receive from this queue; 0 if none */
    int64_t first_received_wall_ms, redriven_wall_ms;
    uint64_t identity;  /* for a dead letter, the sequence that its MessageId was made from */
    const char *source; /* for a dead letter, the queue it came from; borrowed */
    uint32_t receive_count;
    bool scheduled; /* its enqueued_ms is the end of its delay */
};

struct tracked {
    struct history history;
    struct group *group;
};

/* Kept to 40 bytes, since a backlog is millions of these. Callers only read it, apart from payload_at. */
struct message {
    uint64_t sequence; /* the order of arrival */
    uint64_t payload_at, stamp;
    uint64_t enqueued_ms : 42; /* retention counts from here. Grows with sequence, unless in `out_of_turn` */
    uint64_t payload_len : 22;
    /* Its group or, once it has a history, one byte into the `struct tracked` that holds both. */
    char *context;
};

/* Shared by all the queues of a broker. */
struct queue_memory {
    struct pool messages, histories, groups;
};

struct queue_memory queue_memory_empty(void);
void queue_memory_free(struct queue_memory *memory);

/* A FIFO queue's new delay, on its way through the messages that were there before it. */
struct delay_change {
    uint64_t next_sequence, end_sequence; /* equal once it has reached them all */
    int64_t delay_ms, made_ms;
};

/* Each message is in just one of a queue's homes. */
enum home {
    /* Of a standard queue, with no group and no history. A backlog is mostly these, so they are in no other
       set. */
    HOME_PLAIN,
    HOME_SCHEDULED,
    HOME_OTHER,
    HOMES,
};

/* To begin with, set `memory` and `fifo` and leave the rest zeroes. */
struct queue {
    struct queue_memory *memory;
    bool fifo;
    struct ordered homes[HOMES];       /* by sequence */
    struct ordered out_of_turn;        /* dead letters and scheduled messages, by enqueued_ms */
    struct ordered delayed, in_flight; /* by visible_at_ms */
    struct table groups;
    struct ordered offering; /* the groups that have something to deliver, the next first */
    uint64_t turns, groups_in_flight;
    struct delay_change delay_change;
};

void queue_free(struct queue *q); /* with any messages it still has */

/* Copies the first five fields of `fields`. Messages may come in any order. Group 0 is "none". */
struct message *queue_add(struct queue *q, const struct message *fields, uint64_t group,
                          const struct history *history);
void queue_remove(struct queue *q, struct message *m);
/* A receive, a change of visibility, or the undoing of either. */
void queue_update(struct queue *q, struct message *m, const struct history *history);
/* A FIFO queue's new delay also applies to the messages before `end_sequence` that it has never delivered.
 * queue_advance takes it to them. Until then none is delivered early, but the counts lag. */
void queue_change_delay(struct queue *q, int64_t delay_ms, int64_t now_ms, uint64_t end_sequence);
/* Gives a new delay to, or makes visible, up to `limit` messages. Returns how many. */
size_t queue_advance(struct queue *q, int64_t now_ms, size_t limit);

/* The messages that these return are borrowed until they are removed; NULL if there is none. */

struct message *queue_find(const struct queue *q, uint64_t sequence);
/* What a receive takes next. `previous` is the message it took last, if any: a FIFO batch stays with one
 * group for as long as it can. */
struct message *queue_next(const struct queue *q, const struct message *previous);
/* The one whose retention ends first. */
struct message *queue_oldest(const struct queue *q);
/* Visible and, in a FIFO queue, the first of its group. */
bool queue_can_deliver(const struct queue *q, const struct message *m);
/* When queue_advance next has something to do; INT64_MAX if never. */
int64_t queue_next_visible_ms(const struct queue *q);

/* Walking through all the messages by sequence. A cursor is good until the queue next changes. */
struct queue_cursor {
    struct ordered_cursor homes[HOMES];
};

struct queue_cursor queue_seek(const struct queue *q, uint64_t sequence);
/* At the start, for a walk that leaves out scheduled messages. */
struct queue_cursor queue_seek_unscheduled(const struct queue *q);
struct message *queue_walk(const struct queue *q, struct queue_cursor *cursor);
/* The same for q->in_flight, which ordered_next walks through. */
struct ordered_cursor queue_seek_in_flight(const struct queue *q, int64_t visible_at_ms, uint64_t sequence);

static inline size_t queue_size(const struct queue *q) {
    return (size_t)q->homes[HOME_PLAIN].count + q->homes[HOME_SCHEDULED].count + q->homes[HOME_OTHER].count;
}
static inline bool queue_has_dead_letters(const struct queue *q) {
    return q->out_of_turn.count > q->homes[HOME_SCHEDULED].count;
}

struct queue_counts {
    uint64_t available, in_flight, delayed;
};

/* Exact even where queue_advance has yet to show messages. */
struct queue_counts queue_count(const struct queue *q, int64_t now_ms);

struct queue *message_queue(const struct message *m);
uint64_t message_group(const struct message *m);
/* As in its history, once any new delay has reached it. */
int64_t message_visible_at_ms(const struct message *m);
/* For the first of a FIFO group, how many of the group are not in flight; for any other message, 0. */
uint64_t message_blocks(const struct message *m);
/* Whether it is of a FIFO group that has a message in flight. */
bool message_is_locked(const struct message *m);

/* NULL while nothing has happened to it. */
static inline struct tracked *message_tracked(const struct message *m) {
    return (uintptr_t)m->context & 1 ? (struct tracked *)(m->context - 1) : NULL;
}

static inline struct history message_history(const struct message *m) {
    return message_tracked(m) ? message_tracked(m)->history : (struct history){0};
}

/* The number that its MessageId is made from. */
static inline uint64_t message_identity(const struct message *m) {
    const struct tracked *tracked = message_tracked(m);
    return tracked && tracked->history.identity ? tracked->history.identity : m->sequence;
}
