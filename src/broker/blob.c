/* A chunk is a message that nobody receives, so it is sealed, replayed and carried forward like any other. */
#include "broker/blob.h"

#include "broker/payloads.h"

enum { CHUNK_BYTES_MAX = 256 * KIB };

struct written {
    struct broker *broker;
    uint64_t id;
};

const struct document *blob_mark(const struct broker *b, uint64_t id) {
    char name[INT_TEXT_MAX];
    return document_find(b, BLOB_KIND, int_write(name, (int64_t)id));
}

static void set_aside(struct broker *b, struct store *store) {
    if (store->is_blob) return;
    store->is_blob = true;
    list_remove(&b->all_stores, &store->of_broker);
    list_push(&b->blob_stores, &store->of_broker);
}

bool blob_recover(struct broker *b, struct store *store) {
    if (blob_mark(b, store->id)) set_aside(b, store);
    return store->is_blob;
}

static void drop_chunks(struct broker *b, uint64_t id) {
    struct store *store = store_find(b, id);
    if (store) store_drop(b, store);
}

void blob_mark_deleted(struct broker *b, struct slice name) {
    int64_t id;
    if (slice_to_int(name, &id)) drop_chunks(b, (uint64_t)id);
}

static void drop_unless_kept(void *context) {
    const struct written *written = context;
    broker_lock(written->broker);
    if (!blob_mark(written->broker, written->id)) drop_chunks(written->broker, written->id);
    broker_unlock(written->broker);
}

static bool write_chunk(struct broker *b, uint64_t id, struct slice chunk) {
    struct arena scratch = {0};
    struct record record = {RECORD_MESSAGE, .store = id, .internal = true};
    struct slice sealed = seal_payload(b, &scratch, chunk, &record.stamp);
    broker_lock(b);
    bool begun = begin_records(b, sealed.len + 2 * (size_t)RECORD_BYTES_MAX, JOURNAL_GROW);
    if (begun) {
        record_own_epoch(b);
        record.sequence = b->next_sequence;
        record.time_ms = b->now_ms;
        add_record(b, &record, sealed);
        set_aside(b, store_find(b, id));
    }
    broker_unlock(b);
    arena_free(&scratch);
    return begun;
}

bool blob_write(struct broker *b, struct arena *holder, struct slice bytes, int64_t *id,
                struct error *error) {
    struct written *written = ARENA_NEW(holder, struct written);
    *id = catalog_new_id(b);
    *written = (struct written){b, (uint64_t)*id};
    arena_defer(holder, drop_unless_kept, written);

    size_t chunk_bytes = MIN(CHUNK_BYTES_MAX, journal_append_max(b->journal) / 4);
    for (size_t count = 1; bytes.len; bytes = slice_skip(bytes, chunk_bytes), count++) {
        if (!write_chunk(b, written->id, slice_head(bytes, chunk_bytes)))
            return refuse(error, &ERROR_UNAVAILABLE, DISK_FULL_MESSAGE);
        /* Otherwise the next sender's sync would have to write all of the blob. */
        if (count % 8 == 0 && !sync_now(b))
            return refuse(error, &ERROR_UNAVAILABLE, "The journal has failed.");
    }
    return true;
}

struct change blob_keeping(struct arena *a, int64_t id, struct slice description) {
    struct value *mark = value_new(a, VALUE_OBJECT);
    value_add_text(a, mark, "Description", description);
    return (struct change){BLOB_KIND, arena_int(a, id), mark};
}

struct change blob_dropping(struct arena *a, int64_t id) {
    return (struct change){BLOB_KIND, arena_int(a, id)};
}

bool blob_read(struct broker *b, int64_t id, struct buffer *out, struct error *error) {
    /* A kept blob's store never changes, so a cursor into it outlasts the lock. */
    for (struct queue_cursor cursor = {0};;) {
        broker_lock(b);
        const struct store *store = blob_mark(b, (uint64_t)id) ? store_find(b, (uint64_t)id) : NULL;
        const struct message *next = store ? queue_walk(&store->messages, &cursor) : NULL;
        struct taken chunk = next ? hold_message(b, next) : (struct taken){0};
        uint64_t position = chunk.hold.position;
        broker_unlock(b);

        if (!store) return refuse(error, &ERROR_UNAVAILABLE, "The stored bytes were replaced or deleted.");
        if (!next) return true;
        if (read_taken(b, &chunk, out)) continue;
        char place[1024];
        journal_describe(b->journal, position, place, sizeof place);
        return refuse(error, &ERROR_INTERNAL, "The stored bytes are damaged: %s.", place);
    }
}
