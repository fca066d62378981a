#include "base/pool.h"

#include "base/pages.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(at, len) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, len) ((void)0)
#endif

/* An object's slab is found by rounding its address down. */
enum { SLAB_BYTES = 128 * KIB };

struct slab {
    struct link link;
    void *returned; /* a chain through the objects' first bytes */
    size_t taken, untouched_at;
};

static bool is_full(const struct pool *pool, const struct slab *slab) {
    return !slab->returned && slab->untouched_at + pool->object_size > SLAB_BYTES;
}

void *pool_take(struct pool *pool) {
    if (!pool->with_room.first) {
        struct slab *fresh = pages_map_aligned(SLAB_BYTES);
        *fresh = (struct slab){.untouched_at = sizeof *fresh};
        list_push(&pool->with_room, &fresh->link);
    }
    struct slab *slab = CONTAINER_OF(pool->with_room.first, struct slab, link);
    void *object = slab->returned;
    if (object) {
        ASAN_UNPOISON_MEMORY_REGION(object, pool->object_size);
        slab->returned = *(void **)object;
    } else {
        object = (char *)slab + slab->untouched_at;
        slab->untouched_at += pool->object_size;
    }
    slab->taken++;
    if (is_full(pool, slab)) list_remove(&pool->with_room, &slab->link);
    return object;
}

static void free_slab(struct pool *pool, struct slab *slab) {
    list_remove(&pool->with_room, &slab->link);
    ASAN_UNPOISON_MEMORY_REGION(slab, SLAB_BYTES);
    pages_unmap(slab, SLAB_BYTES);
}

void pool_give(struct pool *pool, void *object) {
    struct slab *slab = (struct slab *)((char *)object - (uintptr_t)object % SLAB_BYTES);
    if (is_full(pool, slab)) list_push(&pool->with_room, &slab->link);
    *(void **)object = slab->returned;
    slab->returned = object;
    ASAN_POISON_MEMORY_REGION(object, pool->object_size);
    /* The last slab stays, or a queue that keeps emptying would allocate one for each message. */
    if (--slab->taken > 0 || pool->with_room.first == pool->with_room.last) return;
    free_slab(pool, slab);
}

void pool_free(struct pool *pool) {
    LIST_EACH(link, &pool->with_room) {
        struct slab *slab = CONTAINER_OF(link, struct slab, link);
        ASSERT(slab->taken == 0);
        free_slab(pool, slab);
    }
}
