#include "api/sqs/number.h"

#include <ctype.h>

enum { DIGITS_MAX = 38, POWER_MIN = -128, POWER_MAX = 126, EXPONENT_CEILING = 1 << 24 };

/* 0.DIGITS times ten to the power of `point`. Zero has no digits. */
struct decimal {
    bool negative;
    char digits[DIGITS_MAX];
    int64_t count, point;
};

static bool take_sign(struct slice *text) {
    return !slice_take_prefix(text, S("+")) && slice_take_prefix(text, S("-"));
}

static struct slice take_digits(struct slice *text) {
    size_t len = 0;
    while (len < text->len && isdigit((uint8_t)text->ptr[len])) len++;
    struct slice digits = slice_head(*text, len);
    *text = slice_skip(*text, len);
    return digits;
}

static bool take_exponent(struct slice *text, int64_t *exponent) {
    if (!slice_take_prefix(text, S("e")) && !slice_take_prefix(text, S("E"))) return true;
    bool negative = take_sign(text);
    struct slice digits = take_digits(text);
    for (size_t i = 0; i < digits.len; i++)
        *exponent = MIN(*exponent * 10 + digits.ptr[i] - '0', EXPONENT_CEILING);
    if (negative) *exponent = -*exponent;
    return digits.len;
}

static enum number_fault parse(struct slice text, struct decimal *d) {
    d->negative = take_sign(&text);
    struct slice whole = take_digits(&text),
                 fraction = slice_take_prefix(&text, S(".")) ? take_digits(&text) : NO_SLICE;
    if (whole.len + fraction.len == 0 || !take_exponent(&text, &d->point) || text.len)
        return NUMBER_MALFORMED;

    d->point += (int64_t)whole.len;
    int64_t place = 0;
    for (size_t i = 0; i < whole.len + fraction.len; i++) {
        char digit = *(i < whole.len ? &whole.ptr[i] : &fraction.ptr[i - whole.len]);
        if (digit == '0' && !place) {
            d->point--;
            continue;
        }
        if (place < DIGITS_MAX) d->digits[place] = digit;
        place++;
        if (digit != '0') d->count = place;
    }
    if (d->count > DIGITS_MAX) return NUMBER_TOO_PRECISE;

    int64_t power = d->point - 1;
    bool above = power > POWER_MAX || (power == POWER_MAX && (d->count > 1 || d->digits[0] != '1'));
    return d->count && (power < POWER_MIN || above) ? NUMBER_OUT_OF_RANGE : NUMBER_OK;
}

enum number_fault number_normalise(struct arena *a, struct slice text, struct slice *normal) {
    struct decimal d = {0};
    enum number_fault fault = parse(text, &d);
    *normal = S("0");
    if (fault != NUMBER_OK || !d.count) return fault;

    char shown[sizeof "-0." - POWER_MIN + DIGITS_MAX], *at = shown;
    if (d.negative) *at++ = '-';
    for (int64_t place = MIN(d.point - 1, 0); place < MAX(d.count, d.point); place++) {
        if (place == d.point) *at++ = '.';
        *at++ = *(place >= 0 && place < d.count ? &d.digits[place] : "0");
    }
    *normal = arena_copy(a, slice_at(shown, (size_t)(at - shown)));
    return NUMBER_OK;
}
