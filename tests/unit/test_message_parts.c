/* Properties of a message's characters, numbers and attributes, on seeded random input. */
#include "api/characters.h"
#include "api/sqs/message_attributes.h"
#include "api/sqs/number.h"
#include "support/test.h"

enum { ROUNDS = 20000 };

static void add_utf8(struct buffer *out, uint32_t c) {
    static const uint8_t LEADS[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    buffer_add_char(out, (char)(LEADS[more] | c >> 6 * more));
    while (more--) buffer_add_char(out, (char)(0x80 | (c >> 6 * more & 0x3F)));
}

/* XML 1.0's Char. */
static bool is_allowed(uint32_t c) {
    return c == 0x9 || c == 0xA || c == 0xD || (c >= 0x20 && c <= 0xD7FF) || (c >= 0xE000 && c <= 0xFFFD) ||
           c >= 0x10000;
}

static uint32_t random_character(struct rng *rng) {
    static const uint32_t EDGES[] = {0x7F,   0x80,   0xD7FF, 0xE000,  0xEFFF,  0xFFBE,  0xFFFD,
                                     0xFFFE, 0xFFFF, 0xFEFF, 0x10000, 0x1FFFE, 0xFFFFF, 0x10FFFF};
    if (rng_one_in(rng, 100)) return (uint32_t)rng_below(rng, 0x20);
    if (rng_one_in(rng, 30)) return EDGES[rng_below(rng, COUNT_OF(EDGES))];
    uint32_t c = 0x20 + (uint32_t)rng_below(rng, rng_one_in(rng, 20) ? 0x10FFE0 : 0x60);
    return c >= 0xD800 && c <= 0xDFFF ? ' ' : c;
}

TEST(the_first_forbidden_character_is_found_at_any_place) {
    struct rng rng = {1};
    for (int round = 0; round < ROUNDS; round++) {
        struct buffer text = {0};
        int32_t expected = ALL_ALLOWED;
        for (uint64_t left = 1 + rng_below(&rng, 150); left; left--) {
            uint32_t c = random_character(&rng);
            if (expected == ALL_ALLOWED && !is_allowed(c)) expected = (int32_t)c;
            add_utf8(&text, c);
        }
        text.ptr = reallocate(text.ptr, text.len); /* so that reading past the end is caught */
        assert_int_equal(first_forbidden_in_message(buffer_slice(&text)), expected);
        buffer_free(&text);
    }
}

/* Digits with no zero at either end. */
static struct slice random_digits(struct rng *rng, struct arena *a, size_t count) {
    char *digits = arena_alloc(a, count);
    for (size_t i = 0; i < count; i++)
        digits[i] = (char)(i == 0 || i == count - 1 ? '1' + rng_below(rng, 9) : '0' + rng_below(rng, 10));
    return slice_at(digits, count);
}

/* One of the ways to write D.DDD times ten to that power. */
static struct slice spell(struct rng *rng, struct arena *a, bool negative, struct slice digits, int power) {
    int before = (int)rng_below(rng, 5), after = (int)rng_below(rng, 5);
    struct slice padded = arena_printf(a, "%.*s%.*s%.*s", before, "0000", SLICE_ARG(digits), after, "0000");
    size_t point = rng_below(rng, padded.len + 1);
    const char *plus = rng_one_in(rng, 2) ? "+" : "";
    return arena_printf(a, "%s%.*s.%s%c%d", negative ? "-" : plus, (int)point, padded.ptr, padded.ptr + point,
                        rng_one_in(rng, 2) ? 'e' : 'E', power + 1 + before - (int)point);
}

static void check_plain_form(struct arena *a, struct slice text, struct slice normal, struct slice digits) {
    struct slice again, body = slice_skip(normal, normal.ptr[0] == '-');
    assert_true(strtold(normal.ptr, NULL) == strtold(text.ptr, NULL));
    assert_int_equal(strspn(body.ptr, "0123456789."), body.len);
    assert_true(body.ptr[0] != '.' && (body.ptr[0] != '0' || body.ptr[1] == '.'));
    assert_true(!slice_contains(body, S(".")) || !strchr("0.", body.ptr[body.len - 1]));

    struct buffer without_point = {0};
    for (struct slice part; slice_next(&body, '.', &part);) buffer_add(&without_point, part);
    assert_true(slice_contains(arena_take_buffer(a, &without_point), digits));
    assert_int_equal(number_normalise(a, normal, &again), NUMBER_OK);
    assert_slice_equal(again, normal.ptr);
}

TEST(any_spelling_of_a_number_gives_its_plain_form_or_its_fault) {
    struct rng rng = {2};
    for (int round = 0; round < ROUNDS; round++) {
        struct arena a = {0};
        struct slice digits = random_digits(&rng, &a, 1 + rng_below(&rng, 41)), normal;
        int power = (int)rng_below(&rng, 270) - 135;
        bool in_range = power >= -128 && (power < 126 || (power == 126 && slice_is(digits, "1")));
        enum number_fault expected = in_range ? NUMBER_OK : NUMBER_OUT_OF_RANGE;
        if (digits.len > 38) expected = NUMBER_TOO_PRECISE;

        struct slice text = spell(&rng, &a, rng_one_in(&rng, 2), digits, power);
        assert_int_equal(number_normalise(&a, text, &normal), expected);
        if (expected == NUMBER_OK) check_plain_form(&a, text, normal, digits);
        arena_free(&a);
    }
}

TEST(a_text_is_a_number_just_when_the_c_library_reads_all_of_it) {
    static const char ALPHABET[] = "0019..eE+-";
    struct rng rng = {3};
    for (int round = 0; round < ROUNDS; round++) {
        struct arena a = {0};
        char text[8] = {0}, *end;
        struct slice normal;
        for (uint64_t i = 1 + rng_below(&rng, sizeof text - 1); i--;)
            text[i] = ALPHABET[rng_below(&rng, sizeof ALPHABET - 1)];
        long double value = strtold(text, &end);
        enum number_fault fault = number_normalise(&a, slice_of(text), &normal);
        assert_int_equal(fault == NUMBER_MALFORMED, *end != '\0');
        if (fault == NUMBER_OK) assert_true(strtold(normal.ptr, NULL) == value);
        arena_free(&a);
    }
}

static struct message_attribute random_attribute(struct rng *rng, struct arena *a, size_t rank) {
    size_t len = 1 + rng_below(rng, 300);
    char *value = arena_alloc(a, len);
    bool binary = rng_one_in(rng, 2);
    rng_fill(rng, value, len);
    /* By bytes, capitals come first, and a prefix before what it begins. */
    static const char *const NAMES[MESSAGE_ATTRIBUTES_MAX] = {"0",   "A",  "Z", "_", "a",
                                                              "a.b", "aa", "b", "z", "é"};
    return (struct message_attribute){slice_of(NAMES[rank]), binary ? S("Binary.gz") : S("String"),
                                      slice_at(value, len), binary};
}

static void add_counted(struct buffer *out, struct slice bytes) {
    for (int shift = 24; shift >= 0; shift -= 8) buffer_add_char(out, (char)(bytes.len >> shift));
    buffer_add(out, bytes);
}

/* As Amazon's guide to the attributes' MD5 has it. */
static struct slice reference_encoding(struct arena *a, const struct message_attribute *sorted,
                                       size_t count) {
    struct buffer out = {0};
    for (size_t i = 0; i < count; i++) {
        add_counted(&out, sorted[i].name);
        add_counted(&out, sorted[i].type);
        buffer_add_char(&out, sorted[i].binary ? 2 : 1);
        add_counted(&out, sorted[i].value);
    }
    return arena_take_buffer(a, &out);
}

TEST(attributes_in_any_order_have_one_encoding_that_gives_them_back) {
    struct rng rng = {4};
    for (int round = 0; round < ROUNDS / 10; round++) {
        struct arena a = {0};
        struct message_attribute sorted[MESSAGE_ATTRIBUTES_MAX], given[MESSAGE_ATTRIBUTES_MAX] = {0},
                                                                 asked[MESSAGE_ATTRIBUTES_MAX];
        struct value *names = value_new(&a, VALUE_LIST);
        size_t count = 0, asked_count = 0;
        for (size_t rank = 0; rank < MESSAGE_ATTRIBUTES_MAX; rank++) {
            if (rng_one_in(&rng, 3)) continue;
            size_t place = rng_below(&rng, count + 1);
            given[count] = given[place];
            given[place] = sorted[count++] = random_attribute(&rng, &a, rank);
            if (rng_one_in(&rng, 2)) continue;
            asked[asked_count++] = given[place];
            value_append(names, NO_SLICE, value_new_text(&a, given[place].name));
        }
        struct slice encoded = message_attributes_encode(&a, given, count);
        assert_true(slice_equal(encoded, reference_encoding(&a, sorted, count)));
        assert_true(slice_equal(message_attributes_select(&a, encoded, names),
                                reference_encoding(&a, asked, asked_count)));

        struct slice rest = encoded;
        for (size_t i = 0; i < count; i++) assert_true(message_attribute_next(&rest, &given[i]));
        assert_false(message_attribute_next(&rest, &asked[0]));
        assert_true(slice_equal(encoded, reference_encoding(&a, given, count)));
        arena_free(&a);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_forbidden_character_is_found_at_any_place),
        cmocka_unit_test(any_spelling_of_a_number_gives_its_plain_form_or_its_fault),
        cmocka_unit_test(a_text_is_a_number_just_when_the_c_library_reads_all_of_it),
        cmocka_unit_test(attributes_in_any_order_have_one_encoding_that_gives_them_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
