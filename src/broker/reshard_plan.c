#include "broker/reshard_plan.h"

#include "base/bytes.h"

const struct placement *placement_of_store(const struct reshard *r, uint64_t store_id) {
    return TABLE_ITEM(table_find(&r->by_store, scramble(store_id)), struct placement, by_store);
}

const struct placement *placement_of_queue(const struct reshard *r, uint64_t queue_id) {
    return TABLE_ITEM(table_find(&r->by_queue, scramble(queue_id)), struct placement, by_queue);
}

static struct placement *place_at_home(struct reshard *r, uint64_t store_id) {
    struct placement *p = ARENA_NEW(&r->arena, struct placement);
    table_add(&r->by_store, &p->by_store, scramble(store_id));
    return p;
}

static void place_queue(struct reshard *r, struct slice name, const struct value *queue, bool hidden,
                        bool fifo) {
    struct placement *p = place_at_home(r, (uint64_t)value_int(queue, "Store", 0));
    table_add(&r->by_queue, &p->by_queue, scramble((uint64_t)value_int(queue, "Id", 0)));
    if (!hidden) {
        p->old_shard = shard_of_queue(name, r->given.old_count);
        p->new_shard = shard_of_queue(name, r->given.new_count);
    }
    r->heirs[p->old_shard] |= UINT64_C(1) << p->new_shard;
    r->fifo_heirs[p->old_shard] |= (uint64_t)fifo << p->new_shard;
}

struct reshard *reshard_new(const struct reshard_options *options) {
    struct reshard *r = NEW(struct reshard);
    struct broker *home = options->old_shards[HOME_SHARD];
    r->given = *options;
    /* For blobs, and for FIFO topics' deduplication. */
    r->heirs[HOME_SHARD] = r->fifo_heirs[HOME_SHARD] = 1 << HOME_SHARD;
    LIST_EACH(link, &home->blob_stores) place_at_home(r, CONTAINER_OF(link, struct store, of_broker)->id);
    struct ordered_cursor cursor = {0};
    for (const struct document *d; (d = ordered_next(&home->documents_by_name, &cursor));) {
        bool hidden = strcmp(d->kind, HIDDEN_QUEUE_KIND) == 0;
        if (hidden || strcmp(d->kind, QUEUE_KIND) == 0)
            place_queue(r, d->name, d->value, hidden, queue_settings(d)->fifo);
    }
    return r;
}

void reshard_free(struct reshard *r) {
    table_free(&r->by_store);
    table_free(&r->by_queue);
    arena_free(&r->arena);
    free(r);
}

static bool is_unplaced(const struct reshard *r, const struct store *store) {
    return (store->owner || store->orphaned) && !store->internal && queue_size(&store->messages) &&
           !placement_of_store(r, store->id);
}

static struct slice adopt(struct reshard *r, uint32_t old_shard, const struct store *store) {
    struct broker *home = r->given.old_shards[HOME_SHARD];
    const struct document *own = store->owner ? store->owner->document : NULL;
    struct adoption *adoption = ARENA_NEW(&r->arena, struct adoption);
    *adoption = (struct adoption){own && !document_find(home, QUEUE_KIND, own->name)
                                      ? (struct change){QUEUE_KIND, own->name, own->value}
                                      : queue_for_orphans(home, &r->arena, store),
                                  r->adoptions};
    r->adoptions = adoption;
    place_queue(r, adoption->queue.name, adoption->queue.value, false, store->messages.fifo);
    r->heirs[old_shard] |= UINT64_C(1) << placement_of_store(r, store->id)->new_shard;
    return adoption->queue.name;
}

struct slice reshard_adopt_orphans(struct reshard *r) {
    for (uint32_t shard = 0; shard < r->given.old_count; shard++) {
        const struct broker *old = r->given.old_shards[shard];
        const struct list *lists[] = {&old->all_stores, &old->dropped_stores};
        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            LIST_EACH(link, lists[i]) {
                const struct store *store = CONTAINER_OF(link, struct store, of_broker);
                if (is_unplaced(r, store)) return adopt(r, shard, store);
            }
        }
    }
    return NO_SLICE;
}
