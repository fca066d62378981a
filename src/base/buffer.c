#include "base/buffer.h"

#include <stdio.h>

void buffer_free(struct buffer *b) {
    free(b->ptr);
    *b = (struct buffer){0};
}

void buffer_grow(struct buffer *b, size_t extra) {
    b->capacity = MAX(b->len + extra + 1, MAX(2 * b->capacity, 256));
    b->ptr = reallocate(b->ptr, b->capacity);
}

void buffer_add_int(struct buffer *b, int64_t number) {
    char digits[20];
    size_t at = sizeof digits;
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do digits[--at] = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (number < 0) buffer_add_char(b, '-');
    buffer_add(b, slice_at(digits + at, sizeof digits - at));
}

void buffer_vprintf(struct buffer *b, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *at = buffer_room(b, 128);
    int len = vsnprintf(at, b->capacity - b->len, format, arguments);
    ASSERT(len >= 0);
    if ((size_t)len >= b->capacity - b->len) vsnprintf(buffer_room(b, len), (size_t)len + 1, format, again);
    va_end(again);
    b->len += (size_t)len;
}

void buffer_printf(struct buffer *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(b, format, arguments);
    va_end(arguments);
}
