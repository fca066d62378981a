/* Memory that is freed all at once, such as everything one request needs. All zeroes is an empty arena. */
#pragma once

#include "base/buffer.h"

struct arena {
    char *next;
    size_t left, block_size;
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
};

/* An empty arena that starts with a smaller block, for when there are thousands of them. */
#define ARENA_SMALL(first_bytes) ((struct arena){.block_size = (first_bytes) / 4})

/* Runs the cleanups, latest first, and frees everything. Leaves the arena empty and usable. */
void arena_free(struct arena *a);
__attribute__((returns_nonnull)) void *arena_grow(struct arena *a, size_t size);

/* Uninitialised and aligned to 8 bytes. */
__attribute__((returns_nonnull)) static inline void *arena_alloc(struct arena *a, size_t size) {
    size = size ? (size + 7) & ~(size_t)7 : 8;
    if (size > a->left) return arena_grow(a, size);
    a->left -= size;
    a->next += size;
    return a->next - size;
}

#define ARENA_ARRAY(a, type, count) \
    ((type *)memset(arena_alloc(a, sizeof(type) * (count)), 0, sizeof(type) * (count)))
#define ARENA_NEW(a, type) ARENA_ARRAY(a, type, 1)

/* Ties something to the arena's life: arena_free calls release(thing). */
void arena_defer(struct arena *a, void (*release)(void *), void *thing);

/* The results of these three are followed by a NUL, so .ptr is also a C string. An absent slice stays absent.
 */
struct slice arena_copy(struct arena *a, struct slice bytes);
PRINTF_LIKE(2) struct slice arena_printf(struct arena *a, const char *format, ...);
struct slice arena_take_buffer(struct arena *a, struct buffer *b); /* leaves b empty */

struct slice arena_int(struct arena *a, int64_t number); /* in decimal, with no NUL */
const char *path_join(struct arena *a, const char *directory, const char *name);
