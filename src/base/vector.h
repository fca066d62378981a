/* Sixteen bytes at a time, in the vectors that every 64-bit processor has. */
#pragma once

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t bytes16 __attribute__((vector_size(16)));
typedef uint64_t words2 __attribute__((vector_size(16)));

#define EVERY(byte) ((bytes16){0} + (uint8_t)(byte))

static inline bytes16 load16(const void *at) {
    bytes16 v;
    memcpy(&v, at, sizeof v);
    return v;
}

/* One bit for each byte of a comparison's result. */
#define BIT_PER_BYTE(comparison) bit_per_byte((bytes16)(comparison))
static inline uint64_t bit_per_byte(bytes16 flags) {
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)flags);
#else
    const uint64_t top_bits = 0x8080808080808080, gather = 0x0002040810204081;
    return (load_uint(&flags, 8) & top_bits) * gather >> 56 |
           (load_uint((char *)&flags + 8, 8) & top_bits) * gather >> 56 << 8;
#endif
}
