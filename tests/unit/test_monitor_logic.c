/* The pure parts of monitoring: alarm rules, metric math, prices and CBOR. */
#include <math.h>

#include "base/encoding.h"
#include "base/json.h"
#include "monitor/alarm_rule.h"
#include "monitor/bill.h"
#include "monitor/expression.h"
#include "support/test.h"
#include "wire/cbor_value.h"

/* X breaches, 0 does not and - is missing. For each treatment: Alarm, Ok, Insufficient data or Unchanged. */
TEST(missing_data_is_treated_as_in_amazons_tables) {
    static const struct {
        const char *points;
        size_t to_alarm;
        const char *states;
    } ROWS[] = {
        {"0-X-X", 3, "OOOO"}, {"0----", 3, "OOOO"}, {"-----", 3, "IUAO"},
        {"0XX-X", 3, "AAAA"}, {"--X--", 3, "AUAO"}, {"0-X-X", 2, "AAAA"},
        {"0-X--", 2, "OOAO"}, {"----0", 2, "OOAO"}, {"---X-", 2, "AUAO"},
    };
    for (size_t row = 0; row < COUNT_OF(ROWS); row++) {
        double values[5];
        for (size_t i = 0; i < 5; i++)
            values[i] = ROWS[row].points[i] == '-' ? NAN : (double)(ROWS[row].points[i] == 'X');
        for (enum missing_data missing = 0; missing < MISSING_COUNT; missing++) {
            struct alarm_rule rule = {3, ROWS[row].to_alarm, GREATER, 0, missing};
            char expected = ROWS[row].states[missing];
            for (enum alarm_state now = 0; now < STATE_COUNT; now++)
                assert_int_equal("IOA"[alarm_judge(&rule, values, now).state],
                                 expected == 'U' ? "IOA"[now] : expected);
        }
    }
}

static const double *find_series(UNUSED void *context, struct slice id) {
    static const double A[] = {10, NAN, 40, NAN}, B[] = {2, 5, 0, NAN};
    return slice_is(id, "a") ? A : B;
}

TEST(expressions_follow_precedence_and_amazons_rules_for_gaps) {
    static const char *const CASES[][2] = {
        {"a / b", "5 0 nan nan"},
        {"a + 1", "11 nan 41 nan"},
        {"1 + 2 * 3 - 8 / 2 / 2 - -2 ^ 2", "9 9 9 9"},
        {"FILL(a, REPEAT) + FILL(b, 100)", "12 15 40 140"},
        {"RATE(a)", "nan nan 0.25 nan"},
        {"IF(b > 0 AND b <= 2, a, -1)", "10 -1 -1 nan"},
        {"SUM([a, b])", "12 5 40 nan"},
        {"AVG([a, b])", "6 5 20 nan"},
        {"a / MAX(a) * PERIOD(a)", "15 nan 60 nan"},
        {"CEIL(b / 2)", "1 3 0 nan"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error error;
        struct arena a = {0};
        double v[4];
        struct expression_scope scope = {4, 60, find_series, NULL, &ERROR_MALFORMED, &error};
        assert_true(expression_evaluate(&scope, slice_of(CASES[i][0]), v));
        assert_slice_equal(arena_printf(&a, "%g %g %g %g", v[0], v[1], v[2], v[3]), CASES[i][1]);
        arena_free(&a);
    }
}

static long cents(double standard, double fifo) {
    return lround(bill_total((struct usage_count){standard, fifo}) * 100);
}

TEST(the_bill_has_chunks_tiers_and_a_free_million) {
    assert_true(billed_requests(0) == 1 && billed_requests(65536) == 1 && billed_requests(65537) == 2);
    assert_true(billed_if_batched(1, 100) == 0.1 && billed_if_batched(1, MIB) == 16);
    assert_int_equal(cents(1e6, 0), 0);
    assert_int_equal(cents(11e6, 0), 400);
    assert_int_equal(cents(0, 11e6), 500);
    assert_int_equal(cents(300e9, 0), (40000 + 30000 + 24000) * 100 - 40);
    assert_true(empty_with_long_polls(3600, 0, 3600) == 180 &&
                empty_with_long_polls(900, 18000, 3600) == 900);
}

/* The JSON of some CBOR in hex, or "refused". */
static struct slice decoded(struct arena *a, const char *hex) {
    struct error error;
    size_t len = strlen(hex) / 2;
    char *bytes = arena_alloc(a, len);
    assert_true(hex_decode(slice_of(hex), bytes, len));
    const struct value *v = cbor_parse(a, slice_at(bytes, len), &error);
    return v ? json_text(a, v) : S("refused");
}

TEST(cbor_takes_every_form_of_length_and_number) {
    struct arena a = {0};
    assert_slice_equal(decoded(&a, "bf61619f0120f93e00fa3fc00000ff7f61626163ffc11864ff"),
                       "{\"a\":[1,-1,1.5,1.5],\"bc\":100}");
    static const char *const BAD[] = {
        "", "9bffffffffffffffff", "7bffffffffffffffff", "a10101", "ff", "0101", "f97e00", "61ff", "bf6161ff"};
    for (size_t i = 0; i < COUNT_OF(BAD); i++) assert_slice_equal(decoded(&a, BAD[i]), "refused");
    arena_free(&a);
}

TEST(cbor_tags_times_keeps_doubles_whole_and_leaves_out_nulls) {
    struct arena a = {0};
    struct buffer out = {0};
    struct value *v = value_new(&a, VALUE_OBJECT);
    value_add(&a, v, "t", VALUE_TIME)->integer = 1000;
    value_add(&a, v, "n", VALUE_NULL);
    value_add(&a, v, "r", VALUE_REAL)->real = 2;
    cbor_write(&out, v);
    assert_slice_equal(hex_encode(&a, arena_take_buffer(&a, &out)),
                       "a26174c1fb3ff00000000000006172fb4000000000000000");
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_data_is_treated_as_in_amazons_tables),
        cmocka_unit_test(expressions_follow_precedence_and_amazons_rules_for_gaps),
        cmocka_unit_test(the_bill_has_chunks_tiers_and_a_free_million),
        cmocka_unit_test(cbor_takes_every_form_of_length_and_number),
        cmocka_unit_test(cbor_tags_times_keeps_doubles_whole_and_leaves_out_nulls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
