#include "base/arena.h"

#include "base/bytes.h"

enum { FIRST_BLOCK_BYTES = 4 * KIB, BLOCK_BYTES_MAX = 64 * KIB };

struct arena_block {
    struct arena_block *next;
    char bytes[];
};

struct arena_cleanup {
    struct arena_cleanup *next;
    void (*release)(void *);
    void *thing;
};

void arena_free(struct arena *a) {
    for (struct arena_cleanup *c = a->cleanups; c; c = c->next) c->release(c->thing);
    /* The arena may itself live in one of its blocks. */
    struct arena_block *block = a->blocks;
    *a = (struct arena){0};
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}

void *arena_grow(struct arena *a, size_t size) {
    size_t usual = a->block_size ? MIN(4 * a->block_size, BLOCK_BYTES_MAX) : FIRST_BLOCK_BYTES;
    struct arena_block *block = allocate(sizeof *block + MAX(size, usual));
    block->next = a->blocks;
    a->blocks = block;
    /* What is too large for the usual block gets one to itself, and the current block stays in use. */
    if (size < usual) {
        a->block_size = usual;
        a->next = block->bytes + size;
        a->left = usual - size;
    }
    return block->bytes;
}

void arena_defer(struct arena *a, void (*release)(void *), void *thing) {
    struct arena_cleanup *cleanup = arena_alloc(a, sizeof *cleanup);
    *cleanup = (struct arena_cleanup){a->cleanups, release, thing};
    a->cleanups = cleanup;
}

struct slice arena_copy(struct arena *a, struct slice bytes) {
    if (!bytes.ptr) return NO_SLICE;
    char *copy = arena_alloc(a, bytes.len + 1);
    *put_bytes(copy, bytes) = '\0';
    return slice_at(copy, bytes.len);
}

struct slice arena_printf(struct arena *a, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return arena_take_buffer(a, &text);
}

struct slice arena_take_buffer(struct arena *a, struct buffer *b) {
    struct slice copy = arena_copy(a, buffer_slice(b));
    buffer_free(b);
    return copy;
}

struct slice arena_int(struct arena *a, int64_t number) {
    return int_write(arena_alloc(a, INT_TEXT_MAX), number);
}

const char *path_join(struct arena *a, const char *directory, const char *name) {
    return arena_printf(a, "%s/%s", directory, name).ptr;
}
