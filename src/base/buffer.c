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

struct slice int_write(char out[INT_TEXT_MAX], int64_t number) {
    char *at = out + INT_TEXT_MAX;
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do *--at = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (number < 0) *--at = '-';
    return slice_at(at, (size_t)(out + INT_TEXT_MAX - at));
}

void buffer_add_int(struct buffer *b, int64_t number) {
    char digits[INT_TEXT_MAX];
    buffer_add(b, int_write(digits, number));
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
