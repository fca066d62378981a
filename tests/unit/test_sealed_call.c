#include "cluster/sealed_call.h"
#include "support/test.h"

static struct value *random_value(struct arena *a, struct rng *rng, int depth) {
    struct value *v = value_new(a, (enum value_type)rng_below(rng, depth < 4 ? VALUE_MAP + 1 : VALUE_LIST));
    size_t len = rng_below(rng, 40);
    char *bytes = arena_alloc(a, len);
    rng_fill(rng, bytes, len);
    if (v->type == VALUE_BOOL) v->boolean = rng_one_in(rng, 2);
    if (v->type == VALUE_INT || v->type == VALUE_TIME) v->integer = (int64_t)rng_next(rng);
    if (v->type == VALUE_REAL) v->real = (double)rng_next(rng) / 7;
    if (v->type == VALUE_TEXT || v->type == VALUE_BYTES) v->text = slice_at(bytes, len);
    for (int64_t i = 0; v->type >= VALUE_LIST && i < (int64_t)len % 5; i++)
        value_append(v, v->type == VALUE_LIST ? NO_SLICE : arena_int(a, i), random_value(a, rng, depth + 1));
    return v;
}

TEST(a_call_and_its_result_arrive_as_they_left_and_only_so) {
    struct hmac_key key, other_key;
    struct known_errors known = {0};
    hmac_prepare(&key, S("one"));
    hmac_prepare(&other_key, S("another"));
    const struct seal seal = {&key, S("voucher")};
    for (uint64_t seed = 1; seed <= 300; seed++) {
        struct rng rng = {seed};
        struct arena a = {0};
        struct error error;
        struct call sent = {&a,
                            .caller = {IDENTITY_USER, S("id"), S("name")},
                            .action = S("SendMessage"),
                            .input = random_value(&a, &rng, 0),
                            .dialect = DIALECT_QUERY,
                            .secure = seed % 2},
                    got = {&a};
        struct slice sealed = call_seal(seal, sent.arena, &sent);
        assert_false(call_open((struct seal){&other_key, seal.voucher}, sealed, &got, &error));
        assert_false(call_open((struct seal){&key, S("another")}, sealed, &got, &error));
        assert_false(call_open(seal, slice_head(sealed, rng_below(&rng, sealed.len)), &got, &error));
        assert_false(result_open(seal, sealed, &known, &sent));
        assert_true(call_open(seal, sealed, &got, &error));
        assert_true(value_equal(got.input, sent.input));
        assert_slice_equal(got.caller.name, "name");
        assert_slice_equal(got.action, "SendMessage");
        assert_null(got.source_ip.ptr);
        assert_int_equal(got.secure, sent.secure);

        struct buffer result = {0};
        got.output = random_value(&a, &rng, 0);
        result_seal(seal, &got, &result);
        assert_true(result_open(seal, arena_take_buffer(&a, &result), &known, &sent));
        assert_null(sent.error.kind);
        assert_true(value_equal(sent.output, got.output));

        got.output = NULL;
        error_set(&got.error, &ERROR_ACCESS_DENIED, "No, %lu times.", seed);
        result_seal(seal, &got, &result);
        assert_true(result_open(seal, arena_take_buffer(&a, &result), &known, &sent));
        assert_null(sent.output);
        assert_string_equal(sent.error.kind->type, ERROR_ACCESS_DENIED.type);
        assert_int_equal(sent.error.kind->status, ERROR_ACCESS_DENIED.status);
        assert_string_equal(sent.error.message, got.error.message);
        arena_free(&a);
    }
    known_errors_free(&known);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_and_its_result_arrive_as_they_left_and_only_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
