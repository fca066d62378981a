#include "auth/wildcard.h"

static size_t after_character(struct slice text, size_t at) {
    at++;
    while (at < text.len && ((uint8_t)text.ptr[at] & 0xc0) == 0x80) at++;
    return at;
}

/* Only the latest star is ever retried: whatever an earlier one could take, that one can take too. */
bool wildcard_matches(struct slice pattern, struct slice text) {
    size_t p = 0, t = 0, after_star = 0, star_end = 0;
    while (t < text.len) {
        size_t literal = p + (p + 1 < pattern.len && pattern.ptr[p] == WILDCARD_ESCAPE);
        if (p < pattern.len && pattern.ptr[p] == '*') {
            after_star = ++p;
            star_end = t;
            if (p == pattern.len) return true;
        } else if (p < pattern.len && pattern.ptr[p] == '?') {
            p++;
            t = after_character(text, t);
        } else if (p < pattern.len && pattern.ptr[literal] == text.ptr[t]) {
            p = literal + 1;
            t++;
        } else if (after_star) {
            p = after_star;
            t = star_end = after_character(text, star_end);
        } else {
            return false;
        }
    }
    while (p < pattern.len && pattern.ptr[p] == '*') p++;
    return p == pattern.len;
}
