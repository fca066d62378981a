#include "support/test.h"

#include "base/json.h"
#include "cli/config/tree.h"

/* The tree as JSON, or the mistake. */
static const char *outcome(struct arena *a, struct slice yaml) {
    struct error error;
    const struct value *root = tree_parse(a, "f.yaml", yaml, &error);
    return root ? json_text(a, tree_typed(a, root)).ptr : arena_copy(a, slice_of(error.message)).ptr;
}

static void expect(const char *yaml, const char *expected) {
    struct arena a = {0};
    assert_string_equal(outcome(&a, slice_of(yaml)), expected);
    arena_free(&a);
}

TEST(only_unquoted_numbers_and_booleans_are_typed) {
    expect("[5, -1.5, True, '5', !!str 5, 2012-10-17, 000000000000, no, ~]",
           "[5,-1.5,true,\"5\",\"5\",\"2012-10-17\",\"000000000000\",\"no\",null]");
}

TEST(a_file_may_be_saved_in_any_usual_way) {
    expect("\xef\xbb\xbf"
           "a:\r\n\r\n  b: 1  \r\n",
           "{\"a\":{\"b\":1}}");
    expect("---\na: 1\n---\n", "{\"a\":1}");
    expect("# nothing yet\n", "null");
    expect("", "null");
}

TEST(own_keys_outrank_merged_ones_and_earlier_merges_later_ones) {
    expect("[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}, *a]",
           "[{\"x\":1,\"y\":1},{\"y\":2,\"z\":2},{\"x\":3,\"y\":1,\"z\":2},{\"x\":1,\"y\":1}]");
}

TEST(a_mistake_names_its_line_and_key) {
    expect("a:\n  b: 1\n  b: 2\n", "f.yaml:3: a.b: Duplicate key; the first is on line 2.");
    expect("a: &x\n  b: *x\n", "f.yaml:2: a.b: No anchor &x is complete before this alias.");
    expect("a:\n  b: !Ref c\n", "f.yaml:2: a.b: The tag !Ref is not supported.");
    expect("a:\n  <<: 1\n", "f.yaml:2: a.<<: Only mappings can be merged.");
    expect("a:\n  [b]: 1\n", "f.yaml:2: a: A key must be plain or quoted text.");
    expect("a: 1\n---\nb: 2\n", "f.yaml:3: A second document starts here; the file may hold only one.");
    expect("a: 1\nb: \xff\n", "f.yaml:2: Not valid YAML: invalid leading UTF-8 octet.");
    expect("a:\n\tb: 1\n",
           "f.yaml:2: Not valid YAML: found character that cannot start any token, while scanning for the "
           "next token that starts on line 2. Indent with spaces, not tabs.");
    expect("x:\xc2\xa0y\nz: 1\n", "f.yaml:2: Not valid YAML: mapping values are not allowed in this context. "
                                  "The file has no-break spaces (U+00A0), which YAML takes as text.");
}

TEST(nesting_and_aliases_are_bounded) {
    struct arena a = {0};
    struct buffer wide = {0}, deep = {0}, brackets = {0};
    buffer_printf(&wide, "- &0 x\n");
    buffer_printf(&deep, "- &0 x\n");
    for (int i = 1; i < 100; i++) {
        buffer_printf(&wide, "- &%d [*%d, *%d, *%d]\n", i, i - 1, i - 1, i - 1);
        buffer_printf(&deep, "- &%d [*%d]\n", i, i - 1);
    }
    for (int i = 0; i < 1000000; i++) buffer_add_char(&brackets, '[');
    assert_non_null(strstr(outcome(&a, arena_take_buffer(&a, &wide)), "With its aliases expanded"));
    assert_non_null(strstr(outcome(&a, arena_take_buffer(&a, &deep)), "Nested over 32 levels"));
    assert_non_null(strstr(outcome(&a, arena_take_buffer(&a, &brackets)), "Nested over 32 levels"));
    arena_free(&a);
}

static struct value *random_value(struct arena *a, struct rng *rng, int depth) {
    static const char *const texts[] = {"", "5", "true", "null", "a: b", "*x", "\"\\\n", "\xc3\xa9"};
    if (depth == 0 || rng_one_in(rng, 3)) {
        if (rng_one_in(rng, 2)) return value_new_text(a, slice_of(texts[rng_below(rng, COUNT_OF(texts))]));
        struct value *number = value_new(a, VALUE_INT);
        number->integer = (int64_t)rng_next(rng);
        return number;
    }
    struct value *parent = value_new(a, rng_one_in(rng, 2) ? VALUE_LIST : VALUE_OBJECT);
    for (size_t i = rng_below(rng, 5); i--;)
        value_append(parent, parent->type == VALUE_LIST ? NO_SLICE : slice_of(texts[i]),
                     random_value(a, rng, depth - 1));
    return parent;
}

TEST(json_reads_back_as_itself) {
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct arena a = {0};
        struct slice json = json_text(&a, random_value(&a, &(struct rng){seed}, 4));
        assert_string_equal(outcome(&a, json), json.ptr);
        arena_free(&a);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_unquoted_numbers_and_booleans_are_typed),
        cmocka_unit_test(a_file_may_be_saved_in_any_usual_way),
        cmocka_unit_test(own_keys_outrank_merged_ones_and_earlier_merges_later_ones),
        cmocka_unit_test(a_mistake_names_its_line_and_key),
        cmocka_unit_test(nesting_and_aliases_are_bounded),
        cmocka_unit_test(json_reads_back_as_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
