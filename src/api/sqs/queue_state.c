/* How queues are doing, many at a time, and pausing one. */
#include "api/access.h"
#include "api/gather.h"
#include "api/paging.h"
#include "api/sqs/extensions.h"
#include "broker/shards.h"

/* A page is made and written on an event loop, at about 3 µs a queue. */
enum { SUMMARIES_MAX = 1000 };

bool read_limit(struct request *r, const char *name, int64_t max, int64_t *number) {
    *number = value_int(r->input, name, *number);
    return (*number >= 1 && *number <= max) ||
           refuse_value(r->error, arena_int(r->arena, *number), name, "It must be from 1 to %d.", (int)max);
}

/* False if the queue is gone. */
static bool add_counts(struct request *r, struct value *summary, const struct document *queue) {
    struct arena *a = r->arena;
    struct queue_stats stats;
    if (!queue || broker_queue_stats(r->broker, queue, &stats) != BROKER_OK) return false;
    const struct {
        const char *name;
        uint64_t number;
    } counts[] = {
        {"Available", stats.available},
        {"InFlight", stats.in_flight},
        {"Delayed", stats.delayed},
        {"OldestAgeMs", (uint64_t)stats.oldest_age_ms},
        {"Sent", stats.traffic.sent},
        {"SentBytes", stats.traffic.sent_bytes},
        {"Duplicates", stats.traffic.duplicates},
        {"Received", stats.traffic.received},
        {"EmptyReceives", stats.traffic.empty_receives},
        {"Deleted", stats.traffic.deleted},
        {"Expired", stats.traffic.expired},
        {"DeadLettered", stats.traffic.dead_lettered},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        value_add_int(a, summary, counts[i].name, (int64_t)counts[i].number);
    if (stats.since_receive_ms >= 0) value_add_int(a, summary, "SinceLastReceiveMs", stats.since_receive_ms);
    return true;
}

bool sqs_count_queues(struct request *r) {
    struct value *list = value_add(r->arena, r->output, "Counts", VALUE_LIST);
    VALUE_EACH(name, value_get(r->input, "QueueNames"))
        add_counts(r, value_add(r->arena, list, NULL, VALUE_OBJECT),
                   catalog_get(r->broker, r->arena, QUEUE_KIND, name->text));
    return true;
}

/* Another shard's queue is noted in what that shard will be asked, and gets its counts later. */
static void add_summary(struct request *r, struct value *list, const struct document *queue,
                        struct gathered *shards) {
    struct arena *a = r->arena;
    const struct queue_settings *settings = queue_settings(queue);
    uint32_t shard = shard_of_queue(queue->name, r->server->sharding.count);
    struct value *summary = value_new(a, VALUE_OBJECT);
    value_add_text(a, summary, "QueueName", queue->name);
    value_add_text(a, summary, "QueueUrl", queue_url(r, queue->name));
    value_add_bool(a, summary, "FifoQueue", settings->fifo);
    value_add_bool(a, summary, "Paused", settings->paused);
    if (r->server->cluster) value_add_int(a, summary, "Shard", shard);
    if (shard != HOME_SHARD) {
        struct call *call = &shards[shard].call;
        if (!call->input) call->input = value_new(a, VALUE_OBJECT);
        value_add_text(a, value_ensure(a, call->input, "QueueNames", VALUE_LIST), NULL, queue->name);
    } else if (!add_counts(r, summary, queue)) {
        return;
    }
    value_append(list, NO_SLICE, summary);
    if (!settings->dead_letter_queue.len) return;
    value_add_text(a, summary, "DeadLetterQueue", settings->dead_letter_queue);
    value_add_int(a, summary, "MaxReceiveCount", settings->max_receive_count);
}

static void add_other_shards_counts(struct request *r, const struct gathered *shards) {
    struct value *next[SHARDS_MAX] = {0};
    for (uint32_t i = 0; i < r->server->sharding.count; i++)
        next[i] = value_first(value_get(shards[i].call.output, "Counts"));
    VALUE_EACH(summary, value_get(r->output, "Queues")) {
        int64_t shard = value_int(summary, "Shard", HOME_SHARD);
        if (shard == HOME_SHARD) continue;
        struct value *counts = next[shard];
        if (counts) next[shard] = counts->next;
        VALUE_EACH(count, counts) value_append(summary, count->key, value_copy(r->arena, count));
        if (!value_count(counts))
            value_add_text(r->arena, summary, "Unavailable",
                           counts ? S("The queue is being created or deleted.")
                                  : slice_of(shards[shard].call.error.message));
    }
    request_finish(r);
}

static void list_page(struct request *r, struct slice after, int64_t limit, struct gathered *shards) {
    struct slice prefix = value_text(r->input, "QueueNamePrefix");
    struct value *list = value_add(r->arena, r->output, "Queues", VALUE_LIST);
    for (struct document_page page = {.more = true}; page.more;) {
        page = catalog_list(r->broker, r->arena, QUEUE_KIND, prefix, after, SUMMARIES_MAX + 1);
        for (size_t i = 0; i < page.count; i++) {
            const struct document *queue = page.documents[i];
            after = queue->name;
            if (!access_allows(r, "sqs:GetQueueAttributes", queue_arn(r, queue->name), queue)) continue;
            if (list->count == limit) {
                /* A token shows the name in it, so that must be one which the caller has seen. */
                value_add_text(r->arena, r->output, "NextToken",
                               page_token_make(r, value_text(list->last, "QueueName")));
                return;
            }
            add_summary(r, list, queue, shards);
        }
    }
}

bool sqs_list_queue_summaries(struct request *r) {
    int64_t limit = SUMMARIES_MAX;
    struct slice after;
    if (!read_limit(r, "MaxResults", SUMMARIES_MAX, &limit)) return false;
    if (!page_token_read(r, value_text(r->input, "NextToken"), &after))
        return refuse(r->error, &ERROR_INVALID_PARAMETER, "Invalid or expired next token.");
    struct gathered *shards = gather_prepare(r);
    list_page(r, after, limit, shards);
    value_add_int(r->arena, r->output, "Timestamp", broker_wall_ms(r->broker));
    gather(r, shards, "CountQueues", add_other_shards_counts);
    return true;
}

static bool set_paused(struct request *r, bool paused) {
    if (queue_settings(r->resource)->paused == paused) return true;
    struct value *queue = edit_resource(r);
    value_ensure(r->arena, queue, "Paused", VALUE_BOOL)->boolean = paused;
    return save_queue(r, queue);
}

bool sqs_pause_queue(struct request *r) { return set_paused(r, true); }
bool sqs_resume_queue(struct request *r) { return set_paused(r, false); }
