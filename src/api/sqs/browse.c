/* Showing messages without receiving them. */
#include "api/sqs/message_attributes.h"
#include "api/sqs/scan.h"

enum { RESULTS_DEFAULT = 100, RESULTS_MAX = 1000, PAGE_BYTES = 4 * MIB };

struct browsing {
    struct scan scan;
    struct value *list, *all_names;
    int64_t body_bytes_max;
    size_t bytes;
};

/* At a character's boundary. */
static struct slice cut_text(struct slice text, size_t len) {
    while (len < text.len && (text.ptr[len] & 0xc0) == 0x80) len--;
    return slice_head(text, len);
}

static struct value *describe_message(struct browsing *browsing, const struct sighting *seen) {
    const struct request *r = browsing->scan.request;
    struct arena *a = r->arena;
    struct attribute_digests digests = {a};
    struct value *message =
        message_as_received(r, &seen->delivery, ALL_SYSTEM_ATTRIBUTES, browsing->all_names, &digests);
    attribute_digests_finish(&digests);
    struct value *body = value_get(message, "Body"), *attributes = value_get(message, "Attributes");
    if (!seen->delivery.first_received_wall_ms)
        value_remove(attributes, value_get(attributes, "ApproximateFirstReceiveTimestamp"));
    value_add_text(a, message, "State", slice_of(MESSAGE_STATE_NAMES[seen->state]));
    value_add_int(a, message, "BodyBytes", (int64_t)body->text.len);
    if (seen->visible_wall_ms) value_add_int(a, message, "VisibleTimestamp", seen->visible_wall_ms);
    if (seen->received_wall_ms) value_add_int(a, message, "LastReceiveTimestamp", seen->received_wall_ms);
    value_add_int(a, message, "ExpiresTimestamp", seen->expires_wall_ms);

    browsing->bytes += seen->delivery.content.len - body->text.len;
    body->text = cut_text(body->text, (size_t)browsing->body_bytes_max);
    browsing->bytes += body->text.len;
    return value_copy(a, message); /* the content lasts only for this step */
}

static struct value *describe_group(struct arena *a, const struct sighting *blocker, struct value *message) {
    struct value *group = value_new(a, VALUE_OBJECT);
    value_add_text(a, group, "MessageGroupId",
                   value_text(value_get(message, "Attributes"), "MessageGroupId"));
    value_add_int(a, group, "Waiting", (int64_t)blocker->waiting);
    value_append(group, S("Message"), message);
    return group;
}

static size_t show(struct scan *scan, const struct sighting *matches, size_t count) {
    struct browsing *browsing = CONTAINER_OF(scan, struct browsing, scan);
    size_t shown = 0;
    for (; shown < count && scan->wanted && browsing->bytes < PAGE_BYTES; shown++, scan->wanted--) {
        struct value *item = describe_message(browsing, &matches[shown]);
        if (scan->search.blockers) item = describe_group(scan->request->arena, &matches[shown], item);
        value_append(browsing->list, NO_SLICE, item);
    }
    return shown;
}

static bool browse(struct request *r, bool blockers) {
    struct browsing *browsing = ARENA_NEW(r->arena, struct browsing);
    struct scan *scan = &browsing->scan;
    int64_t wanted = RESULTS_DEFAULT;
    browsing->body_bytes_max = MESSAGE_BYTES_MAX;
    if (!scan_prepare(scan, r) || !read_limit(r, "MaxResults", RESULTS_MAX, &wanted) ||
        !read_limit(r, "MaxBodyBytes", MESSAGE_BYTES_MAX, &browsing->body_bytes_max))
        return false;
    browsing->list = value_add(r->arena, r->output, blockers ? "Groups" : "Messages", VALUE_LIST);
    browsing->all_names = value_new(r->arena, VALUE_LIST);
    value_add_text(r->arena, browsing->all_names, NULL, S("All"));
    scan->wanted = (size_t)wanted;
    scan->use = show;
    scan->search.wants_content = true;
    scan->search.blockers = blockers;
    scan_start(scan);
    return true;
}

bool sqs_browse_messages(struct request *r) { return browse(r, false); }

bool sqs_list_blocked_groups(struct request *r) {
    if (!queue_settings(r->resource)->fifo)
        return refuse(r->error, &ERROR_INVALID_PARAMETER,
                      "Only a FIFO queue has groups that can be blocked.");
    return browse(r, true);
}
