/* Deleting or redriving the messages that a search finds. */
#include "api/access.h"
#include "api/sqs/scan.h"

struct redriving {
    struct scan scan;
    const struct document *destination; /* NULL sends each message where it came from */
    int64_t skipped;
};

static bool prepare(struct scan *scan, struct request *r) {
    /* Even a count of matches tells what the bodies hold. */
    if (!access_require(r, "sqs:ReceiveMessage", queue_arn(r, r->resource_name), r->resource) ||
        !scan_prepare(scan, r))
        return false;
    return scan_has_conditions(scan) || value_bool(r->input, "All", false) ||
           refuse(r->error, &ERROR_MISSING_PARAMETER,
                  "The request must contain a condition, or set All to true to take every message.");
}

static size_t discard(struct scan *scan, const struct sighting *matches, size_t count) {
    struct request *r = scan->request;
    enum broker_status status = broker_discard(r->broker, &scan->search, matches, count, &scan->changed);
    if (status == BROKER_OK) return count;
    refuse_status(r, status);
    return 0;
}

static void describe_deleted(struct scan *scan) {
    value_add_int(scan->request->arena, scan->request->output, "Deleted", scan->changed);
}

bool sqs_delete_matching_messages(struct request *r) {
    struct scan *scan = ARENA_NEW(r->arena, struct scan);
    if (!prepare(scan, r)) return false;
    scan->use = discard;
    scan->describe = describe_deleted;
    scan_start(scan);
    return true;
}

static bool is_same_type(const struct request *r, const struct document *queue) {
    return queue_settings(queue)->fifo == queue_settings(r->resource)->fifo;
}

/* Messages that all go to one queue. */
static bool move_run(struct redriving *redriving, const struct sighting *matches, size_t count) {
    struct scan *scan = &redriving->scan;
    struct request *r = scan->request;
    const struct document *to = redriving->destination;
    struct slice source = matches->delivery.dead_letter_source;
    if (!to && source.ptr) {
        to = catalog_get(r->broker, r->arena, QUEUE_KIND, source);
        if (to && !require_sending_to(r, source, to)) return false;
    }
    int64_t before = scan->changed;
    enum broker_status status = to && is_same_type(r, to) ? broker_redrive(r->broker, &scan->search, matches,
                                                                           count, to, &scan->changed)
                                                          : BROKER_OK;
    if (status != BROKER_OK) return refuse_status(r, status);
    redriving->skipped += (int64_t)count - (scan->changed - before);
    return true;
}

static size_t redrive(struct scan *scan, const struct sighting *matches, size_t count) {
    struct redriving *redriving = CONTAINER_OF(scan, struct redriving, scan);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count &&
               (redriving->destination || slice_equal(matches[end].delivery.dead_letter_source,
                                                      matches[start].delivery.dead_letter_source)))
            end++;
        if (!move_run(redriving, matches + start, end - start)) return start;
    }
    return count;
}

static void describe_moved(struct scan *scan) {
    struct request *r = scan->request;
    value_add_int(r->arena, r->output, "Moved", scan->changed);
    value_add_int(r->arena, r->output, "Skipped", CONTAINER_OF(scan, struct redriving, scan)->skipped);
}

static bool read_destination(struct request *r, const struct document **destination) {
    struct slice arn = value_text(r->input, "DestinationArn");
    if (!arn.ptr) return true;
    *destination = queue_by_arn(r, arn);
    return require_sending_to(r, slice_after_last(arn, ':'), *destination) &&
           check_move_destination(r, *destination);
}

bool sqs_redrive_matching_messages(struct request *r) {
    struct redriving *redriving = ARENA_NEW(r->arena, struct redriving);
    if (!prepare(&redriving->scan, r) || !read_destination(r, &redriving->destination)) return false;
    redriving->scan.use = redrive;
    redriving->scan.describe = describe_moved;
    scan_start(&redriving->scan);
    return true;
}
