#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/json_string.h"
#include "support/test.h"

static struct slice random_text(struct arena *a, struct rng *rng) {
    static const char *const PIECES[] = {"a",    "\"", "\\", "\n", "\x01", "\x1f",
                                         "\x7f", "é",  "🌊",  " ",  "%",    "+"};
    struct buffer text = {0};
    uint64_t plain_odds = 1 + rng_below(rng, 80);
    for (size_t n = rng_below(rng, rng_one_in(rng, 20) ? 12000 : 200); n > 0; n--)
        buffer_add(&text,
                   slice_of(PIECES[rng_one_in(rng, plain_odds) ? rng_below(rng, COUNT_OF(PIECES)) : 0]));
    return arena_take_buffer(a, &text);
}

static struct value *random_value(struct arena *a, struct rng *rng, int depth) {
    static const enum value_type TYPES[] = {VALUE_NULL, VALUE_BOOL, VALUE_INT,   VALUE_REAL,
                                            VALUE_TEXT, VALUE_LIST, VALUE_OBJECT};
    struct value *v = value_new(a, TYPES[rng_below(rng, depth ? 7 : 5)]);
    if (v->type == VALUE_BOOL) v->boolean = rng_one_in(rng, 2);
    if (v->type == VALUE_INT) v->integer = (int64_t)rng_next(rng);
    if (v->type == VALUE_REAL) v->real = (double)rng_below(rng, 1000) + 1.0 / 3;
    if (v->type == VALUE_TEXT) v->text = random_text(a, rng);
    for (size_t n = v->type >= VALUE_LIST ? rng_below(rng, 5) : 0; n > 0; n--)
        value_append(v, v->type == VALUE_LIST ? NO_SLICE : random_text(a, rng),
                     random_value(a, rng, depth - 1));
    return v;
}

TEST(json_reads_back_what_was_written) {
    struct rng rng = {1};
    for (int i = 0; i < 2000; i++) {
        struct arena a = {0};
        struct error error;
        struct value *v = random_value(&a, &rng, 3);
        assert_true(value_equal(v, value_copy(&a, json_parse(&a, json_text(&a, v), &error))));
        arena_free(&a);
    }
}

/* Each piece as it stands in JSON, and what it means. The first two are the ones that vectors do. */
static const char *const SPELLINGS[][2] = {
    {"a", "a"},          {"\\\"", "\""}, {"\\\\", "\\"},   {"\\n", "\n"},     {"é", "é"},
    {"\\u001f", "\x1f"}, {"\\/", "/"},   {"\\u00E9", "é"}, {"\\u88cf", "裏"}, {"\\ud83c\\udf0a", "🌊"},
};
enum { SPELLINGS_WRITTEN = 6 };

TEST(json_strings_mean_the_same_in_vectors_as_piece_by_piece) {
    struct rng rng = {2};
    for (int i = 0; i < 4000; i++) {
        struct arena a = {0};
        struct buffer escaped = {0}, meant = {0}, written = {0};
        uint64_t quote_odds = 1 + rng_below(&rng, 12), other_odds = 1 + rng_below(&rng, 200);
        size_t kinds = i % 2 ? SPELLINGS_WRITTEN : COUNT_OF(SPELLINGS);
        for (size_t n = rng_below(&rng, 300); n > 0; n--) {
            size_t piece =
                rng_one_in(&rng, other_odds) ? rng_below(&rng, kinds) : rng_one_in(&rng, quote_odds);
            buffer_add(&escaped, slice_of(SPELLINGS[piece][0]));
            buffer_add(&meant, slice_of(SPELLINGS[piece][1]));
        }
        struct slice json = arena_take_buffer(&a, &escaped), text = arena_take_buffer(&a, &meant);
        json_escape(&written, text);
        assert_string_equal(json_unescape(&a, json).ptr, text.ptr);
        if (kinds == SPELLINGS_WRITTEN) assert_true(slice_equal(buffer_slice(&written), json));
        buffer_free(&written);
        arena_free(&a);
    }
}

static bool parses_nested(size_t depth) {
    struct arena a = {0};
    struct error error;
    char *text = arena_alloc(&a, 2 * depth + 1);
    memset(text, '[', depth);
    text[depth] = '1';
    memset(text + depth + 1, ']', depth);
    bool parsed = json_parse(&a, slice_at(text, 2 * depth + 1), &error);
    arena_free(&a);
    return parsed;
}

TEST(json_that_is_bad_or_past_a_limit_is_refused) {
    static const char *const BAD[] = {"",         "{",           "{} x",        "[1,]",
                                      "\"\xff\"", "\"\\ud800\"", "\"\\udc00\"", "\"\\ud800\\u0041\"",
                                      "01",       " ",           "1,2",         "1],[2",
                                      "]",        "[",           "[}",          "{]",
                                      "{\"a\"}",  "{\"a\":}",    "{\"a\":1,}",  "{1:1}",
                                      "[1 2]",    "[\"a\":1]",   "nul",         "truer",
                                      "-",        "\"\\x\"",     "\"\\u12\"",   "{\"\\x\":1}",
                                      "\"\n\""};
    struct arena a = {0};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(BAD); i++) assert_null(json_parse(&a, slice_of(BAD[i]), &error));
    assert_true(parses_nested(JSON_DEPTH_MAX));
    assert_false(parses_nested(JSON_DEPTH_MAX + 1));

    struct buffer wide = {0};
    for (int i = 0; i < JSON_VALUES_MAX; i++) buffer_add(&wide, i ? S(",0") : S("[0"));
    buffer_add_char(&wide, ']');
    assert_null(json_parse(&a, arena_take_buffer(&a, &wide), &error));
    assert_non_null(strstr(error.message, "200000 values"));
    arena_free(&a);
}

TEST(encodings_read_back_what_was_written) {
    struct rng rng = {2};
    for (size_t len = 0; len < 300; len++) {
        struct arena a = {0};
        char raw[300], decoded[300];
        rng_fill(&rng, raw, len);
        struct slice bytes = slice_at(raw, len), back;
        assert_true(base64_decode(&a, base64_encode(&a, bytes), &back) && slice_equal(back, bytes));
        assert_true(hex_decode(hex_encode(&a, bytes), decoded, len) &&
                    slice_equal(slice_at(decoded, len), bytes));
        struct buffer escaped = {0};
        percent_write(&escaped, bytes, "/");
        assert_true(percent_decode(&a, arena_take_buffer(&a, &escaped), true, &back) &&
                    slice_equal(back, bytes));
        arena_free(&a);
    }
}

TEST(malformed_encodings_are_refused) {
    struct arena a = {0};
    struct slice bytes;
    int64_t number;
    assert_false(base64_decode(&a, S("AP8"), &bytes) || base64_decode(&a, S("A=8Q"), &bytes) ||
                 base64_decode(&a, S(" AP8Q"), &bytes));
    assert_false(percent_decode(&a, S("a%2"), true, &bytes) || percent_decode(&a, S("%zz"), true, &bytes));
    assert_false(slice_to_int(S("-"), &number) || slice_to_int(S("9223372036854775808"), &number) ||
                 slice_to_int(S("1 "), &number));
    assert_true(slice_to_int(S("-9223372036854775808"), &number) && number == INT64_MIN);
    arena_free(&a);
}

TEST(stepping_through_utf8_agrees_with_validating_it) {
    static const uint8_t EDGES[] = {0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0,
                                    0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5};
    struct rng rng = {3};
    for (int i = 0; i < 100000; i++) {
        uint8_t bytes[4];
        for (size_t k = 0; k < sizeof bytes; k++) bytes[k] = EDGES[rng_below(&rng, sizeof EDGES)];
        struct slice text = slice_at(bytes, 1 + rng_below(&rng, 4)), rest = text;
        uint32_t c;
        bool valid = true;
        while (rest.len) valid &= utf8_next(&rest, &c);
        assert_int_equal(valid, utf8_valid(text));
    }
}

TEST(an_error_message_is_always_utf8) {
    struct error error;
    error_set(&error, &ERROR_INTERNAL, "%s%*sé", "\xff", (int)sizeof error.message - 3, "");
    assert_true(utf8_valid(slice_of(error.message)));
}

TEST(numbers_and_times_are_read_whole_or_not_at_all) {
    double read;
    assert_true(slice_to_real(S("-1.5e2"), &read) && read == -150);
    const struct slice no_numbers[] = {NO_SLICE, S(" 1"), S("1\0"), S("0x10"), S("inf"), S("1e999"), S("1-")};
    for (size_t i = 0; i < COUNT_OF(no_numbers); i++) assert_false(slice_to_real(no_numbers[i], &read));

    assert_true(iso_time_read(S("1970-01-02T01:00:00.5+01:00"), false, &read) && read == 86400.5);
    assert_true(iso_time_read(S("1970-02"), true, &read) && read == 31 * 86400);
    assert_false(iso_time_read(S("1970-01-02T01:00:00"), false, &read));
    const struct slice no_times[] = {NO_SLICE, S("1970-01-02\0"), S("1970-01-02T01:00:00.5e9Z"),
                                     S("1970-13")};
    for (size_t i = 0; i < COUNT_OF(no_times); i++) assert_false(iso_time_read(no_times[i], true, &read));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_reads_back_what_was_written),
        cmocka_unit_test(json_strings_mean_the_same_in_vectors_as_piece_by_piece),
        cmocka_unit_test(json_that_is_bad_or_past_a_limit_is_refused),
        cmocka_unit_test(encodings_read_back_what_was_written),
        cmocka_unit_test(malformed_encodings_are_refused),
        cmocka_unit_test(stepping_through_utf8_agrees_with_validating_it),
        cmocka_unit_test(an_error_message_is_always_utf8),
        cmocka_unit_test(numbers_and_times_are_read_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
