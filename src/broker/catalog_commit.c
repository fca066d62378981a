/* Changes to the catalog: all in one append or none, and passed on to the other shards. */
#include "base/bytes.h"
#include "broker/blob.h"
#include "broker/document.h"

/* An edit that adds no more than this, such as a purge, may use the space kept for draining. */
enum { SMALL_GROWTH_BYTES = 256 };

static bool drops_messages(const struct broker *b, const struct document *before,
                           const struct document *after) {
    if (before && strcmp(before->kind, BLOB_KIND) == 0) return !after->value;
    const struct live_queue *q = before && document_is_queue(before) ? live_queue_of(b, before) : NULL;
    return q && queue_size(&q->store->messages) &&
           (!after->value || queue_settings(after)->store != q->store->id);
}

/* What the other shards need of a commit: each box after its length. */
static struct slice shared_part(const struct broker *b, struct arena *a, struct stored_document **prepared,
                                size_t count) {
    struct buffer boxes = {0};
    if (b->sharding.count <= 1 || b->sharding.index != HOME_SHARD) return NO_SLICE;
    for (size_t i = 0; i < count; i++) {
        const char *kind = prepared[i]->document.kind;
        if (strcmp(kind, QUEUE_KIND) != 0 && !b->sharding.is_shared(kind)) continue;
        buffer_add_uint(&boxes, prepared[i]->box.len, 4);
        buffer_add(&boxes, prepared[i]->box);
    }
    return arena_take_buffer(a, &boxes);
}

/* Takes the documents, whatever the result. `mark` is set for a change that the home shard has already made.
 */
static bool commit_prepared(struct broker *b, struct stored_document **prepared, size_t count,
                            const struct record *mark, struct error *error) {
    struct arena a = {0};
    uint64_t stamp = 0;
    struct slice shared = shared_part(b, &a, prepared, count);
    size_t bytes = RECORD_BYTES_MAX, added = 0, replaced = 0;
    if (shared.len) {
        shared = seal_payload(b, &a, shared, &stamp);
        bytes += shared.len + (size_t)b->sharding.count * RECORD_BYTES_MAX;
    }
    enum journal_need small_need = JOURNAL_DRAIN;
    broker_lock(b);
    for (size_t i = 0; i < count; i++) {
        const struct document *before =
            document_find(b, prepared[i]->document.kind, prepared[i]->document.name);
        bytes += document_record_bytes(prepared[i]);
        added += prepared[i]->box.len;
        replaced += before ? stored_of(before)->box.len : 0;
        if (drops_messages(b, before, &prepared[i]->document)) small_need = JOURNAL_DROP;
    }
    bool fits = bytes + RECORD_BYTES_MAX <= journal_append_max(b->journal) && shared.len <= CONTENT_BYTES_MAX;
    bool is_small = mark || (replaced && added <= replaced + SMALL_GROWTH_BYTES);
    /* The clock's record keeps the ids that these documents hold from being issued again. */
    bool begun = fits && begin_records_with_clock(b, bytes, is_small ? small_need : JOURNAL_GROW);
    b->catalog_version += begun && count;
    for (size_t i = 0; begun && i < count; i++) add_document_record(b, prepared[i]);
    if (begun && shared.len) post_to_all_shards(b, shared, stamp);
    if (begun && mark) add_record(b, mark, NO_SLICE);
    broker_unlock(b);

    arena_free(&a);
    for (size_t i = 0; !begun && i < count; i++) document_release(prepared[i]);
    if (!fits) return refuse(error, &ERROR_INVALID_PARAMETER, "The change is too large to make at once.");
    return begun || refuse(error, &ERROR_UNAVAILABLE, DISK_FULL_MESSAGE);
}

bool catalog_commit(struct broker *b, const struct change *changes, size_t count, struct error *error) {
    struct stored_document **prepared = allocate(count * sizeof(void *));
    size_t ready = 0;
    while (ready < count && (prepared[ready] = document_prepare(b, &changes[ready], error))) ready++;
    for (size_t i = 0; ready < count && i < ready; i++) document_release(prepared[i]);
    bool committed = ready == count && commit_prepared(b, prepared, count, NULL, error);
    free(prepared);
    return committed;
}

bool commit_shared_changes(struct broker *b, struct slice changes, const struct record *mark,
                           struct error *error) {
    struct buffer list = {0};
    bool may_revoke = false;
    for (struct reader r = {changes}; r.rest.len;) {
        struct stored_document *d = document_open(b, read_bytes(&r, read_uint(&r, 4)), error);
        ASSERT(d); /* it came sealed from a holder of the same key */
        may_revoke |= !document_is_queue(&d->document);
        buffer_add(&list, slice_at(&d, sizeof(void *)));
    }
    bool committed =
        commit_prepared(b, (struct stored_document **)list.ptr, list.len / sizeof(void *), mark, error);
    buffer_free(&list);
    if (committed && may_revoke) broker_recheck_polls(b, NULL, NULL);
    return committed;
}

bool catalog_put(struct broker *b, const char *kind, struct slice name, const struct value *value,
                 struct error *error) {
    return catalog_commit(b, &(struct change){kind, name, value}, 1, error);
}

bool catalog_copy(struct broker *to, struct broker *from, struct error *error) {
    struct arena holder = {0};
    struct ordered_cursor cursor = {0};
    pthread_mutex_lock(&from->lock);
    size_t count = from->documents_by_name.count;
    const struct document **documents = ARENA_ARRAY(&holder, const struct document *, count);
    for (size_t i = 0; i < count; i++)
        documents[i] = document_hold(&holder, ordered_next(&from->documents_by_name, &cursor));
    /* The documents hold ids, which `to` must not issue again. */
    use_sequences_to(to, from->next_sequence);
    pthread_mutex_unlock(&from->lock);

    bool copied = true;
    catalog_lock(to);
    for (size_t i = 0; copied && i < count; i++)
        copied =
            commit_prepared(to, (struct stored_document *[]){document_borrow(documents[i])}, 1, NULL, error);
    catalog_unlock(to);
    arena_free(&holder);
    return copied;
}
