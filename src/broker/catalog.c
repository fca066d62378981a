/* The documents that are current: finding, listing and replacing them. */
#include "broker/blob.h"
#include "broker/document.h"
#include "broker/index.h"

static int by_name(const void *key, const void *item) {
    const struct document *a = key, *b = item;
    int order = strcmp(a->kind, b->kind);
    return order ? order : slice_compare(a->name, b->name);
}

const struct document *document_find(const struct broker *b, const char *kind, struct slice name) {
    struct table_link *link = table_find(&b->documents, keyed_hash(b->hash_key, name));
    for (; link; link = table_find_next(link)) {
        const struct document *document = &CONTAINER_OF(link, struct stored_document, link)->document;
        if (by_name(&(struct document){kind, name}, document) == 0) return document;
    }
    return NULL;
}

const struct document *catalog_get(struct broker *b, struct arena *holder, const char *kind,
                                   struct slice name) {
    pthread_mutex_lock(&b->lock);
    const struct document *document = document_hold(holder, document_find(b, kind, name));
    pthread_mutex_unlock(&b->lock);
    return document;
}

struct document_page catalog_list(struct broker *b, struct arena *holder, const char *kind,
                                  struct slice prefix, struct slice after, size_t limit) {
    struct document from = {kind, slice_compare(after, prefix) > 0 ? after : prefix};
    struct buffer found = {0};
    struct document_page page = {0};
    pthread_mutex_lock(&b->lock);
    struct ordered_cursor cursor = ordered_seek(&b->documents_by_name, &from, by_name);
    for (const struct document *d; !page.more && (d = ordered_next(&b->documents_by_name, &cursor));) {
        if (strcmp(d->kind, kind) != 0 || !slice_starts_with(d->name, prefix)) break;
        if (after.ptr && slice_equal(d->name, after)) continue;
        page.more = page.count == limit;
        if (page.more) break;
        document_hold(holder, d);
        buffer_add(&found, slice_at(&d, sizeof(void *)));
        page.count++;
    }
    pthread_mutex_unlock(&b->lock);
    page.documents = (const struct document **)arena_take_buffer(holder, &found).ptr;
    return page;
}

uint64_t catalog_version(const struct broker *b) { return b->catalog_version; }
void catalog_lock(struct broker *b) { pthread_mutex_lock(&b->catalog_writer); }
void catalog_unlock(struct broker *b) { pthread_mutex_unlock(&b->catalog_writer); }

int64_t catalog_new_id(struct broker *b) {
    pthread_mutex_lock(&b->lock);
    uint64_t id = b->next_sequence;
    use_sequences_to(b, id);
    pthread_mutex_unlock(&b->lock);
    return (int64_t)id;
}

static void unlink_document(struct broker *b, const struct document *document) {
    if (!document) return;
    struct stored_document *d = stored_of(document);
    d->superseded = true;
    indexes_follow(b, document, NULL);
    table_remove(&b->documents, &d->link);
    ordered_remove(&b->documents_by_name, document, by_name);
    unpin(b, &d->pin);
    document_release(d);
}

static void apply_document(struct broker *b, struct stored_document *d, uint64_t position) {
    const struct document *after = &d->document, *before = document_find(b, after->kind, after->name);
    if (document_is_queue(after)) {
        queue_document_replaced(b, before, after->value ? after : NULL);
        if (!after->value) unlink_document(b, document_find(b, MOVE_TASKS_KIND, after->name));
    }
    unlink_document(b, before);
    if (!after->value) {
        if (strcmp(after->kind, BLOB_KIND) == 0) blob_mark_deleted(b, after->name);
        document_release(d);
        return;
    }
    table_add(&b->documents, &d->link, keyed_hash(b->hash_key, after->name));
    ordered_add(&b->documents_by_name, &d->document, by_name);
    indexes_follow(b, NULL, after);
    pin_at(b, &d->pin, position, d->box.len);
}

bool replay_document(struct broker *b, const struct record *record, uint64_t position) {
    struct error ignored;
    struct stored_document *d = document_open(b, record->text, &ignored);
    b->catalog_version++;
    if (d) apply_document(b, d, position);
    return d != NULL;
}

/* Replay may not know the delay that went before, so the change is a record of its own. */
static void record_delay_change(struct broker *b, const struct document *after) {
    if (!after->value || strcmp(after->kind, QUEUE_KIND) != 0) return;
    const struct live_queue *q = live_queue_of(b, after);
    int delay_s = queue_settings(after)->delay_s;
    if (!q || !q->settings->fifo || q->settings->delay_s == delay_s) return;
    struct record change = {RECORD_DELAY, .store = q->store->id, .delay_ms = delay_s * 1000UL,
                            .time_ms = b->now_ms};
    add_record(b, &change, NO_SLICE);
}

void add_document_record(struct broker *b, struct stored_document *prepared) {
    record_delay_change(b, &prepared->document);
    struct record record = prepared->pin.describe(&prepared->pin, NULL);
    apply_document(b, prepared, write_record(b, &record, NO_SLICE).position);
}

void free_documents(struct broker *b) {
    indexes_free(b);
    for (const struct document *document; (document = ordered_first(&b->documents_by_name));) {
        if (document_is_queue(document)) queue_document_replaced(b, document, NULL);
        unlink_document(b, document);
    }
}
