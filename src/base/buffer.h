/* A growing byte string. All zeroes is an empty one. */
#pragma once

#include <stdarg.h>

#include "base/slice.h"

struct buffer {
    char *ptr;
    size_t len, capacity;
};

void buffer_free(struct buffer *b); /* leaves it empty and usable */
void buffer_grow(struct buffer *b, size_t extra);

/* Room for `extra` more bytes. Write there, then add to b->len what was used. */
static inline char *buffer_room(struct buffer *b, size_t extra) {
    if (b->capacity - b->len <= extra) buffer_grow(b, extra);
    return b->ptr + b->len;
}

static inline void buffer_add(struct buffer *b, struct slice bytes) {
    if (bytes.len == 0) return;
    memcpy(buffer_room(b, bytes.len), bytes.ptr, bytes.len);
    b->len += bytes.len;
}

static inline void buffer_add_char(struct buffer *b, char c) {
    *buffer_room(b, 1) = c;
    b->len++;
}

enum { INT_TEXT_MAX = 20 };
/* In decimal, at the end of `out`, with no NUL. */
struct slice int_write(char out[INT_TEXT_MAX], int64_t number);

void buffer_add_int(struct buffer *b, int64_t number);
PRINTF_LIKE(2) void buffer_printf(struct buffer *b, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *b, const char *format,
                                                          va_list arguments);

/* Borrowed until b next changes. */
static inline struct slice buffer_slice(const struct buffer *b) {
    return slice_at(b->ptr ? b->ptr : "", b->len);
}
