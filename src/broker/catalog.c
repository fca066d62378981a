#include "base/bytes.h"
#include "base/json.h"
#include "broker/blob.h"
#include "broker/index.h"
#include "broker/internal.h"

/* An edit that adds no more than this, such as a purge, may use the space kept for draining. */
enum { SMALL_GROWTH_BYTES = 256 };

struct compiled {
    struct compiled *next;
    document_compiler *compile;
    const void *result;
    struct arena arena;
};

struct stored_document {
    struct document document; /* its value is NULL for a deletion */
    struct slice box;         /* encrypted: the kind and the name, each after its length, then the JSON */
    struct arena arena;
    _Atomic size_t holders;
    _Atomic bool superseded;
    struct compiled *_Atomic compiled;
    struct table_link link;
    struct pin pin;
};

static struct stored_document *stored_of(const struct document *document) {
    return CONTAINER_OF(document, struct stored_document, document);
}

static void release(void *stored) {
    struct stored_document *d = stored;
    if (--d->holders > 0) return;
    for (struct compiled *c = d->compiled, *next; c; c = next) {
        next = c->next;
        arena_free(&c->arena);
        free(c);
    }
    arena_free(&d->arena);
    free(d);
}

const struct document *document_hold(struct arena *holder, const struct document *document) {
    if (!document) return NULL;
    stored_of(document)->holders++;
    arena_defer(holder, release, stored_of(document));
    return document;
}

bool document_is_current(const struct document *document) { return !stored_of(document)->superseded; }

const void *document_compiled(const struct document *document, document_compiler *compile) {
    struct stored_document *d = stored_of(document);
    for (const struct compiled *c = d->compiled; c; c = c->next)
        if (c->compile == compile) return c->result;

    /* Two threads may both get here. Each keeps its own result, which is as good as the other's. */
    struct compiled *c = NEW(struct compiled);
    c->compile = compile;
    c->arena = ARENA_SMALL(256);
    c->result = compile(&c->arena, document);
    c->next = d->compiled;
    while (!atomic_compare_exchange_weak(&d->compiled, &c->next, c)) continue;
    return c->result;
}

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

static struct record describe(const struct pin *pin, UNUSED struct buffer *scratch) {
    return (struct record){RECORD_DOCUMENT, .text = CONTAINER_OF(pin, struct stored_document, pin)->box};
}

/* New documents come this way too, so that they are just what a restart would make of them. */
static struct stored_document *open_document(const struct broker *b, struct slice box, struct error *error) {
    struct stored_document *d = NEW(struct stored_document);
    d->holders = 1;
    d->arena = ARENA_SMALL(MIN(6 * box.len, 4 * (size_t)KIB) & ~(size_t)7);
    d->pin.describe = describe;
    d->box = arena_copy(&d->arena, box);

    char *plain = allocate(box.len);
    bool whole = box_open(b->catalog_key, NO_SLICE, box, plain);
    if (whole) {
        struct reader r = {slice_at(plain, box.len - BOX_OVERHEAD)};
        d->document.kind = arena_copy(&d->arena, read_bytes(&r, read_uint(&r, 1))).ptr;
        d->document.name = arena_copy(&d->arena, read_bytes(&r, read_uint(&r, 2)));
        whole = !r.overrun && (r.rest.len == 0 || (d->document.value = json_parse(&d->arena, r.rest, error)));
    }
    free(plain);
    if (whole) return d;
    release(d);
    return NULL;
}

struct stored_document *document_prepare(const struct broker *b, const struct change *change,
                                         struct error *error) {
    struct buffer plain = {0};
    buffer_add_char(&plain, (char)strlen(change->kind));
    buffer_add(&plain, slice_of(change->kind));
    put_uint(buffer_room(&plain, 2), change->name.len, 2);
    plain.len += 2;
    buffer_add(&plain, change->name);
    if (change->value) json_write(&plain, change->value);

    struct stored_document *d = NULL;
    if (change->name.len > DOCUMENT_NAME_MAX || plain.len > DOCUMENT_BYTES_MAX) {
        error_set(error, &ERROR_INVALID_PARAMETER, "The settings of one resource may take at most %d bytes.",
                  DOCUMENT_BYTES_MAX);
    } else {
        char *box = allocate(plain.len + BOX_OVERHEAD);
        box_seal(b->catalog_key, NO_SLICE, buffer_slice(&plain), box);
        d = open_document(b, slice_at(box, plain.len + BOX_OVERHEAD), error);
        free(box);
    }
    buffer_free(&plain);
    return d;
}

size_t document_record_bytes(const struct stored_document *prepared) {
    return 2 * (size_t)RECORD_BYTES_MAX + prepared->box.len;
}

void document_discard(struct stored_document *prepared) { release(prepared); }

static void unlink_document(struct broker *b, const struct document *document) {
    if (!document) return;
    struct stored_document *d = stored_of(document);
    d->superseded = true;
    indexes_follow(b, document, NULL);
    table_remove(&b->documents, &d->link);
    ordered_remove(&b->documents_by_name, document, by_name);
    unpin(b, &d->pin);
    release(d);
}

static bool is_queue(const struct document *document) {
    return strcmp(document->kind, QUEUE_KIND) == 0 || strcmp(document->kind, HIDDEN_QUEUE_KIND) == 0;
}

static void apply_document(struct broker *b, struct stored_document *d, uint64_t position) {
    const struct document *after = &d->document, *before = document_find(b, after->kind, after->name);
    if (is_queue(after)) {
        queue_document_replaced(b, before, after->value ? after : NULL);
        if (!after->value) unlink_document(b, document_find(b, MOVE_TASKS_KIND, after->name));
    }
    unlink_document(b, before);
    if (!after->value) {
        if (strcmp(after->kind, BLOB_KIND) == 0) blob_mark_deleted(b, after->name);
        release(d);
        return;
    }
    table_add(&b->documents, &d->link, keyed_hash(b->hash_key, after->name));
    ordered_add(&b->documents_by_name, &d->document, by_name);
    indexes_follow(b, NULL, after);
    pin_at(b, &d->pin, position, d->box.len);
}

bool replay_document(struct broker *b, const struct record *record, uint64_t position) {
    struct error ignored;
    struct stored_document *d = open_document(b, record->text, &ignored);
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
    struct record record = describe(&prepared->pin, NULL);
    apply_document(b, prepared, write_record(b, &record, NO_SLICE).position);
}

static bool drops_messages(const struct broker *b, const struct document *before,
                           const struct document *after) {
    if (before && strcmp(before->kind, BLOB_KIND) == 0) return !after->value;
    const struct live_queue *q = before && is_queue(before) ? live_queue_of(b, before) : NULL;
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
        put_uint(buffer_room(&boxes, 4), prepared[i]->box.len, 4);
        boxes.len += 4;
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
    for (size_t i = 0; !begun && i < count; i++) release(prepared[i]);
    if (!fits) return refuse(error, &ERROR_INVALID_PARAMETER, "The change is too large to make at once.");
    return begun || refuse(error, &ERROR_UNAVAILABLE, DISK_FULL_MESSAGE);
}

bool catalog_commit(struct broker *b, const struct change *changes, size_t count, struct error *error) {
    struct stored_document **prepared = allocate(count * sizeof(void *));
    size_t ready = 0;
    while (ready < count && (prepared[ready] = document_prepare(b, &changes[ready], error))) ready++;
    for (size_t i = 0; ready < count && i < ready; i++) release(prepared[i]);
    bool committed = ready == count && commit_prepared(b, prepared, count, NULL, error);
    free(prepared);
    return committed;
}

bool commit_shared_changes(struct broker *b, struct slice changes, const struct record *mark,
                           struct error *error) {
    struct buffer list = {0};
    bool may_revoke = false;
    for (struct reader r = {changes}; r.rest.len;) {
        struct stored_document *d = open_document(b, read_bytes(&r, read_uint(&r, 4)), error);
        ASSERT(d); /* it came sealed from a holder of the same key */
        may_revoke |= !is_queue(&d->document);
        buffer_add(&list, slice_at(&d, sizeof(void *)));
    }
    bool committed =
        commit_prepared(b, (struct stored_document **)list.ptr, list.len / sizeof(void *), mark, error);
    buffer_free(&list);
    if (committed && may_revoke) broker_recheck_polls(b, NO_SLICE);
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
        copied = catalog_put(to, documents[i]->kind, documents[i]->name, documents[i]->value, error);
    catalog_unlock(to);
    arena_free(&holder);
    return copied;
}

void free_documents(struct broker *b) {
    indexes_free(b);
    for (const struct document *document; (document = ordered_first(&b->documents_by_name));) {
        if (is_queue(document)) queue_document_replaced(b, document, NULL);
        unlink_document(b, document);
    }
}
