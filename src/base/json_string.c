#include "base/json_string.h"

#include "base/bytes.h"
#include "base/encoding.h"
#include "base/escape.h"
#include "base/json_quotes.h"
#include "base/vector.h"

/* Names, ids and handles are shorter than this, and have no quotes. */
enum { BODY_BYTES_MIN = 65 };

#define CONTROL(hex) [0x##hex] = ESCAPE("\\u00" #hex)

static const struct escapes JSON_ESCAPES = {
    "\"\\",
    {CONTROL(00),
     CONTROL(01),
     CONTROL(02),
     CONTROL(03),
     CONTROL(04),
     CONTROL(05),
     CONTROL(06),
     CONTROL(07),
     CONTROL(08),
     CONTROL(0b),
     CONTROL(0c),
     CONTROL(0e),
     CONTROL(0f),
     CONTROL(10),
     CONTROL(11),
     CONTROL(12),
     CONTROL(13),
     CONTROL(14),
     CONTROL(15),
     CONTROL(16),
     CONTROL(17),
     CONTROL(18),
     CONTROL(19),
     CONTROL(1a),
     CONTROL(1b),
     CONTROL(1c),
     CONTROL(1d),
     CONTROL(1e),
     CONTROL(1f),
     ['\t'] = ESCAPE("\\t"),
     ['\n'] = ESCAPE("\\n"),
     ['\r'] = ESCAPE("\\r"),
     ['"'] = ESCAPE("\\\""),
     ['\\'] = ESCAPE("\\\\")},
};

void json_escape(struct buffer *out, struct slice text) {
    if (text.len >= BODY_BYTES_MIN) {
        const char *end = quotes_escape(buffer_room(out, 2 * text.len), &text);
        out->len = (size_t)(end - out->ptr);
    }
    escape_write(out, text, &JSON_ESCAPES);
}

static bool take_utf16_unit(struct slice *rest, uint32_t *unit) {
    struct slice digits;
    uint8_t bytes[2];
    if (!slice_take_prefix(rest, S("\\u")) || !slice_split(rest, 4, &digits) ||
        !hex_decode(digits, bytes, sizeof bytes))
        return false;
    *unit = (uint32_t)bytes[0] << 8 | bytes[1];
    return true;
}

/* NULL if the escape at the front of *rest is malformed. */
static char *take_escape(char *out, struct slice *rest) {
    enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 10, SURROGATE_MASK = 0x3ff };
    static const char MEANINGS[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (rest->len >= 2 && (*out = MEANINGS[(uint8_t)rest->ptr[1]])) {
        *rest = slice_skip(*rest, 2);
        return out + 1;
    }
    uint32_t c, low;
    if (!take_utf16_unit(rest, &c) || (c & ~SURROGATE_MASK) == LOW_SURROGATE) return NULL;
    if ((c & ~SURROGATE_MASK) != HIGH_SURROGATE) return utf8_put(out, c);
    if (!take_utf16_unit(rest, &low) || (low & ~SURROGATE_MASK) != LOW_SURROGATE) return NULL;
    return utf8_put(out, 0x10000 + ((c & SURROGATE_MASK) << SURROGATE_BITS | (low & SURROGATE_MASK)));
}

static char *take_until_backslash(char *out, struct slice *rest) {
    size_t len = 0;
    uint64_t found = 0;
    while (!found && len + sizeof(bytes16) <= rest->len) {
        found = BIT_PER_BYTE(load16(rest->ptr + len) == '\\');
        memcpy(out + len, rest->ptr + len, sizeof(bytes16));
        len += found ? (size_t)__builtin_ctzll(found) : sizeof(bytes16);
    }
    for (; len < rest->len && rest->ptr[len] != '\\'; len++) out[len] = rest->ptr[len];
    *rest = slice_skip(*rest, len);
    return out + len;
}

struct slice json_unescape(struct arena *a, struct slice escaped) {
    char *text = arena_alloc(a, escaped.len + 1), *end = text;
    while (end && escaped.len) {
        if (slice_starts_with(escaped, S("\\\""))) end = quotes_unescape(end, &escaped);
        end = escaped.ptr[0] == '\\' ? take_escape(end, &escaped) : take_until_backslash(end, &escaped);
    }
    if (!end) return NO_SLICE;
    *end = '\0';
    return slice_at(text, (size_t)(end - text));
}

struct slice json_mend_surrogates(struct arena *a, struct slice text) {
    if (!slice_contains(text, S("\\ud")) && !slice_contains(text, S("\\uD"))) return text;
    struct slice mended = arena_copy(a, text), rest = mended;
    for (char *at, character[4]; (at = memchr(rest.ptr, '\\', rest.len));) {
        struct slice escape = rest = slice_skip(rest, (size_t)(at - rest.ptr));
        uint32_t unit;
        if (take_escape(character, &rest)) continue;
        if (!take_utf16_unit(&escape, &unit)) break;
        put_bytes(at, S("\\ufffd"));
        rest = escape;
    }
    return mended;
}
