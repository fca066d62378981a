/* How a request names its queue. Only the name counts: a URL's or ARN's host, account and region are ignored.
 */
#include "api/sqs/handlers.h"

struct slice queue_url(const struct request *r, struct slice name) {
    return arena_printf(r->arena, "%.*s/%s/%.*s", SLICE_ARG(r->call->endpoint), r->server->account,
                        SLICE_ARG(name));
}

struct slice queue_arn(const struct request *r, struct slice name) {
    return arn_make(r->arena, r->server, "sqs", name);
}

const struct document *queue_by_arn(struct request *r, struct slice arn) {
    return catalog_get(r->broker, r->arena, QUEUE_KIND, arn_resource(arn, "sqs"));
}

bool save_queue(struct request *r, const struct value *queue) {
    return catalog_put(r->broker, QUEUE_KIND, r->resource_name, queue, r->error);
}

static bool look_up(struct request *r, struct slice name) {
    r->resource_name = name;
    r->resource = catalog_get(r->broker, r->arena, QUEUE_KIND, name);
    return true;
}

static bool is_on_queue_path(const struct request *r) { return r->call->path.len > 1; }

static struct slice url_or_path(const struct call *call, struct slice url) {
    if (!url.ptr) url = call->path;
    if (slice_ends_with(url, S("/"))) url.len--;
    return url;
}

static struct slice source_of_task(const struct value *handle) {
    return arn_resource(value_text(handle, "sourceArn"), "sqs");
}

static bool locate_by_url(struct request *r) {
    if (!value_text(r->input, "QueueUrl").ptr && !is_on_queue_path(r))
        return r->call->dialect == DIALECT_QUERY ? refuse_missing(r->error, "QueueUrl") : refuse_no_queue(r);
    struct slice url = url_or_path(r->call, value_text(r->input, "QueueUrl")),
                 name = slice_after_last(url, '/');
    if (name.len < url.len && !is_digits(slice_after_last(slice_head(url, url.len - name.len - 1), '/')))
        return refuse(r->error, &SQS_INVALID_ADDRESS, "The address %.*s/ is not valid for this endpoint.",
                      SLICE_ARG(r->call->endpoint));
    return look_up(r, name);
}

static bool locate_by_name(struct request *r) { return look_up(r, value_text(r->input, "QueueName")); }

static bool check_off_queue_path(struct request *r) {
    return r->call->dialect != DIALECT_QUERY || !is_on_queue_path(r) ||
           refuse(r->error, &ERROR_INVALID_ACTION, "The action %s is not valid for this endpoint.",
                  r->action->name);
}

static bool locate_to_create(struct request *r) { return check_off_queue_path(r) && locate_by_name(r); }

static bool locate_by_source_arn(struct request *r) {
    struct slice arn = value_text(r->input, "SourceArn"), name = arn_resource(arn, "sqs");
    return name.ptr ? look_up(r, name)
                    : refuse_value(r->error, arn, "SourceArn", "It is not the ARN of a queue.");
}

static bool locate_by_task_handle(struct request *r) {
    const struct value *handle = task_handle_read(r->arena, value_text(r->input, "TaskHandle"));
    if (!handle)
        return refuse(r->error, &ERROR_INVALID_PARAMETER, "Value for parameter TaskHandle is invalid.");
    return look_up(r, source_of_task(handle));
}

static bool refuse_no_source(struct request *r) {
    return refuse(r->error, &SQS_NOT_FOUND,
                  "The resource that you specified for the SourceArn parameter doesn't exist.");
}

static struct slice located_arn(const struct request *r) { return queue_arn(r, r->resource_name); }

/* Before the input is fitted, and yet as the handler will have it. */
static struct slice given_text(const struct call *call, const char *name) {
    return value_as_text(shape_find(call->input, slice_of(name), call->dialect));
}

static struct slice name_by_url(const struct call *call) {
    return slice_after_last(url_or_path(call, given_text(call, "QueueUrl")), '/');
}
static struct slice name_as_given(const struct call *call) { return given_text(call, "QueueName"); }
static struct slice name_by_source_arn(const struct call *call) {
    return arn_resource(given_text(call, "SourceArn"), "sqs");
}
static struct slice name_by_task_handle(const struct call *call) {
    return source_of_task(task_handle_read(call->arena, given_text(call, "TaskHandle")));
}

const struct resource_type QUEUE_BY_URL = {locate_by_url, refuse_no_queue, located_arn,
                                           .queue_name = name_by_url};
const struct resource_type QUEUE_BY_NAME = {locate_by_name, refuse_no_queue, located_arn,
                                            .queue_name = name_as_given};
const struct resource_type QUEUE_TO_CREATE = {locate_to_create, NULL, located_arn};
const struct resource_type QUEUE_BY_SOURCE_ARN = {locate_by_source_arn, refuse_no_source, located_arn,
                                                  .queue_name = name_by_source_arn};
const struct resource_type QUEUE_BY_TASK_HANDLE = {locate_by_task_handle, refuse_no_source, located_arn,
                                                   .queue_name = name_by_task_handle};
const struct resource_type ALL_QUEUES = {check_off_queue_path, NULL, located_arn};
