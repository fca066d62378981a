#include "base/encoding.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <sodium/utils.h>

#include "base/crypto.h"
#include "base/simdjson_bridge.h"
#include "base/vector.h"

/* A digit's value plus one, and 0 for anything else. */
static const uint8_t HEX_DIGITS[256] = {
    ['0'] = 1,  2,  3,  4,  5,  6,  7, 8, 9, 10, //
    ['A'] = 11, 12, 13, 14, 15, 16,              //
    ['a'] = 11, 12, 13, 14, 15, 16,
};

/* -1 if the two characters are not hex. */
static inline int hex_pair(const char *at) {
    int high = HEX_DIGITS[(uint8_t)at[0]], low = HEX_DIGITS[(uint8_t)at[1]];
    return high && low ? (high - 1) << 4 | (low - 1) : -1;
}

static inline bytes16 hex_digits(bytes16 nibbles) {
    return nibbles + '0' + ((bytes16)(nibbles > 9) & ('a' - '0' - 10));
}

void hex_write(char *out, struct slice bytes) {
    size_t i = 0;
    for (; i + 16 <= bytes.len; i += 16) {
        bytes16 v = load16(bytes.ptr + i), high = hex_digits(v >> 4), low = hex_digits(v & 15);
        bytes16 pairs[] = {
            __builtin_shufflevector(high, low, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
            __builtin_shufflevector(high, low, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)};
        out = mempcpy(out, pairs, sizeof pairs);
    }
    for (; i < bytes.len; i++) {
        *out++ = "0123456789abcdef"[(uint8_t)bytes.ptr[i] >> 4];
        *out++ = "0123456789abcdef"[bytes.ptr[i] & 15];
    }
}

struct slice hex_encode(struct arena *a, struct slice bytes) {
    char *text = arena_alloc(a, 2 * bytes.len + 1);
    hex_write(text, bytes);
    text[2 * bytes.len] = '\0';
    return slice_at(text, 2 * bytes.len);
}

bool hex_decode(struct slice text, void *out, size_t len) {
    if (text.len != 2 * len) return false;
    for (size_t i = 0; i < len; i++) {
        int byte = hex_pair(text.ptr + 2 * i);
        if (byte < 0) return false;
        ((uint8_t *)out)[i] = (uint8_t)byte;
    }
    return true;
}

static size_t base64_size(struct slice bytes) { return (bytes.len + 2) / 3 * 4 + 1; }

static size_t base64_fill(char *out, struct slice bytes) {
    return (size_t)EVP_EncodeBlock((uint8_t *)out, (const uint8_t *)bytes.ptr, (int)bytes.len);
}

void base64_write(struct buffer *out, struct slice bytes) {
    size_t len = base64_fill(buffer_room(out, base64_size(bytes)), bytes);
    out->len += len;
}

struct slice base64_encode(struct arena *a, struct slice bytes) {
    char *text = arena_alloc(a, base64_size(bytes));
    return slice_at(text, base64_fill(text, bytes));
}

bool base64_decode(struct arena *a, struct slice text, struct slice *bytes) {
    size_t room = text.len / 4 * 3, len = 0;
    uint8_t *out = arena_alloc(a, room);
    if (text.len &&
        sodium_base642bin(out, room, text.ptr, text.len, NULL, &len, NULL, sodium_base64_VARIANT_ORIGINAL))
        return false;
    *bytes = slice_at(out, len);
    return true;
}

void percent_write(struct buffer *out, struct slice bytes, const char *keep) {
    char *to = buffer_room(out, 3 * bytes.len);
    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t c = (uint8_t)bytes.ptr[i];
        if (isalnum(c) || (c && (strchr("-_.~", c) || (keep && strchr(keep, c))))) {
            *to++ = (char)c;
        } else {
            *to++ = '%';
            *to++ = "0123456789ABCDEF"[c >> 4];
            *to++ = "0123456789ABCDEF"[c & 15];
        }
    }
    out->len = (size_t)(to - out->ptr);
}

bool percent_decode(struct arena *a, struct slice text, bool plus_is_space, struct slice *bytes) {
    enum { BLOCK = 64, RUN = sizeof(bytes16) };
    char *out = arena_alloc(a, text.len + RUN), *to = out, padded[BLOCK + RUN];
    const bytes16 plus_change = EVERY(plus_is_space ? '+' ^ ' ' : 0);
    for (size_t at = 0; at < text.len;) {
        /* A block with its pluses replaced, and room for the copies below to read past its end. */
        size_t len = MIN(text.len - at, BLOCK), done = 0;
        const char *block =
            len == BLOCK ? text.ptr + at : memcpy(memset(padded, 0, BLOCK), text.ptr + at, len);
        uint64_t percents = 0;
        for (size_t i = 0; i < BLOCK; i += RUN) {
            bytes16 v = load16(block + i), spaced = v ^ ((bytes16)(v == '+') & plus_change);
            percents |= BIT_PER_BYTE(v == '%') << i;
            memcpy(padded + i, &spaced, RUN);
        }
        for (;; percents &= percents - 1) {
            size_t end = percents ? (size_t)__builtin_ctzll(percents) : MAX(len, done);
            memcpy(to, padded + MIN(done, BLOCK), RUN);
            if (end - done > RUN) memcpy(to, padded + done, end - done);
            to += end - done;
            done = end;
            if (!percents) break;
            int byte = at + end + 2 < text.len ? hex_pair(text.ptr + at + end + 1) : -1;
            if (byte < 0) return false;
            *to++ = (char)byte;
            done += 3;
        }
        at += done;
    }
    *bytes = slice_at(out, (size_t)(to - out));
    return true;
}

void uuid_write(char out[UUID_TEXT_LEN], const uint8_t bytes[16]) {
    uint8_t marked[16];
    char hex[2 * sizeof marked];
    memcpy(marked, bytes, sizeof marked);
    marked[6] = (marked[6] & 0x0f) | 0x40;
    marked[8] = (marked[8] & 0x3f) | 0x80;
    hex_write(hex, slice_at(marked, sizeof marked));
    out = mempcpy(out, hex, 8);
    for (size_t at = 8; at <= 20; at += 4) {
        *out++ = '-';
        out = mempcpy(out, hex + at, at < 20 ? 4 : 12);
    }
}

struct slice uuid_random(struct arena *a) {
    uint8_t bytes[16];
    char text[UUID_TEXT_LEN];
    random_bytes(bytes, sizeof bytes);
    uuid_write(text, bytes);
    return arena_copy(a, slice_at(text, sizeof text));
}

struct slice hex_random(struct arena *a, size_t bytes) {
    char *random = arena_alloc(a, bytes);
    random_bytes(random, bytes);
    return hex_encode(a, slice_at(random, bytes));
}

bool utf8_next(struct slice *rest, uint32_t *code_point) {
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    struct slice text = *rest;
    uint32_t c = *code_point = (uint8_t)text.ptr[0];
    *rest = slice_skip(text, 1);
    if (c < 0x80) return true;

    size_t len = c >= 0xf0 ? 4 : c >= 0xe0 ? 3 : 2;
    if (c < 0xc0 || c > 0xf4 || len > text.len) return false;
    c &= 0xffU >> (len + 1);
    for (size_t i = 1; i < len; i++) {
        if ((text.ptr[i] & 0xc0) != 0x80) return false;
        c = c << 6 | (text.ptr[i] & 0x3f);
    }
    if (c < SMALLEST[len] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff)) return false;
    *code_point = c;
    *rest = slice_skip(text, len);
    return true;
}

char *utf8_put(char *out, uint32_t code_point) {
    static const uint8_t LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *out++ = (char)(LEADS[following] | code_point >> 6 * following);
    while (following--) *out++ = (char)(0x80 | (code_point >> 6 * following & 0x3f));
    return out;
}

bool utf8_valid(struct slice text) { return text.len == 0 || is_utf8(text.ptr, text.len); }

size_t utf8_length(struct slice text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++) count += (text.ptr[i] & 0xc0) != 0x80;
    return count;
}
