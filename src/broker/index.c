#include "broker/index.h"

#include "broker/document.h"

enum { BUILT_AT_ONCE = 256 };

struct built_index {
    const struct index *index;
    struct ordered entries;
    bool complete;
    struct built_index *next;
};

struct entry {
    struct slice key, name;
    const struct document *document;
};

static int by_key_and_name(const void *key, const void *item) {
    const struct entry *a = key, *b = item;
    int order = slice_compare(a->key, b->key);
    return order ? order : slice_compare(a->name, b->name);
}

static int past_key(const void *key, const void *item) {
    return slice_compare(*(const struct slice *)key, ((const struct entry *)item)->key) < 0 ? -1 : 1;
}

/* Harmless to repeat, since commits go on while an index is built, and several callers may build it. */
static void set_listed(struct built_index *built, const struct document *document, bool listed) {
    struct arena a = ARENA_SMALL(512);
    struct value *keys = value_new(&a, VALUE_LIST);
    built->index->add_keys(&a, document, keys);
    VALUE_EACH(key, keys) {
        struct entry wanted = {key->text, document->name, document},
                     *entry = ordered_find(&built->entries, &wanted, by_key_and_name);
        if (entry && !listed) {
            ordered_remove(&built->entries, entry, by_key_and_name);
            free(entry);
        } else if (!entry && listed) {
            entry = allocate(sizeof *entry + wanted.key.len);
            wanted.key.ptr = memcpy(entry + 1, wanted.key.ptr, wanted.key.len);
            *entry = wanted;
            ordered_add(&built->entries, entry, by_key_and_name);
        }
    }
    arena_free(&a);
}

void indexes_follow(struct broker *b, const struct document *before, const struct document *after) {
    for (struct built_index *built = b->indexes; built; built = built->next) {
        if (before && strcmp(before->kind, built->index->kind) == 0) set_listed(built, before, false);
        if (after && strcmp(after->kind, built->index->kind) == 0) set_listed(built, after, true);
    }
}

static void build(struct broker *b, struct built_index *built) {
    const char *kind = built->index->kind;
    struct arena holder = {0};
    struct slice after = NO_SLICE;
    for (struct document_page page = {.more = true}; page.more;) {
        page = catalog_list(b, &holder, kind, NO_SLICE, after, BUILT_AT_ONCE);
        pthread_mutex_lock(&b->lock);
        for (size_t i = 0; i < page.count; after = page.documents[i++]->name)
            if (document_is_current(page.documents[i])) set_listed(built, page.documents[i], true);
        built->complete |= !page.more;
        pthread_mutex_unlock(&b->lock);
    }
    arena_free(&holder);
}

/* Returns with the broker's lock held. */
static const struct ordered *lock_entries(struct broker *b, const struct index *index) {
    pthread_mutex_lock(&b->lock);
    struct built_index *built = b->indexes;
    while (built && built->index != index) built = built->next;
    if (!built) {
        built = NEW(struct built_index);
        *built = (struct built_index){index, .next = b->indexes};
        b->indexes = built;
    }
    if (!built->complete) {
        pthread_mutex_unlock(&b->lock);
        build(b, built);
        pthread_mutex_lock(&b->lock);
    }
    return &built->entries;
}

struct document_page index_list(struct broker *b, struct arena *holder, const struct index *index,
                                struct slice key, struct slice after, size_t limit) {
    struct buffer found = {0};
    struct document_page page = {0};
    const struct ordered *entries = lock_entries(b, index);
    struct ordered_cursor cursor = ordered_seek(entries, &(struct entry){key, after}, by_key_and_name);
    for (const struct entry *e; (e = ordered_next(entries, &cursor)) && slice_equal(e->key, key);) {
        if (after.ptr && slice_equal(e->name, after)) continue;
        page.more = page.count == limit;
        if (page.more) break;
        document_hold(holder, e->document);
        buffer_add(&found, slice_at((const void *)&e->document, sizeof(void *)));
        page.count++;
    }
    pthread_mutex_unlock(&b->lock);
    page.documents = (const struct document **)arena_take_buffer(holder, &found).ptr;
    return page;
}

size_t index_count(struct broker *b, const struct index *index, struct slice key) {
    const struct ordered *entries = lock_entries(b, index);
    size_t count = ordered_rank(entries, ordered_seek(entries, &key, past_key)) -
                   ordered_rank(entries, ordered_seek(entries, &(struct entry){key}, by_key_and_name));
    pthread_mutex_unlock(&b->lock);
    return count;
}

void indexes_free(struct broker *b) {
    for (struct built_index *built; (built = b->indexes); free(built)) {
        b->indexes = built->next;
        for (struct entry *entry; (entry = ordered_take_first(&built->entries));) free(entry);
        ordered_free(&built->entries);
    }
}
