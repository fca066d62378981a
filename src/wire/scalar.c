#include "wire/scalar.h"

#include <math.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"

enum { QUOTED_MAX = 200 };

/* Beyond this a double no longer holds every whole number. */
static const double EXACT_MAX = 9007199254740992.0;

static bool read_number(const struct value *given, double *number) {
    if (given->type == VALUE_INT || given->type == VALUE_REAL) {
        *number = given->type == VALUE_INT ? (double)given->integer : given->real;
        return true;
    }
    return given->type == VALUE_TEXT && slice_to_real(given->text, number);
}

static bool to_bool(UNUSED struct arena *a, const struct value *given, struct value *out) {
    struct slice text = value_as_text(given);
    out->boolean = slice_equal_nocase(text, S("true"));
    return out->boolean || slice_equal_nocase(text, S("false"));
}

static bool to_int(UNUSED struct arena *a, const struct value *given, struct value *out) {
    double number;
    if (slice_to_int(value_as_text(given), &out->integer)) return true;
    if (!read_number(given, &number) || fabs(number) > EXACT_MAX) return false;
    out->integer = (int64_t)number;
    return (double)out->integer == number;
}

static bool to_real(UNUSED struct arena *a, const struct value *given, struct value *out) {
    return read_number(given, &out->real);
}

static bool to_bytes(struct arena *a, const struct value *given, struct value *out) {
    return given->type == VALUE_TEXT && base64_decode(a, given->text, &out->text);
}

static bool to_time(UNUSED struct arena *a, const struct value *given, struct value *out) {
    double seconds;
    if (!read_number(given, &seconds) && !iso_time_read(value_as_text(given), false, &seconds)) return false;
    if (fabs(seconds) > EXACT_MAX / 1000) return false;
    out->integer = (int64_t)(seconds * 1000 + (seconds < 0 ? -0.5 : 0.5));
    return true;
}

static const struct {
    const char *as_token, *as_type; /* Amazon's words for a value that it found, and for one that it wanted */
    const char *in_words;
    bool (*convert)(struct arena *, const struct value *given, struct value *out);
} TYPES[] = {
    [VALUE_NULL] = {"NULL_VALUE"},
    [VALUE_BOOL] = {"BOOLEAN_VALUE", "Boolean", "true or false", to_bool},
    [VALUE_INT] = {"NUMBER_VALUE", "Integer", "an integer", to_int},
    [VALUE_REAL] = {"NUMBER_VALUE", "Double", "a number", to_real},
    [VALUE_TEXT] = {"STRING_VALUE", "String", "text"},
    [VALUE_BYTES] = {"STRING_VALUE", "Blob", "valid base64", to_bytes},
    [VALUE_TIME] = {"NUMBER_VALUE", "Timestamp", "a time such as 2026-01-02T03:04:05Z", to_time},
    [VALUE_LIST] = {"START_ARRAY", "List", "a list"},
    [VALUE_OBJECT] = {"START_OBJECT", "Structure", "a set of named members"},
    [VALUE_MAP] = {"START_OBJECT", "Map", "a map of names to values"},
};

struct value *refuse_type(const struct fitting *f, struct slice name, enum value_type type,
                          const struct value *given) {
    name = slice_head(name, QUOTED_MAX);
    if (f->dialect == DIALECT_TYPED)
        error_set(f->error, &ERROR_MALFORMED, "%s cannot be converted to %s", TYPES[given->type].as_token,
                  TYPES[type].as_type);
    else if (given->type == VALUE_TEXT && type != VALUE_BYTES)
        error_set(f->error, &ERROR_INVALID_PARAMETER,
                  "Value %.*s for parameter %.*s is invalid. Reason: Must be %s.",
                  SLICE_ARG(slice_head(given->text, QUOTED_MAX)), SLICE_ARG(name), TYPES[type].in_words);
    else
        error_set(f->error, &ERROR_INVALID_PARAMETER,
                  "Value for parameter %.*s is invalid. Reason: Must be %s.", SLICE_ARG(name),
                  TYPES[type].in_words);
    return NULL;
}

static bool convert(const struct fitting *f, const struct value *given, struct value *out) {
    if (out->type == VALUE_TEXT) {
        if (f->dialect != DIALECT_CONFIG) return false;
        out->text = json_text(f->arena, given);
        return true;
    }
    if (f->dialect == DIALECT_TYPED && given->type == VALUE_TEXT && out->type != VALUE_BYTES) return false;
    return TYPES[out->type].convert && TYPES[out->type].convert(f->arena, given, out);
}

struct value *scalar_fit(const struct fitting *f, struct slice name, enum value_type type,
                         const struct value *given) {
    struct value *out = value_new(f->arena, type);
    if (given->type == type)
        *out = *given;
    else if (!convert(f, given, out))
        return refuse_type(f, name, type, given);

    /* The JSON and form parsers have checked theirs. */
    if (f->dialect == DIALECT_CONFIG && type == VALUE_TEXT && !utf8_valid(out->text)) {
        error_set(f->error, &ERROR_MALFORMED, "The parameter %.*s is not valid UTF-8.", SLICE_ARG(name));
        return NULL;
    }
    return out;
}
