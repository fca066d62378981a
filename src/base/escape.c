#include "base/escape.h"

#include "base/vector.h"

enum { BLOCK = 64, STRIDE = 4 * KIB };

static inline uint64_t find_special(bytes16 v, const bytes16 printable[4]) {
    return BIT_PER_BYTE((v < 0x20) | (v == printable[0]) | (v == printable[1]) | (v == printable[2]) |
                        (v == printable[3]));
}

/* Most texts are names and ids with nothing to replace. The reads overlap rather than pass the end. */
static inline bool is_short_and_plain(struct slice text, const bytes16 printable[4]) {
    const char *end = text.ptr + text.len;
    if (text.len > BLOCK) return false;
    if (text.len >= 16) {
        uint64_t found = find_special(load16(end - 16), printable);
        for (const char *at = text.ptr; at < end - 16; at += 16) found |= find_special(load16(at), printable);
        return !found;
    }
    if (text.len >= 8)
        return !find_special((bytes16)(words2){load_uint(text.ptr, 8), load_uint(end - 8, 8)}, printable);
    uint64_t word = 0x6161616161616161;
    for (const char *at = text.ptr; at < end; at++) word = word << 8 | (uint8_t)*at;
    return !find_special((bytes16)(words2){word, word}, printable);
}

/* Fixed-size copies are the fast ones, so each goes too far and the next write overlaps it. It reads and
 * writes up to a block past its share. */
static inline char *copy_run(char *out, const char *from, size_t len) {
    memcpy(out, from, BLOCK / 2);
    if (len > BLOCK / 2) memcpy(out + BLOCK / 2, from + BLOCK / 2, BLOCK / 2);
    return out + len;
}

static inline char *write_block(char *out, const char *block, const bytes16 printable[4],
                                const struct escapes *escapes) {
    uint64_t special =
        find_special(load16(block), printable) | find_special(load16(block + 16), printable) << 16 |
        find_special(load16(block + 32), printable) << 32 | find_special(load16(block + 48), printable) << 48;
    const char *from = block;
    for (; special; special &= special - 1) {
        const char *at = block + __builtin_ctzll(special);
        const struct escape *replacement = &escapes->replacements[(uint8_t)*at];
        if (!replacement->len) continue;
        out = copy_run(out, from, (size_t)(at - from));
        memcpy(out, replacement, sizeof *replacement);
        out += replacement->len;
        from = at + 1;
    }
    return copy_run(out, from, (size_t)(block + BLOCK - from));
}

static void write_blocks(struct buffer *out, struct slice text, const bytes16 printable[4],
                         const struct escapes *escapes) {
    while (text.len) {
        /* Room for the worst case is taken a stride at a time, so that a large text does not claim sevenfold.
         */
        char *to = buffer_room(out, MIN(text.len, STRIDE) * sizeof(struct escape) + (size_t)2 * BLOCK);
        char padded[2 * BLOCK];
        for (size_t done = 0; done < STRIDE && text.len; done += BLOCK) {
            const char *block = text.ptr;
            size_t len = MIN(text.len, BLOCK);
            if (text.len < sizeof padded) block = memcpy(memset(padded, 'a', sizeof padded), text.ptr, len);
            to = write_block(to, block, printable, escapes) - (BLOCK - len);
            text = slice_at(text.ptr + len, text.len - len);
        }
        out->len = (size_t)(to - out->ptr);
    }
}

void escape_write(struct buffer *out, struct slice text, const struct escapes *escapes) {
    const bytes16 printable[4] = {EVERY(escapes->printable[0]), EVERY(escapes->printable[1]),
                                  EVERY(escapes->printable[2]), EVERY(escapes->printable[3])};
    if (is_short_and_plain(text, printable))
        buffer_add(out, text);
    else
        write_blocks(out, text, printable, escapes);
}
