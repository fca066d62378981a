#include "base/slice.h"

#include <ctype.h>
#include <math.h>

/* Not isspace: that is a call, and every header passes through here. */
static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

bool slice_next(struct slice *rest, char separator, struct slice *field) {
    if (!rest->ptr) return false;
    const char *end = memchr(rest->ptr, separator, rest->len);
    *field = end ? slice_head(*rest, (size_t)(end - rest->ptr)) : *rest;
    *rest = end ? slice_skip(*rest, field->len + 1) : NO_SLICE;
    return true;
}

struct slice slice_before(struct slice s, char separator) {
    struct slice head = s;
    slice_next(&s, separator, &head);
    return head;
}

struct slice slice_after_last(struct slice s, char separator) {
    const char *last = s.len ? memrchr(s.ptr, separator, s.len) : NULL;
    return last ? slice_skip(s, (size_t)(last - s.ptr) + 1) : s;
}

struct slice slice_trim(struct slice s) {
    while (s.len && is_space(s.ptr[0])) s = slice_skip(s, 1);
    while (s.len && is_space(s.ptr[s.len - 1])) s.len--;
    return s;
}

bool slice_contains(struct slice s, struct slice part) {
    return part.len == 0 || (s.len && memmem(s.ptr, s.len, part.ptr, part.len));
}

bool slice_equal_nocase(struct slice a, struct slice b) {
    if (a.len != b.len) return false;
    if (slice_equal(a, b)) return true;
    for (size_t i = 0; i < a.len; i++)
        if (tolower((unsigned char)a.ptr[i]) != tolower((unsigned char)b.ptr[i])) return false;
    return true;
}

int slice_compare(struct slice a, struct slice b) {
    int order = a.len && b.len ? memcmp(a.ptr, b.ptr, MIN(a.len, b.len)) : 0;
    return order ? order : COMPARE(a.len, b.len);
}

bool slice_to_int(struct slice s, int64_t *out) {
    int sign = slice_take_prefix(&s, S("-")) ? -1 : 1;
    int64_t number = 0;
    if (s.len == 0) return false;
    for (size_t i = 0; i < s.len; i++) {
        int digit = s.ptr[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, sign * digit, &number))
            return false;
    }
    *out = number;
    return true;
}

bool slice_to_real(struct slice s, double *out) {
    if (s.len == 0) return false;
    char *text = allocate(s.len + 1), *end;
    *(char *)mempcpy(text, s.ptr, s.len) = '\0';
    *out = strtod(text, &end);
    bool whole = !*end && strspn(text, "0123456789+-.eE") == s.len;
    free(text);
    return whole && isfinite(*out);
}
