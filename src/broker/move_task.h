/* Move tasks take a dead-letter queue's messages back, oldest first, and resume after a restart.
 * A queue's latest tasks are kept, and go when the queue does. */
#pragma once

#include "broker/queue_settings.h"

enum { MOVE_TASKS_KEPT = 10 };

enum move_status {
    MOVE_RUNNING,
    MOVE_COMPLETED,
    MOVE_CANCELLED,
    MOVE_DESTINATION_GONE,
    MOVE_SOURCE_UNKNOWN,
    MOVE_FORBIDDEN
};

struct move_task {
    uint64_t id; /* broker_message_id shows it as a UUID */
    enum move_status status;
    struct slice destination; /* a queue's name; absent sends each message to the queue it came from */
    int rate;                 /* messages a second; 0 for as fast as possible */
    /* With no destination: its starter was only checked against the queues that dead-letter into this one, so
     * it stops at a message from any other, or one that came later. */
    bool linked_only;
    struct slice starter; /* JSON for the guard, kept while it runs; absent if nobody need be asked */
    int64_t moved, to_move, started_wall_ms;
    bool strayed; /* it has met such a message: the guard has one turn to lift `linked_only`, before it fails
                   */
};

/* Asked before each step, under catalog_lock alone, whether a task's starter still may move these messages.
 * It may set `linked_only`. While a broker has no guard, the tasks that have a starter wait. */
typedef bool move_guard(void *context, const struct document *source, struct move_task *task);
void move_tasks_set_guard(struct broker *b, move_guard *guard, void *context);

/* Newest first; only the first can be running. The names live in `holder`. */
size_t move_task_list(struct broker *b, struct arena *holder, const struct document *source,
                      struct move_task tasks[MOVE_TASKS_KEPT]);

/* Both under catalog_lock, which also holds tasks still. They fail only as catalog_commit does. */

/* No task of `source` may be running. Fills in `id`, `status` and all after `starter`. */
MUST_USE bool move_task_start(struct broker *b, const struct document *source, struct move_task *task,
                              struct error *error);
/* Stops the running task of `source` at once. */
MUST_USE bool move_task_cancel(struct broker *b, const struct document *source, struct error *error);
