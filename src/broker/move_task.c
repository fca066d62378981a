/* A queue's tasks are one document, which is rewritten in the same append as each slice of moves. So the
 * count of what was moved is exact, across a crash too. */
#include "broker/move_task.h"

#include "broker/document.h"
#include "broker/index.h"

enum { STEPS_PER_SECOND = 10, UNLIMITED_STEP = 128, TASKS_DOCUMENT_BYTES_MAX = 4 * KIB };

struct tasks {
    struct move_task list[MOVE_TASKS_KEPT];
    size_t count;
    int64_t next_step_ms;
};

static struct tasks read_tasks(const struct document *document) {
    if (!document) return (struct tasks){0};
    struct tasks tasks = {.next_step_ms = value_int(document->value, "NextStep", 0)};
    VALUE_EACH(v, value_get(document->value, "Tasks")) {
        tasks.list[tasks.count++] = (struct move_task){
            .id = (uint64_t)value_int(v, "Id", 0),
            .status = (enum move_status)value_int(v, "Status", 0),
            .destination = value_text(v, "Destination"),
            .rate = (int)value_int(v, "Rate", 0),
            .linked_only = value_bool(v, "LinkedOnly", false),
            .strayed = value_bool(v, "Strayed", false),
            .starter = value_text(v, "Starter"),
            .moved = value_int(v, "Moved", 0),
            .to_move = value_int(v, "ToMove", 0),
            .started_wall_ms = value_int(v, "Started", 0),
        };
    }
    return tasks;
}

static struct change change_for(struct arena *a, struct slice source, const struct tasks *tasks) {
    struct value *document = value_new(a, VALUE_OBJECT), *list = value_add(a, document, "Tasks", VALUE_LIST);
    value_add_int(a, document, "NextStep", tasks->next_step_ms);
    for (const struct move_task *task = tasks->list; task < tasks->list + tasks->count; task++) {
        struct value *v = value_add(a, list, NULL, VALUE_OBJECT);
        value_add_int(a, v, "Id", (int64_t)task->id);
        value_add_int(a, v, "Status", task->status);
        value_add_text(a, v, "Destination", task->destination);
        value_add_int(a, v, "Rate", task->rate);
        value_add_bool(a, v, "LinkedOnly", task->linked_only);
        value_add_bool(a, v, "Strayed", task->strayed);
        if (task->status == MOVE_RUNNING) value_add_text(a, v, "Starter", task->starter);
        value_add_int(a, v, "Moved", task->moved);
        value_add_int(a, v, "ToMove", task->to_move);
        value_add_int(a, v, "Started", task->started_wall_ms);
    }
    return (struct change){MOVE_TASKS_KIND, source, document};
}

size_t move_task_list(struct broker *b, struct arena *holder, const struct document *source,
                      struct move_task list[MOVE_TASKS_KEPT]) {
    struct tasks tasks = read_tasks(catalog_get(b, holder, MOVE_TASKS_KIND, source->name));
    memcpy(list, tasks.list, sizeof tasks.list);
    return tasks.count;
}

static void make_tasks_due(struct broker *b) {
    broker_lock(b);
    tick_by(b, b->moves_due_ms = b->now_ms);
    broker_unlock(b);
}

void move_tasks_set_guard(struct broker *b, move_guard *guard, void *context) {
    catalog_lock(b);
    b->move_guard = guard;
    b->move_guard_context = context;
    catalog_unlock(b);
    if (guard) make_tasks_due(b);
}

bool move_task_start(struct broker *b, const struct document *source, struct move_task *task,
                     struct error *error) {
    struct queue_stats stats;
    enum broker_status status = broker_queue_stats(b, source, &stats);
    ASSERT(status == BROKER_OK);
    *task = (struct move_task){(uint64_t)catalog_new_id(b),
                               MOVE_RUNNING,
                               task->destination,
                               task->rate,
                               task->linked_only,
                               task->starter,
                               .to_move = (int64_t)stats.available,
                               .started_wall_ms = broker_wall_ms(b)};

    struct arena a = {0};
    struct tasks earlier = read_tasks(catalog_get(b, &a, MOVE_TASKS_KIND, source->name));
    struct tasks tasks = {{*task}, MIN(earlier.count + 1, MOVE_TASKS_KEPT)};
    memcpy(tasks.list + 1, earlier.list, (tasks.count - 1) * sizeof *task);
    struct change change = change_for(&a, source->name, &tasks);
    bool started = catalog_commit(b, &change, 1, error);
    arena_free(&a);
    make_tasks_due(b);
    return started;
}

bool move_task_cancel(struct broker *b, const struct document *source, struct error *error) {
    struct arena a = {0};
    struct tasks tasks = read_tasks(catalog_get(b, &a, MOVE_TASKS_KIND, source->name));
    ASSERT(tasks.count && tasks.list[0].status == MOVE_RUNNING);
    tasks.list[0].status = MOVE_CANCELLED;
    struct change change = change_for(&a, source->name, &tasks);
    bool cancelled = catalog_commit(b, &change, 1, error);
    arena_free(&a);
    return cancelled;
}

/* Returns the task's status afterwards. */
static enum move_status move_one(struct broker *b, struct live_queue *source, struct move_task *task) {
    const struct queue *messages = &source->store->messages;
    const struct message *m = queue_walk(messages, &(struct queue_cursor){0});
    if (m && !queue_can_deliver(messages, m)) m = queue_next(messages, NULL);
    if (!m || task->moved == task->to_move) return MOVE_COMPLETED;

    struct slice name = task->destination.ptr ? task->destination : slice_of(message_history(m).source);
    if (!name.ptr) return MOVE_SOURCE_UNKNOWN;
    struct live_queue *destination = destination_named(b, name);
    if (!destination || destination->settings->fifo != source->settings->fifo) return MOVE_DESTINATION_GONE;
    if (task->linked_only && (m->sequence > task->id ||
                              !slice_equal(destination->settings->dead_letter_queue, source->document->name)))
        return MOVE_FORBIDDEN;

    struct record move = describe_move(b, m, destination);
    move.redriven_wall_ms = broker_wall_ms(b);
    add_record(b, &move, NO_SLICE);
    touch_queue(b, destination);
    return ++task->moved == task->to_move ? MOVE_COMPLETED : MOVE_RUNNING;
}

/* Under both locks. */
static void step(struct broker *b, struct arena *a, struct live_queue *source, struct tasks *tasks) {
    struct move_task *task = &tasks->list[0];
    int count = task->rate ? MAX(task->rate / STEPS_PER_SECOND, 1) : UNLIMITED_STEP;
    size_t document_bytes = TASKS_DOCUMENT_BYTES_MAX + 2 * task->starter.len; /* escaped */
    catch_up(b, source);
    if (!begin_records(b, (size_t)count * RECORD_BYTES_MAX + document_bytes, JOURNAL_GROW)) {
        task->status = MOVE_RUNNING;
        tasks->next_step_ms = b->now_ms + RETRY_MS;
        return;
    }
    bool was_running = task->status == MOVE_RUNNING;
    for (int i = 0; i < count && task->status == MOVE_RUNNING; i++) task->status = move_one(b, source, task);
    if (was_running && task->status == MOVE_FORBIDDEN && !task->strayed) {
        task->strayed = true;
        task->status = MOVE_RUNNING;
    }
    tasks->next_step_ms = b->now_ms + (task->rate ? (count * 1000 + task->rate - 1) / task->rate : 0);

    struct error never;
    struct change change = change_for(a, source->document->name, tasks);
    struct stored_document *progress = document_prepare(b, &change, &never);
    ASSERT(progress && document_record_bytes(progress) <= document_bytes);
    add_document_record(b, progress);
}

static void add_if_running(struct arena *a, const struct document *tasks, struct value *keys) {
    if (read_tasks(tasks).list[0].status == MOVE_RUNNING) value_add_text(a, keys, NULL, S("running"));
}

int64_t run_move_tasks(struct broker *b) {
    static const struct index RUNNING = {MOVE_TASKS_KIND, add_if_running};
    struct arena a = {0};
    int64_t due_ms = NEVER;
    catalog_lock(b);
    struct document_page page = index_list(b, &a, &RUNNING, S("running"), NO_SLICE, SIZE_MAX);
    for (size_t i = 0; i < page.count; i++) {
        struct tasks tasks = read_tasks(page.documents[i]);
        struct move_task *task = &tasks.list[0];
        if (task->starter.ptr && !b->move_guard) continue;
        bool due = tasks.next_step_ms <= broker_now_ms(b);
        const struct document *queue = catalog_get(b, &a, QUEUE_KIND, page.documents[i]->name);
        if (due && queue && task->starter.ptr && !b->move_guard(b->move_guard_context, queue, task))
            task->status = MOVE_FORBIDDEN;
        broker_lock(b);
        /* A salvage may have kept a queue's tasks and lost the queue. */
        struct live_queue *source = live_queue_named(b, page.documents[i]->name);
        if (source && due) step(b, &a, source, &tasks);
        broker_unlock(b);
        if (source && task->status == MOVE_RUNNING) due_ms = MIN(due_ms, tasks.next_step_ms);
    }
    catalog_unlock(b);
    arena_free(&a);
    return due_ms;
}
