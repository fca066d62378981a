#include "cli/queues/summaries.h"

#include "base/json.h"
#include "cli/client/pages.h"
#include "cli/queues/remote.h"

static struct pages listing(struct cli *cli, const char *action, const char *prefix, int64_t page_size) {
    struct value *input = value_new(cli->arena, VALUE_OBJECT);
    value_add_text(cli->arena, input, "QueueNamePrefix", slice_of(prefix));
    value_add_int(cli->arena, input, "MaxResults", page_size);
    return (struct pages){cli, &CLIENT_SQS, action, input};
}

struct value *summaries_fetch_names(struct cli *cli, const char *prefix) {
    struct arena *a = cli->arena;
    struct value *queues = value_new(a, VALUE_LIST);
    struct pages pages = listing(cli, "ListQueues", prefix, 1000);
    for (const struct value *page; (page = pages_next(&pages));) {
        VALUE_EACH(item, value_get(page, "QueueUrls")) {
            struct value *queue = value_add(a, queues, NULL, VALUE_OBJECT);
            struct slice url = arena_copy(a, value_as_text(item));
            value_add_text(a, queue, "QueueName", slice_after_last(url, '/'));
            value_add_text(a, queue, "QueueUrl", url);
        }
    }
    return pages.failed ? NULL : queues;
}

static void add_attributes(struct arena *a, struct value *queue, const struct value *attributes) {
    struct error ignored;
    struct slice policy = value_text(attributes, "RedrivePolicy");
    const struct value *redrive = policy.len ? json_parse(a, policy, &ignored) : NULL;
    value_add_bool(a, queue, "FifoQueue", slice_is(value_text(attributes, "FifoQueue"), "true"));
    value_add_int(a, queue, "Available", attribute_number(attributes, "ApproximateNumberOfMessages", 0));
    value_add_int(a, queue, "InFlight",
                  attribute_number(attributes, "ApproximateNumberOfMessagesNotVisible", 0));
    value_add_int(a, queue, "Delayed", attribute_number(attributes, "ApproximateNumberOfMessagesDelayed", 0));
    if (redrive)
        value_add_text(a, queue, "DeadLetterQueue",
                       slice_after_last(value_text(redrive, "deadLetterTargetArn"), ':'));
}

static struct value *fetch_one_by_one(struct cli *cli, const char *prefix) {
    struct progress progress = {0};
    struct value *names = summaries_fetch_names(cli, prefix), *queues = value_new(cli->arena, VALUE_LIST);
    VALUE_EACH(name, names) {
        const struct value *attributes =
            remote_attributes(&(struct remote_queue){cli, .url = value_text(name, "QueueUrl")});
        if (!attributes && cli->error->kind != &CLI_NOT_FOUND && cli->error->kind != &CLI_DENIED) return NULL;
        if (attributes)
            add_attributes(cli->arena, value_append(queues, NO_SLICE, value_copy(cli->arena, name)),
                           attributes);
        progress_show(&progress, "Read", queues->count, names->count);
    }
    progress_clear(&progress);
    return names ? queues : NULL;
}

struct value *summaries_fetch(struct cli *cli, const char *prefix) {
    struct value *queues = value_new(cli->arena, VALUE_LIST);
    struct pages pages = listing(cli, "ListQueueSummaries", prefix, 1000);
    for (const struct value *page; (page = pages_next(&pages));)
        VALUE_EACH(queue, value_get(page, "Queues"))
            value_append(queues, NO_SLICE, value_copy(cli->arena, queue));
    if (!pages.failed) return queues;
    /* Other servers refuse an unknown action in many ways. */
    return cli->error->kind == &CLI_UNREACHABLE ? NULL : fetch_one_by_one(cli, prefix);
}
