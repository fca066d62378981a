/* What clients are entitled to believe, kept from their calls and the replies, and checked against what the
 * broker does next. It knows the promises and nothing of how they are kept.
 *
 * Calls are numbered as they run. A crash casts doubt on whatever was done after the last one acknowledged.
 */
#pragma once

#include "broker/messages.h"

enum {
    LEDGER_MESSAGES_MAX = 4096,
    LEDGER_QUEUES = 7,
    LEDGER_MAX_RECEIVES = 2,
    LEDGER_SHORT_RETENTION_S = 120
};

struct ledger_queue {
    const char *name, *attributes;
    int family; /* the queue that its messages were sent to */
    bool fifo, has_groups, redrives, expires;
};

extern const struct ledger_queue LEDGER_QUEUE[LEDGER_QUEUES];

enum certainty { NO, MAYBE, YES };

struct fact {
    enum certainty holds;
    uint64_t call;
};

/* A number, and the least that a crash could set it back to. */
struct bound {
    int64_t value, floor;
    uint64_t call;
};

struct tracked {
    int family, group, deduplication_id; /* 0 for none */
    size_t body, first_of_send;
    uint64_t sequence, attempt, delivered_by;
    int64_t sent_ms, due_ms, purges_before;
    struct fact stored, removed;
    struct bound hidden_until_ms;
    uint32_t receives; /* at most */
};

struct ledger {
    const int64_t *now_ms;
    uint64_t calls, acknowledged;
    struct tracked messages[LEDGER_MESSAGES_MAX];
    size_t count;
    struct {
        struct bound version;
        int64_t deleted_version, purges;
    } queues[LEDGER_QUEUES];
    char broken[200]; /* the first broken promise */
};

PRINTF_LIKE(2) void ledger_break(struct ledger *l, const char *format, ...);

/* The content of a body, which names it. */
struct slice ledger_body(struct arena *a, size_t body);

/* Each of these reports the call numbered l->calls. */

/* The next message, whose family, group, id, body, first_of_send and sequence are filled in. */
void ledger_sent(struct ledger *l, int delay_s);
/* Fills in which message each delivery was. */
void ledger_received(struct ledger *l, int queue, const struct receive *receive, uint64_t attempt,
                     struct tracked **found);
/* `delivered_by` is the call that issued the handle. */
void ledger_deleted(struct ledger *l, struct tracked *m, uint64_t delivered_by);
void ledger_hidden(struct ledger *l, struct tracked *m, int seconds);
void ledger_purged(struct ledger *l, int queue);
/* The queue's settings now bear the next version, or it was deleted. */
void ledger_queue_changed(struct ledger *l, int queue, bool deleted);

/* A read failed, so a receive may have taken messages that it did not show. */
void ledger_unseen_receive(struct ledger *l);
void ledger_crashed(struct ledger *l);

/* After a restart. The version is -1 if the queue is missing. */
void ledger_check_queue(struct ledger *l, int queue, int64_t version);
void ledger_check_count(struct ledger *l, int family, uint64_t count);
