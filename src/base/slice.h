/* Borrowed bytes with their length. Not NUL-terminated. A NULL ptr means "absent", which differs from "". */
#pragma once

#include "base/core.h"

struct slice {
    const char *ptr;
    size_t len;
};

#define S(literal) ((struct slice){"" literal, sizeof(literal) - 1})
#define NO_SLICE ((struct slice){NULL, 0})
/* The arguments for a "%.*s" conversion. */
#define SLICE_ARG(s) (int)(s).len, (s).ptr ? (s).ptr : ""

static inline struct slice slice_at(const void *ptr, size_t len) {
    return (struct slice){(const char *)ptr, len};
}
static inline struct slice slice_of(const char *text) { return slice_at(text, text ? strlen(text) : 0); }

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.len == b.len && (a.len == 0 || (a.ptr[0] == b.ptr[0] && memcmp(a.ptr, b.ptr, a.len) == 0));
}
/* In a search through names the first letter settles most comparisons, with no call. */
static inline bool slice_is(struct slice s, const char *text) {
    return (!s.len || (text && s.ptr[0] == text[0])) && slice_equal(s, slice_of(text));
}
static inline bool slice_starts_with(struct slice s, struct slice prefix) {
    return s.len >= prefix.len && slice_equal(slice_at(s.ptr, prefix.len), prefix);
}
static inline bool slice_ends_with(struct slice s, struct slice suffix) {
    return suffix.len == 0 ||
           (s.len >= suffix.len && slice_equal(slice_at(s.ptr + s.len - suffix.len, suffix.len), suffix));
}

/* The first n bytes, or all if there are fewer. */
static inline struct slice slice_head(struct slice s, size_t n) { return slice_at(s.ptr, MIN(n, s.len)); }
/* What follows the first n bytes; empty if there are fewer. */
static inline struct slice slice_skip(struct slice s, size_t n) {
    n = MIN(n, s.len);
    return n ? slice_at(s.ptr + n, s.len - n) : s;
}

/* Moves the first n bytes of *rest to *head. */
MUST_USE static inline bool slice_split(struct slice *rest, size_t n, struct slice *head) {
    if (n > rest->len) return false;
    *head = slice_head(*rest, n);
    *rest = slice_skip(*rest, n);
    return true;
}

/* Removes the prefix if *s starts with it. */
static inline bool slice_take_prefix(struct slice *s, struct slice prefix) {
    if (!slice_starts_with(*s, prefix)) return false;
    *s = slice_skip(*s, prefix.len);
    return true;
}

/* Moves the next field of *rest to *field and drops its separator; false once there is none left.
 * "a,,b," has four fields. After the last one rest->ptr is NULL. */
bool slice_next(struct slice *rest, char separator, struct slice *field);
/* What comes before the first separator; all of s if it has none. */
struct slice slice_before(struct slice s, char separator);
/* What follows the last separator; all of s if it has none. */
struct slice slice_after_last(struct slice s, char separator);
struct slice slice_trim(struct slice s); /* of ASCII white space */
bool slice_contains(struct slice s, struct slice part);
bool slice_equal_nocase(struct slice a, struct slice b); /* ASCII letters only */
int slice_compare(struct slice a, struct slice b);       /* bytewise */
/* Plain decimal with an optional minus sign, nothing else, within range. */
MUST_USE bool slice_to_int(struct slice s, int64_t *out);
/* A finite decimal number, perhaps with a fraction and an exponent, and nothing else. */
MUST_USE bool slice_to_real(struct slice s, double *out);
