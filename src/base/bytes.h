/* Little-endian integers in stored and signed bytes. */
#pragma once

#include <endian.h>

#include "base/buffer.h"

/* Writes the low `width` bytes of a number and returns the place after them. */
static inline char *put_uint(char *at, uint64_t number, size_t width) {
    number = htole64(number);
    return (char *)mempcpy(at, &number, width);
}

static inline void buffer_add_uint(struct buffer *out, uint64_t number, size_t width) {
    put_uint(buffer_room(out, width), number, width);
    out->len += width;
}

static inline char *put_bytes(char *at, struct slice bytes) {
    return bytes.len ? (char *)mempcpy(at, bytes.ptr, bytes.len) : at;
}

static inline uint64_t load_uint(const void *at, size_t width) {
    uint64_t number = 0;
    memcpy(&number, at, width);
    return le64toh(number);
}

/* Reading past the end yields zeroes and sets `overrun`, so a decoder checks once, when it is done. */
struct reader {
    struct slice rest;
    bool overrun;
};

static inline struct slice read_bytes(struct reader *r, size_t len) {
    struct slice bytes = NO_SLICE;
    if (!slice_split(&r->rest, len, &bytes)) r->overrun = true;
    return bytes;
}

static inline uint64_t read_uint(struct reader *r, size_t width) {
    struct slice bytes = read_bytes(r, width);
    return bytes.ptr ? load_uint(bytes.ptr, width) : 0;
}

/* A one-to-one mix for hashing numbers that no client chooses. */
static inline uint64_t scramble(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}
