#include "broker/audit.h"

#include "base/bytes.h"
#include "broker/blob.h"
#include "broker/payloads.h"

static bool is_readable(struct broker *b, const struct message *m, struct buffer *scratch) {
    struct taken taken = hold_message(b, m);
    scratch->len = 0;
    return read_taken(b, &taken, scratch);
}

static void report(struct broker *b, struct audit *audit, const struct message *m, struct slice what) {
    char place[1024];
    journal_describe(b->journal, m->payload_at, place, sizeof place);
    audit->unreadable(audit, what, place);
}

static struct slice describe_for_report(struct broker *b, struct arena *a, const struct message *m) {
    const struct store *store = store_of(m);
    const struct live_queue *q =
        is_lane_id(store->id) ? destination_by_id(b, message_group(m)) : store->owner;
    if (is_lane_id(store->id) && !message_group(m)) return S("a change on its way to another shard");
    return arena_printf(a, "message %s %s queue %.*s", broker_message_id(b, a, message_identity(m)).ptr,
                        is_lane_id(store->id) ? "on its way to" : "of",
                        SLICE_ARG((q ? q->document->name : S("(unknown)"))));
}

void report_unreadable_message(struct broker *b, struct audit *audit, const struct message *m) {
    struct arena a = {0};
    report(b, audit, m, describe_for_report(b, &a, m));
    audit->unreadable_messages++;
    arena_free(&a);
}

static bool audit_blob(struct broker *b, struct audit *audit, const struct store *blob,
                       struct buffer *scratch, struct error *error) {
    struct queue_cursor cursor = {0};
    const struct message *chunk;
    while ((chunk = queue_walk(&blob->messages, &cursor)) && is_readable(b, chunk, scratch)) continue;
    if (!chunk) return true;
    const struct document *mark = blob_mark(b, blob->id);
    report(b, audit, chunk, value_text(mark->value, "Description"));
    audit->unreadable_blobs++;
    if (!audit->remove) return true;
    catalog_lock(b);
    bool removed = catalog_put(b, BLOB_KIND, mark->name, NULL, error);
    catalog_unlock(b);
    return removed;
}

static bool remove_all(struct broker *b, struct slice stores_and_sequences, struct error *error) {
    bool removed = true;
    broker_lock(b);
    for (struct reader r = {stores_and_sequences}; removed && r.rest.len;) {
        struct record record = {RECORD_REMOVE, .store = read_uint(&r, 8)};
        record.sequence = read_uint(&r, 8);
        removed = add_lone_record(b, &record);
    }
    broker_unlock(b);
    return removed ||
           refuse(error, &ERROR_UNAVAILABLE, "There is too little disk space for the new directory.");
}

bool broker_audit(struct broker *b, struct audit *audit, struct error *error) {
    struct buffer scratch = {0}, doomed = {0};
    struct ordered_cursor cursor = {0};
    LIST_EACH(link, &b->all_stores) {
        audit->queues +=
            strcmp(CONTAINER_OF(link, struct store, of_broker)->owner->document->kind, QUEUE_KIND) == 0;
    }
    for (const struct message *m; (m = ordered_next(&b->messages_by_payload, &cursor));) {
        const struct store *store = store_of(m);
        if (!store->owner && !is_lane_id(store->id)) continue;
        if (is_readable(b, m, &scratch)) {
            audit->readable_messages += store->owner != NULL; /* a parcel may have been delivered */
            continue;
        }
        report_unreadable_message(b, audit, m);
        put_uint(put_uint(buffer_room(&doomed, 16), store->id, 8), m->sequence, 8);
        doomed.len += 16;
    }
    bool ok = !audit->remove || remove_all(b, buffer_slice(&doomed), error);
    LIST_EACH(link, &b->blob_stores) {
        ok = ok && audit_blob(b, audit, CONTAINER_OF(link, struct store, of_broker), &scratch, error);
    }
    buffer_free(&scratch);
    buffer_free(&doomed);
    return ok;
}

/* Amazon's defaults, but for the longest retention. */
struct change queue_for_orphans(struct broker *b, struct arena *a, const struct store *store) {
    static const char *const ATTRIBUTES[][2] = {
        {"DelaySeconds", "0"},
        {"MaximumMessageSize", "1048576"},
        {"MessageRetentionPeriod", "1209600"},
        {"ReceiveMessageWaitTimeSeconds", "0"},
        {"VisibilityTimeout", "30"},
    };
    struct value *queue = value_new(a, VALUE_OBJECT),
                 *attributes = value_add(a, queue, "Attributes", VALUE_OBJECT);
    for (size_t i = 0; i < COUNT_OF(ATTRIBUTES); i++)
        value_add_text(a, attributes, ATTRIBUTES[i][0], slice_of(ATTRIBUTES[i][1]));
    if (store->messages.fifo) value_add_text(a, attributes, "FifoQueue", S("true"));
    value_add_int(a, queue, "Id", catalog_new_id(b));
    value_add_int(a, queue, "Store", (int64_t)store->id);
    value_add_int(a, queue, "CreatedTimestamp", broker_wall_ms(b) / 1000);
    value_add_int(a, queue, "LastModifiedTimestamp", broker_wall_ms(b) / 1000);
    return (struct change){
        QUEUE_KIND, arena_printf(a, "salvaged-%lx%s", store->id, store->messages.fifo ? ".fifo" : ""), queue};
}

bool broker_adopt_orphans(struct broker *b, struct arena *a, struct slice *name, struct error *error) {
    *name = NO_SLICE;
    LIST_EACH(link, &b->dropped_stores) {
        struct store *store = CONTAINER_OF(link, struct store, of_broker);
        if (!store->orphaned || store->internal || !queue_size(&store->messages)) continue;
        list_remove(&b->dropped_stores, link);
        list_push(&b->all_stores, link);
        table_add(&b->stores, &store->link, scramble(store->id));

        struct change queue = queue_for_orphans(b, a, store);
        *name = queue.name;
        catalog_lock(b);
        bool adopted = catalog_commit(b, &queue, 1, error);
        catalog_unlock(b);
        return adopted;
    }
    return true;
}
