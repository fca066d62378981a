/* Starting, cancelling and listing the tasks that take messages out of a dead-letter queue. */
#include "api/access.h"
#include "api/access/state.h"
#include "api/sqs/extensions.h"
#include "api/sqs/sqs.h"
#include "base/json.h"
#include "broker/move_task.h"

enum { RATE_MAX = 500, LISTED_AT_ONCE = 1000 };

static const struct {
    const char *status, *failure;
} OUTCOMES[] = {
    [MOVE_RUNNING] = {"RUNNING"},
    [MOVE_COMPLETED] = {"COMPLETED"},
    [MOVE_CANCELLED] = {"CANCELLED"},
    [MOVE_DESTINATION_GONE] = {"FAILED", LEGACY "NonExistentQueue"},
    [MOVE_SOURCE_UNKNOWN] = {"FAILED", "CouldNotDetermineMessageSource"},
    [MOVE_FORBIDDEN] = {"FAILED", "AccessDenied"},
};

static struct slice task_handle(const struct request *r, const struct move_task *task) {
    struct value *handle = value_new(r->arena, VALUE_OBJECT);
    value_add_text(r->arena, handle, "taskId", broker_message_id(r->broker, r->arena, task->id));
    value_add_text(r->arena, handle, "sourceArn", queue_arn(r, r->resource_name));
    return base64_encode(r->arena, json_text(r->arena, handle));
}

const struct value *task_handle_read(struct arena *a, struct slice handle) {
    struct error ignored;
    struct slice text;
    const struct value *decoded = base64_decode(a, handle, &text) ? json_parse(a, text, &ignored) : NULL;
    return value_text(decoded, "taskId").ptr && value_text(decoded, "sourceArn").ptr ? decoded : NULL;
}

bool check_move_destination(struct request *r, const struct document *destination) {
    if (!destination)
        return refuse(r->error, &SQS_NOT_FOUND,
                      "The resource that you specified for the DestinationArn parameter doesn't exist.");
    return queue_settings(destination)->fifo == queue_settings(r->resource)->fifo ||
           refuse(r->error, &ERROR_INVALID_PARAMETER,
                  "The source queue and destination queue must be of the same queue type.");
}

bool require_sending_to(struct request *r, struct slice name, const struct document *queue) {
    return access_require(r, "sqs:SendMessage", queue_arn(r, name), queue);
}

static bool require_draining(struct request *r) {
    static const char *const NEEDED[] = {"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"};
    for (size_t i = 0; i < COUNT_OF(NEEDED); i++)
        if (!access_require(r, NEEDED[i], queue_arn(r, r->resource_name), r->resource)) return false;
    return true;
}

static bool require_sending_back(struct request *r) {
    struct document_page linked =
        index_list(r->broker, r->arena, &DEAD_LETTER_SOURCES, r->resource_name, NO_SLICE, SIZE_MAX);
    for (size_t i = 0; i < linked.count; i++)
        if (!require_sending_to(r, linked.documents[i]->name, linked.documents[i])) return false;
    return true;
}

/* A message goes back to where it came from, which may by now have another dead-letter queue. */
static bool may_send_anywhere(struct request *r) {
    bool allowed = access_allows(r, "sqs:SendMessage", queue_arn(r, S("*")), NULL);
    struct slice after = NO_SLICE;
    for (struct document_page page = {.more = true}; allowed && page.more;) {
        page = catalog_list(r->broker, r->arena, QUEUE_KIND, NO_SLICE, after, LISTED_AT_ONCE);
        for (size_t i = 0; allowed && i < page.count; i++) {
            after = page.documents[i]->name;
            allowed = slice_equal(after, r->resource_name) ||
                      access_allows(r, "sqs:SendMessage", queue_arn(r, after), page.documents[i]);
        }
    }
    return allowed;
}

static bool read_destination(struct request *r, struct move_task *task) {
    struct slice arn = value_text(r->input, "DestinationArn");
    task->linked_only = !arn.len; /* until the guard finds otherwise */
    if (!arn.len) return require_sending_back(r);
    const struct document *destination = queue_by_arn(r, arn);
    if (!require_sending_to(r, slice_after_last(arn, ':'), destination)) return false;
    if (!check_move_destination(r, destination)) return false;
    task->destination = destination->name;
    return true;
}

/* All that policies can ask about the caller. */
static struct slice describe_starter(const struct request *r) {
    struct value *starter = identity_to_value(r->arena, &r->call->caller);
    value_add_text(r->arena, starter, "From", r->call->source_ip);
    value_add_bool(r->arena, starter, "Outside", r->call->path.ptr);
    value_add_bool(r->arena, starter, "Secure", r->call->secure);
    return json_text(r->arena, starter);
}

static bool require_going_on(struct request *r, struct move_task *task) {
    if (!access_require(r, "sqs:StartMessageMoveTask", queue_arn(r, r->resource_name), r->resource) ||
        !require_draining(r))
        return false;
    if (task->destination.ptr)
        return require_sending_to(r, task->destination,
                                  catalog_get(r->broker, r->arena, QUEUE_KIND, task->destination));

    /* This looks at many queues, so it stands for a second unless the catalog changes. */
    const int64_t when[] = {(int64_t)task->id, task->strayed, broker_wall_ms(r->broker) / 1000};
    struct slice name = slice_at(when, sizeof when);
    struct memo *memo = memo_of(api_access(r->api), r->call->executor, r->arena, &name, 1);
    if (!memo->thing) {
        if (!require_sending_back(r)) return false;
        bool *anywhere = ARENA_NEW(memo->arena, bool);
        *anywhere = task->strayed && may_send_anywhere(r);
        memo->thing = anywhere;
    }
    task->linked_only = !*(const bool *)memo->thing;
    return true;
}

/* Asks what would be asked if the starter made its request again. Calls of the guard take turns, so the
 * absent executor can stand for a thread. */
bool sqs_move_task_may_go_on(void *context, const struct document *source, struct move_task *task) {
    static const struct action GOING_ON = {"StartMessageMoveTask"};
    struct api *api = context;
    struct arena a = {0};
    struct error error;
    const struct value *starter = json_parse(&a, task->starter, &error);
    struct call call = {.caller = identity_from_value(starter),
                        .path = value_bool(starter, "Outside", false) ? S("/") : NO_SLICE,
                        .source_ip = value_text(starter, "From"),
                        .secure = value_bool(starter, "Secure", false)};
    struct request r = {api,    api_options(api), api_options(api)->broker,      &GOING_ON,         &call, &a,
                        &error, &SQS_SERVICE,     .resource_name = source->name, .resource = source};
    bool allowed = require_going_on(&r, task);
    arena_free(&a);
    return allowed;
}

bool sqs_start_message_move_task(struct request *r) {
    const char *rate_name = "MaxNumberOfMessagesPerSecond";
    int64_t rate = value_int(r->input, rate_name, 0);
    if (value_get(r->input, rate_name) && (rate < 1 || rate > RATE_MAX))
        return refuse_value(r->error, NO_SLICE, rate_name,
                            "You must enter a number that's between 1 and 500.");

    struct move_task task = {.rate = (int)rate, .starter = describe_starter(r)}, earlier[MOVE_TASKS_KEPT];
    if (!require_draining(r)) return false;
    if (!index_count(r->broker, &DEAD_LETTER_SOURCES, r->resource_name))
        return refuse(r->error, &ERROR_INVALID_PARAMETER,
                      "Source queue must be configured as a Dead Letter Queue.");
    if (!read_destination(r, &task)) return false;
    if (move_task_list(r->broker, r->arena, r->resource, earlier) && earlier[0].status == MOVE_RUNNING)
        return refuse(r->error, &ERROR_INVALID_PARAMETER,
                      "There is already a task running. Only one active task is allowed for a source queue "
                      "arn at a given time.");
    if (!move_task_start(r->broker, r->resource, &task, r->error)) return false;
    value_add_text(r->arena, r->output, "TaskHandle", task_handle(r, &task));
    return true;
}

bool sqs_cancel_message_move_task(struct request *r) {
    struct slice id = value_text(task_handle_read(r->arena, value_text(r->input, "TaskHandle")), "taskId");
    struct move_task tasks[MOVE_TASKS_KEPT];
    size_t count = move_task_list(r->broker, r->arena, r->resource, tasks);
    for (size_t i = 0; i < count; i++) {
        if (!slice_equal(broker_message_id(r->broker, r->arena, tasks[i].id), id)) continue;
        if (tasks[i].status != MOVE_RUNNING)
            return refuse(r->error, &ERROR_INVALID_PARAMETER,
                          "Only active tasks can be cancelled. This one is %s.",
                          OUTCOMES[tasks[i].status].status);
        value_add_int(r->arena, r->output, "ApproximateNumberOfMessagesMoved", tasks[i].moved);
        return move_task_cancel(r->broker, r->resource, r->error);
    }
    return refuse(r->error, &SQS_NOT_FOUND, "Task does not exist.");
}

static void describe_task(struct request *r, const struct move_task *task, struct value *result) {
    struct arena *a = r->arena;
    value_add_int(a, result, "ApproximateNumberOfMessagesMoved", task->moved);
    value_add_int(a, result, "ApproximateNumberOfMessagesToMove", task->to_move);
    if (task->destination.ptr) value_add_text(a, result, "DestinationArn", queue_arn(r, task->destination));
    value_add_text(a, result, "FailureReason", slice_of(OUTCOMES[task->status].failure));
    if (task->rate) value_add_int(a, result, "MaxNumberOfMessagesPerSecond", task->rate);
    value_add_text(a, result, "SourceArn", queue_arn(r, r->resource_name));
    value_add_int(a, result, "StartedTimestamp", task->started_wall_ms);
    value_add_text(a, result, "Status", slice_of(OUTCOMES[task->status].status));
    if (task->status == MOVE_RUNNING) value_add_text(a, result, "TaskHandle", task_handle(r, task));
}

bool sqs_list_message_move_tasks(struct request *r) {
    int64_t limit = value_int(r->input, "MaxResults", 1);
    if (limit < 1 || limit > MOVE_TASKS_KEPT)
        return refuse_value(r->error, NO_SLICE, "MaxResults",
                            "You must enter a number that's between 1 and 10.");
    struct move_task tasks[MOVE_TASKS_KEPT];
    size_t count = move_task_list(r->broker, r->arena, r->resource, tasks);
    for (size_t i = 0; i < MIN(count, (size_t)limit); i++)
        describe_task(r, &tasks[i],
                      value_add(r->arena, value_ensure(r->arena, r->output, "Results", VALUE_LIST), NULL,
                                VALUE_OBJECT));
    return true;
}
