#include "base/escape.h"

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK = 64, STRIDE = 4 * KIB };

typedef uint8_t bytes16 __attribute__((vector_size(16)));

/* One bit for each byte, of bytes that are 0 or 0xff. */
static inline uint64_t bit_per_byte(bytes16 flags) {
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)flags);
#else
    const uint64_t top_bits = 0x8080808080808080, gather = 0x0002040810204081;
    return (load_uint(&flags, 8) & top_bits) * gather >> 56 |
           (load_uint((char *)&flags + 8, 8) & top_bits) * gather >> 56 << 8;
#endif
}

static inline uint64_t find_special(const char *block, const bytes16 printable[4]) {
    uint64_t found = 0;
    for (int at = 0; at < BLOCK; at += 16) {
        bytes16 v;
        memcpy(&v, block + at, sizeof v);
        found |= bit_per_byte((bytes16)((v < 0x20) | (v == printable[0]) | (v == printable[1]) |
                                        (v == printable[2]) | (v == printable[3])))
                 << at;
    }
    return found;
}

static inline char *write_character(char *out, uint8_t c, const struct escapes *escapes) {
    if (c >= COUNT_OF(escapes->replacements) || !escapes->replacements[c].len) {
        *out = (char)c;
        return out + 1;
    }
    memcpy(out, &escapes->replacements[c], sizeof(struct escape));
    return out + escapes->replacements[c].len;
}

/* Copies a whole block's length after each special character and lets the next write overlap it, because
 * fixed-size copies are the fast ones. So it reads and writes up to a block past its share. */
static inline char *write_block(char *out, const char *block, uint64_t special,
                                const struct escapes *escapes) {
    size_t copied = 0;
    for (; special; special &= special - 1) {
        size_t at = (size_t)__builtin_ctzll(special);
        memcpy(out, block + copied, BLOCK);
        out = write_character(out + (at - copied), (uint8_t)block[at], escapes);
        copied = at + 1;
    }
    memcpy(out, block + copied, BLOCK);
    return out + (BLOCK - copied);
}

void escape_write(struct buffer *out, struct slice text, const struct escapes *escapes) {
    bytes16 printable[4];
    for (int i = 0; i < 4; i++) printable[i] = (bytes16){0} + (uint8_t)escapes->printable[i];

    while (text.len) {
        /* Room for the worst case is taken a stride at a time, so that a large text does not claim sevenfold.
         */
        char *to = buffer_room(out, MIN(text.len, STRIDE) * sizeof(struct escape) + (size_t)2 * BLOCK);
        for (size_t done = 0; done < STRIDE && text.len; done += BLOCK) {
            char padded[2 * BLOCK];
            const char *block = text.ptr;
            size_t len = MIN(text.len, BLOCK);
            if (text.len < sizeof padded) block = memcpy(memset(padded, 'a', sizeof padded), text.ptr, len);
            to = write_block(to, block, find_special(block, printable), escapes) - (BLOCK - len);
            text = slice_skip(text, len);
        }
        out->len = (size_t)(to - out->ptr);
    }
}
