/* Creating, listing, tagging, purging and deleting queues. */
#include "api/access.h"
#include "api/paging.h"
#include "api/sqs/handlers.h"
#include "api/tags.h"

enum { NAME_MAX_CHARS = 80, LIST_MAX = 1000, LOCK_OUT_MS = 60 * 1000 };

/* Under --strict: the names deleted in the last minute. */
#define DELETED_KIND "deleted-queue"

static bool is_locked_out(const struct request *r, const struct value *document, const char *since) {
    return r->server->strict &&
           broker_now_ms(r->broker) - value_int(document, since, -LOCK_OUT_MS) < LOCK_OUT_MS;
}

static bool check_name(struct slice name, bool fifo, struct error *error) {
    const struct slice suffix = S(".fifo");
    if (!fifo)
        return is_plain_name(name, NAME_MAX_CHARS) ||
               refuse(error, &ERROR_INVALID_PARAMETER,
                      "Can only include alphanumeric characters, hyphens, or underscores. 1 to 80 in length");
    return (slice_ends_with(name, suffix) &&
            is_plain_name(slice_head(name, name.len - suffix.len), NAME_MAX_CHARS - suffix.len)) ||
           refuse(error, &ERROR_INVALID_PARAMETER,
                  "The name of a FIFO queue can only include alphanumeric characters, hyphens, or "
                  "underscores, must end with .fifo suffix and be 1 to 80 in length");
}

/* Only what was given is compared. */
static bool check_same_as_existing(struct request *r, const struct value *wanted) {
    const char *conflict = "A queue already exists with the same name and a different value for";
    struct slice differing =
        attribute_that_differs(r, value_get(r->input, "Attributes"), value_get(wanted, "Attributes"));
    const struct value *tags = value_get(wanted, "Tags");
    if (differing.ptr)
        return refuse(r->error, &SQS_NAME_EXISTS, "%s attribute %.*s", conflict, SLICE_ARG(differing));
    return !tags->count || value_equal(tags, tags_of(r->arena, r->resource)) ||
           refuse(r->error, &SQS_NAME_EXISTS, "%s tags ", conflict);
}

static bool create(struct request *r, struct value *queue) {
    const struct document *deleted = catalog_get(r->broker, r->arena, DELETED_KIND, r->resource_name);
    if (deleted && is_locked_out(r, deleted->value, "DeletedAt"))
        return refuse(r->error, &SQS_DELETED_RECENTLY,
                      "You must wait 60 seconds after deleting a queue before you can create another with "
                      "the same name.");
    value_add_int(r->arena, queue, "Id", catalog_new_id(r->broker));
    value_add_int(r->arena, queue, "Store", catalog_new_id(r->broker));
    mark_modified(r, queue);
    value_add_int(r->arena, queue, "CreatedTimestamp", value_int(queue, "LastModifiedTimestamp", 0));
    return save_queue(r, queue);
}

bool sqs_create_queue(struct request *r) {
    const struct value *given = value_get(r->input, "Attributes");
    bool fifo = slice_equal_nocase(value_text(given, "FifoQueue"), S("true")) ||
                (r->resource && queue_settings(r->resource)->fifo);
    if (!check_name(r->resource_name, fifo, r->error)) return false;
    if (value_count(value_get(r->input, "tags")) &&
        !access_require(r, "sqs:TagQueue", queue_arn(r, r->resource_name), r->resource))
        return false;

    struct value *queue = value_new(r->arena, VALUE_OBJECT), *attributes = attributes_with(r, given);
    if (!attributes || !tags_add(r, queue, value_get(r->input, "tags"), &ERROR_INVALID_PARAMETER))
        return false;
    value_append(queue, S("Attributes"), attributes);
    return (r->resource ? check_same_as_existing(r, queue) : create(r, queue)) && sqs_get_queue_url(r);
}

bool sqs_get_queue_url(struct request *r) {
    value_add_text(r->arena, r->output, "QueueUrl", queue_url(r, r->resource_name));
    return true;
}

bool sqs_delete_queue(struct request *r) {
    enum { FORGOTTEN_AT_ONCE = 16, EXAMINED_AT_ONCE = 256 };
    struct change changes[2 + FORGOTTEN_AT_ONCE] = {{QUEUE_KIND, r->resource_name}};
    size_t count = 1;
    struct document_page earlier =
        catalog_list(r->broker, r->arena, DELETED_KIND, NO_SLICE, NO_SLICE, EXAMINED_AT_ONCE);
    for (size_t i = 0; i < earlier.count && count <= FORGOTTEN_AT_ONCE; i++)
        if (!is_locked_out(r, earlier.documents[i]->value, "DeletedAt"))
            changes[count++] = (struct change){DELETED_KIND, earlier.documents[i]->name};
    if (r->server->strict) {
        struct value *deleted = value_new(r->arena, VALUE_OBJECT);
        value_add_int(r->arena, deleted, "DeletedAt", broker_now_ms(r->broker));
        changes[count++] = (struct change){DELETED_KIND, r->resource_name, deleted};
    }
    return catalog_commit(r->broker, changes, count, r->error);
}

bool sqs_purge_queue(struct request *r) {
    if (is_locked_out(r, r->resource->value, "PurgedAt"))
        return refuse(r->error, &SQS_PURGE_IN_PROGRESS,
                      "Only one PurgeQueue operation on %.*s is allowed every 60 seconds.",
                      SLICE_ARG(r->resource_name));
    struct value *queue = edit_resource(r);
    value_set_int(r->arena, queue, "Store", catalog_new_id(r->broker));
    value_set_int(r->arena, queue, "PurgedAt", broker_now_ms(r->broker));
    return save_queue(r, queue);
}

static void add_dead_letter_queue(struct arena *a, const struct document *queue, struct value *keys) {
    struct slice name = queue_settings(queue)->dead_letter_queue;
    if (name.len) value_add_text(a, keys, NULL, name);
}

const struct index DEAD_LETTER_SOURCES = {QUEUE_KIND, add_dead_letter_queue};

/* With `dead_letter_queue`, only the queues that name it. */
static bool list(struct request *r, struct value *urls, struct slice prefix, struct slice dead_letter_queue) {
    int64_t limit = value_int(r->input, "MaxResults", LIST_MAX);
    struct slice after;
    if (limit < 1 || limit > LIST_MAX)
        return refuse_value(r->error, NO_SLICE, "MaxResults",
                            "MaxResults must be an integer between 1 and 1000.");
    if (!page_token_read(r, value_text(r->input, "NextToken"), &after))
        return refuse(r->error, &ERROR_INVALID_PARAMETER, "Invalid or expired next token.");

    struct document_page page =
        dead_letter_queue.ptr
            ? index_list(r->broker, r->arena, &DEAD_LETTER_SOURCES, dead_letter_queue, after, (size_t)limit)
            : catalog_list(r->broker, r->arena, QUEUE_KIND, prefix, after, (size_t)limit);
    for (size_t i = 0; i < page.count; i++)
        value_add_text(r->arena, urls, NULL, queue_url(r, after = page.documents[i]->name));
    if (page.more && value_get(r->input, "MaxResults"))
        value_add_text(r->arena, r->output, "NextToken", page_token_make(r, after));
    return true;
}

bool sqs_list_queues(struct request *r) {
    struct value *urls = value_new(r->arena, VALUE_LIST);
    if (!list(r, urls, value_text(r->input, "QueueNamePrefix"), NO_SLICE)) return false;
    if (urls->count) value_append(r->output, S("QueueUrls"), urls);
    return true;
}

bool sqs_list_dead_letter_source_queues(struct request *r) {
    struct value *urls = value_new(r->arena, VALUE_LIST);
    if (!list(r, urls, NO_SLICE, r->resource_name)) return false;
    value_append(r->output, S("queueUrls"), urls);
    return true;
}

bool sqs_tag_queue(struct request *r) {
    struct value *queue = edit_resource(r), *tags = value_get(r->input, "Tags");
    if (!value_count(tags)) return refuse_missing(r->error, "Tags");
    return tags_add(r, queue, tags, &ERROR_INVALID_PARAMETER) && save_queue(r, queue);
}

bool sqs_untag_queue(struct request *r) {
    struct value *queue = edit_resource(r), *keys = value_get(r->input, "TagKeys");
    if (!value_count(keys)) return refuse_missing(r->error, "TagKeys");
    return tags_remove(r, queue, keys, &ERROR_INVALID_PARAMETER) && save_queue(r, queue);
}

bool sqs_list_queue_tags(struct request *r) {
    struct value *tags = tags_of(r->arena, r->resource);
    if (tags->count) value_append(r->output, S("Tags"), tags);
    return true;
}
