#include "api/characters.h"

#include <ctype.h>
#include <wctype.h>

#include "base/encoding.h"
#include "base/unicode.h"
#include "base/vector.h"

enum { BLOCK = 4 * sizeof(bytes16) };

/* A control character, or the start of U+FFC0 to U+FFFF. Reads one byte past the block. */
static bool may_be_forbidden(const char *block) {
    bytes16 extreme = {0}, suspect = {0};
    /* The sum wraps, so one comparison finds what is below 0x20 or above 0xee. */
    for (size_t at = 0; at < BLOCK; at += sizeof(bytes16))
        extreme |= (bytes16)(load16(block + at) + 0x11 < 0x31);
    if (!bit_per_byte(extreme)) return false;
    for (size_t at = 0; at < BLOCK; at += sizeof(bytes16)) {
        bytes16 v = load16(block + at), next = load16(block + at + 1);
        suspect |= (bytes16)(((v < 0x20) & (v != '\t') & (v != '\n') & (v != '\r')) |
                             ((v == 0xef) & (next == 0xbf)));
    }
    return bit_per_byte(suspect);
}

int32_t first_forbidden_in_message(struct slice text) {
    const uint8_t *bytes = (const uint8_t *)text.ptr;
    for (size_t start = 0; start < text.len; start += BLOCK) {
        char padded[BLOCK + 1];
        const char *block = text.ptr + start;
        if (text.len - start <= BLOCK)
            block = memcpy(memset(padded, ' ', sizeof padded), block, text.len - start);
        if (!may_be_forbidden(block)) continue;
        for (size_t i = start; i < MIN(start + BLOCK, text.len); i++) {
            if (bytes[i] < 0x20 && bytes[i] != '\t' && bytes[i] != '\n' && bytes[i] != '\r') return bytes[i];
            if (bytes[i] == 0xef && i + 2 < text.len && bytes[i + 1] == 0xbf && bytes[i + 2] >= 0xbe)
                return 0xfffe + (bytes[i + 2] & 1);
        }
    }
    return ALL_ALLOWED;
}

static bool is_allowed(uint32_t c, const char *punctuation) {
    if (c < 0x80) return isalnum((int)c) || (c && strchr(punctuation, isspace((int)c) ? ' ' : (int)c));
    locale_t unicode = unicode_locale();
    return iswalnum_l(c, unicode) || (iswspace_l(c, unicode) && strchr(punctuation, ' '));
}

int32_t first_forbidden_in_name(struct slice text, const char *punctuation) {
    while (text.len && isalnum((uint8_t)text.ptr[0])) text = slice_skip(text, 1);
    for (uint32_t c; text.len;)
        if (!utf8_next(&text, &c) || !is_allowed(c, punctuation)) return (int32_t)c;
    return ALL_ALLOWED;
}
