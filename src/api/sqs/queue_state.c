/* How queues are doing, many at a time, and pausing one. */
#include "api/access.h"
#include "api/paging.h"
#include "api/sqs/extensions.h"

enum { SUMMARIES_DEFAULT = 1000, SUMMARIES_MAX = 5000, LISTED_AT_ONCE = 1000 };

bool read_limit(struct request *r, const char *name, int64_t max, int64_t *number) {
    *number = value_int(r->input, name, *number);
    return (*number >= 1 && *number <= max) ||
           refuse_value(r->error, arena_int(r->arena, *number), name, "It must be from 1 to %d.", (int)max);
}

static void add_summary(struct request *r, struct value *list, const struct document *queue) {
    struct arena *a = r->arena;
    const struct queue_settings *settings = queue_settings(queue);
    struct queue_stats stats;
    if (broker_queue_stats(r->broker, queue, &stats) != BROKER_OK) return;

    struct value *summary = value_add(a, list, NULL, VALUE_OBJECT);
    value_add_text(a, summary, "QueueName", queue->name);
    value_add_text(a, summary, "QueueUrl", queue_url(r, queue->name));
    value_add_bool(a, summary, "FifoQueue", settings->fifo);
    value_add_bool(a, summary, "Paused", settings->paused);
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
    if (!settings->dead_letter_queue.len) return;
    value_add_text(a, summary, "DeadLetterQueue", settings->dead_letter_queue);
    value_add_int(a, summary, "MaxReceiveCount", settings->max_receive_count);
}

bool sqs_list_queue_summaries(struct request *r) {
    int64_t limit = SUMMARIES_DEFAULT;
    struct slice after, prefix = value_text(r->input, "QueueNamePrefix");
    if (!read_limit(r, "MaxResults", SUMMARIES_MAX, &limit)) return false;
    if (!page_token_read(r, value_text(r->input, "NextToken"), &after))
        return refuse(r->error, &ERROR_INVALID_PARAMETER, "Invalid or expired next token.");

    struct value *list = value_add(r->arena, r->output, "Queues", VALUE_LIST);
    value_add_int(r->arena, r->output, "Timestamp", broker_wall_ms(r->broker));
    for (struct document_page page = {.more = true}; page.more;) {
        page = catalog_list(r->broker, r->arena, QUEUE_KIND, prefix, after, LISTED_AT_ONCE);
        for (size_t i = 0; i < page.count; i++) {
            const struct document *queue = page.documents[i];
            after = queue->name;
            if (!access_allows(r, "sqs:GetQueueAttributes", queue_arn(r, queue->name), queue)) continue;
            if (list->count == limit) {
                /* A token shows the name in it, so that must be one which the caller has seen. */
                value_add_text(r->arena, r->output, "NextToken",
                               page_token_make(r, value_text(list->last, "QueueName")));
                return true;
            }
            add_summary(r, list, queue);
        }
    }
    return true;
}

static bool set_paused(struct request *r, bool paused) {
    if (queue_settings(r->resource)->paused == paused) return true;
    struct value *queue = edit_queue(r);
    value_ensure(r->arena, queue, "Paused", VALUE_BOOL)->boolean = paused;
    return save_queue(r, queue);
}

bool sqs_pause_queue(struct request *r) { return set_paused(r, true); }
bool sqs_resume_queue(struct request *r) { return set_paused(r, false); }
