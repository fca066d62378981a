/* Messages as records, and what those records do to the stores.
 *
 * A record about a message that is not there does nothing: on replay the message's first record may have been
 * trimmed, and then either a later copy holds its whole state or it is gone for good. */
#include "base/bytes.h"
#include "broker/internal.h"

struct store *store_find(const struct broker *b, uint64_t id) {
    return TABLE_ITEM(table_find(&b->stores, scramble(id)), struct store, link);
}

static struct list *list_of(struct broker *b, const struct store *store) {
    return is_lane_id(store->id) ? &b->outboxes.stores : store->is_blob ? &b->blob_stores : &b->all_stores;
}

struct store *store_ensure(struct broker *b, uint64_t id, bool fifo) {
    struct store *store = store_find(b, id);
    if (store) return store;
    store = NEW(struct store);
    store->id = id;
    store->messages = (struct queue){&b->queue_memory, fifo};
    table_add(&b->stores, &store->link, scramble(id));
    list_push(list_of(b, store), &store->of_broker);
    return store;
}

void store_drop(struct broker *b, struct store *store) {
    store->owner = NULL;
    table_remove(&b->stores, &store->link);
    list_remove(list_of(b, store), &store->of_broker);
    list_push(&b->dropped_stores, &store->of_broker);
    broker_wake(b, BROKER_MAINTAIN);
}

static void remove_message(struct broker *b, struct message *m) {
    untrack_payload(b, m);
    queue_remove(message_queue(m), m);
}

bool free_dropped_messages(struct broker *b, size_t limit) {
    LIST_EACH(link, &b->dropped_stores) {
        struct store *store = CONTAINER_OF(link, struct store, of_broker);
        for (struct message *m; (m = queue_oldest(&store->messages)); limit--) {
            if (limit == 0) return true;
            remove_message(b, m);
        }
        list_remove(&b->dropped_stores, link);
        queue_free(&store->messages);
        free(store);
    }
    return false;
}

static struct message *find_message(const struct broker *b, uint64_t store_id, uint64_t sequence) {
    const struct store *store = store_find(b, store_id);
    return store ? queue_find(&store->messages, sequence) : NULL;
}

struct source_name {
    struct table_link link;
    struct slice text;
};

/* One lasting copy of each name that dead letters refer to. */
static const char *source_name(struct broker *b, struct slice text) {
    if (text.len == 0) return NULL;
    uint64_t hash = keyed_hash(b->hash_key, text);
    for (struct table_link *link = table_find(&b->source_names, hash); link; link = table_find_next(link)) {
        const struct source_name *name = CONTAINER_OF(link, struct source_name, link);
        if (slice_equal(name->text, text)) return name->text.ptr;
    }
    struct source_name *name = ARENA_NEW(&b->source_name_memory, struct source_name);
    name->text = arena_copy(&b->source_name_memory, text);
    table_add(&b->source_names, &name->link, hash);
    return name->text.ptr;
}

struct record describe_visibility(const struct message *m) {
    struct history history = message_history(m);
    return (struct record){
        RECORD_VISIBILITY,
        .store = store_of(m)->id,
        .sequence = m->sequence,
        .visible_at_ms = message_visible_at_ms(m),
        .received_ms = history.received_ms,
        .receive_count = history.receive_count,
        .first_received_wall_ms = history.first_received_wall_ms,
    };
}

struct record describe_message(const struct message *m) {
    struct history history = message_history(m);
    struct record record = describe_visibility(m);
    record.kind = RECORD_MESSAGE;
    record.fifo = message_queue(m)->fifo;
    record.internal = store_of(m)->internal;
    record.group = message_group(m);
    record.time_ms = m->enqueued_ms;
    record.stamp = m->stamp;
    record.identity = history.identity;
    record.scheduled = history.scheduled;
    record.redriven_wall_ms = history.redriven_wall_ms;
    record.text = slice_of(history.source);
    return record;
}

struct record describe_move(struct broker *b, const struct message *m, const struct live_queue *to) {
    return (struct record){
        RECORD_MOVE,
        .from_store = store_of(m)->id,
        .from_sequence = m->sequence,
        .store = to->store->id,
        .sequence = b->next_sequence,
        .fifo = to->store->messages.fifo,
        .group = to->is_remote ? to->settings->id : message_group(m),
        .time_ms = b->now_ms,
    };
}

static void set_visibility(struct history *history, const struct record *record) {
    history->visible_at_ms = (int64_t)record->visible_at_ms;
    history->received_ms = (int64_t)record->received_ms;
    history->receive_count = (uint32_t)record->receive_count;
    history->first_received_wall_ms = (int64_t)record->first_received_wall_ms;
}

/* `fields` says where the payload is. */
static void add_message(struct broker *b, struct store *store, const struct record *record,
                        struct message fields) {
    struct history history = {
        .redriven_wall_ms = (int64_t)record->redriven_wall_ms,
        .identity = record->identity,
        .source = source_name(b, record->text),
        .scheduled = record->scheduled,
    };
    set_visibility(&history, record);
    fields.sequence = record->sequence;
    fields.enqueued_ms = record->time_ms;
    track_payload(b, queue_add(&store->messages, &fields, record->group, &history));
    if (is_lane_id(store->id)) note_parcel(b, store, record->sequence);
}

void apply_message(struct broker *b, const struct record *record, const struct journal_record *stored) {
    struct store *store = store_ensure(b, record->store, record->fifo);
    store->internal = record->internal;
    struct message fields = {
        .stamp = record->stamp,
        .payload_at = record->payload_at ? record->payload_at : stored->payload_at,
        .payload_len = record->payload_at ? record->payload_len : stored->payload_len,
    };
    struct message *original = queue_find(&store->messages, record->sequence);
    if (original) {
        untrack_payload(b, original);
        original->payload_at = fields.payload_at;
        track_payload(b, original);
        return;
    }
    add_message(b, store, record, fields);
    if (record->key)
        dedup_remember(b, (struct dedup_key){record->key, (uint32_t)record->key_rest}, record->sequence,
                       (int64_t)record->window_ms, stored->position);
}

void apply_visibility(struct broker *b, const struct record *record) {
    struct message *m = find_message(b, record->store, record->sequence);
    if (!m) return;
    struct history history = message_history(m);
    set_visibility(&history, record);
    queue_update(message_queue(m), m, &history);
}

void apply_remove(struct broker *b, const struct record *record) {
    struct message *m = find_message(b, record->store, record->sequence);
    if (m) remove_message(b, m);
}

void apply_move(struct broker *b, const struct record *record) {
    struct message *m = find_message(b, record->from_store, record->from_sequence);
    if (!m) return;
    struct message fields = *m;
    remove_message(b, m);
    add_message(b, store_ensure(b, record->store, record->fifo), record, fields);
}

void apply_delay(struct broker *b, const struct record *record) {
    struct store *store = store_find(b, record->store);
    if (store)
        queue_change_delay(&store->messages, (int64_t)record->delay_ms, (int64_t)record->time_ms,
                           b->next_sequence);
}
