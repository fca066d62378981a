#include <fnmatch.h>

#include "base/json.h"
#include "base/pattern.h"
#include "support/test.h"

/* The cases are written with apostrophes for quotes. */
static struct slice json_of(struct arena *a, const char *text) {
    struct slice copy = arena_copy(a, slice_of(text));
    for (char *at = (char *)copy.ptr; *at; at++)
        if (*at == '\'') *at = '"';
    return copy;
}

static bool matches(const char *pattern, const char *subject) {
    struct arena a = {0};
    struct error error;
    const struct pattern *compiled = pattern_compile(&a, json_of(&a, pattern), &error);
    if (!compiled) fail_msg("%s: %s", pattern, error.message);
    bool result = pattern_matches(compiled, json_parse(&a, json_of(&a, subject), &error));
    arena_free(&a);
    return result;
}

struct example {
    const char *pattern, *matching[5], *others[5];
};

static void check(const struct example *examples, size_t count, const char *pattern_start,
                  const char *subject_start) {
    struct arena a = {0};
    for (const struct example *e = examples; e < examples + count; e++) {
        const char *pattern =
            arena_printf(&a, "%s%s%s", pattern_start, e->pattern, *pattern_start ? "]}" : "").ptr;
        for (int wanted = 0; wanted < 2; wanted++) {
            for (const char *const *s = wanted ? e->matching : e->others; *s; s++) {
                const char *subject =
                    arena_printf(&a, "%s%s%s", subject_start, *s, *subject_start ? "}" : "").ptr;
                if (matches(pattern, subject) != wanted) fail_msg("%s against %s", pattern, subject);
            }
        }
    }
    arena_free(&a);
}

TEST(each_operator_picks_its_values) {
    static const struct example EXAMPLES[] = {
        {"'a','b'", {"'a'", "['x',['b']]"}, {"'A'", "'ab'", "[]", "{'a':'a'}"}},
        {"5", {"5", "5.0", "0.5e1"}, {"'5'", "5.00001"}},
        {"9007199254740993", {"9007199254740993"}, {"9007199254740992"}},
        {"true,null", {"true", "null"}, {"false", "'true'", "1"}},
        {"{'prefix':'ab'}", {"'ab'", "'abc'"}, {"'a'", "'cab'"}},
        {"{'suffix':'1'}", {"'a1'"}, {"'1a'", "1"}},
        {"{'equals-ignore-case':'Émile'}", {"'éMILE'"}, {"'emile'", "'émiles'"}},
        {"{'anything-but':'a'}", {"'b'", "1", "['a','b']"}, {"'a'", "['a']", "[]"}},
        {"{'anything-but':[1,2]}", {"3", "'1'"}, {"2.0"}},
        {"{'anything-but':{'prefix':'a'}}", {"'ba'"}, {"'ab'"}},
        {"{'anything-but':{'suffix':['a','b']}}", {"'ac'"}, {"'ca'", "'cb'"}},
        {"{'anything-but':{'wildcard':'*.png'}}", {"'a.jpg'"}, {"'a.png'"}},
        {"{'wildcard':'a\\\\*b*'}", {"'a*b'", "'a*bc'"}, {"'axb'"}},
        {"{'numeric':['=',1.5]}", {"1.5"}, {"1", "'1.5'"}},
        {"{'numeric':['<',0]}", {"-0.1"}, {"0"}},
        {"{'numeric':['>=',0]}", {"0", "1e300"}, {"-1"}},
        {"{'numeric':['>',0,'<=',9]}", {"9", "[20,1]"}, {"0", "9.1"}},
        {"{'cidr':'10.0.0.0/25'}", {"'10.0.0.127'"}, {"'10.0.0.128'", "'::1'", "'ten'", "'10.0.0.1\\u0000'"}},
        {"{'cidr':'2001:db8::/32'}", {"'2001:DB8::1'"}, {"'2001:db9::1'", "'10.0.0.1'"}},
        {"{'exists':true}", {"null", "''", "[0]"}, {"[]", "{'a':1}"}},
        {"{'exists':false},'a'", {"[]", "{'a':1}", "'a'"}, {"null", "'b'"}},
    };
    check(EXAMPLES, COUNT_OF(EXAMPLES), "{'k':[", "{'k':");
}

TEST(keys_nest_and_combine) {
    static const struct example EXAMPLES[] = {
        {"{}", {"{}", "not JSON"}, {0}},
        {"{'a':[1],'b':[2]}", {"{'b':2,'c':0,'a':1}"}, {"{'a':1}", "[{'a':1,'b':2}]", "not JSON"}},
        {"{'a':[{'anything-but':1}]}", {"{'a':2}"}, {"{}"}},
        {"{'a':{'b':[1]}}",
         {"{'a':{'b':1}}", "{'a.b':1}", "{'a':[[{'b':0}],{'b':[1]}]}"},
         {"{'a':1}", "{'ab':1}"}},
        {"{'a.b':[1]}", {"{'a':{'b':1}}", "{'a.b':1}", "{'a':[{'b':1}]}"}, {"{'a':{'c':1}}"}},
        {"{'a':{'x':[1],'y':[2]}}", {"{'a':[{},{'x':1,'y':2}]}"}, {"{'a':[{'x':1},{'y':2}]}"}},
        {"{'a':{'b':[{'exists':false}]}}", {"{}", "{'a':{}}", "{'a':1}"}, {"{'a':{'b':1}}", "{'a.b':1}"}},
        {"{'a':[1],'$or':[{'b':[1]},{'c':{'$or':[{'d':[1]},{'e':[1]}]}}]}",
         {"{'a':1,'b':1}", "{'a':1,'c':{'e':1}}"},
         {"{'b':1}", "{'a':1,'e':1}"}},
        {"{'$or':[{'prefix':'a'},{'prefix':'b'}]}", {"{'$or':'bc'}"}, {"{'prefix':'a'}"}},
    };
    check(EXAMPLES, COUNT_OF(EXAMPLES), "", "");
}

TEST(faults_are_named_in_amazons_words) {
    static const char *const FAULTS[][2] = {
        {"{", "failed to parse JSON."},
        {"[]", "Filter is not an object"},
        {"{'k':'v'}", "\"k\" must be an object or an array"},
        {"{'k':[]}", "Empty arrays are not allowed"},
        {"{'k':{}}", "Empty objects are not allowed"},
        {"{'k':[[1]]}", "Match value must be String, number, true, false, or null"},
        {"{'k':[{'like':1}]}", "Unrecognized match type like"},
        {"{'k':[{'prefix':'a','suffix':'b'}]}", "Only one key allowed in match expression"},
        {"{'k':[{'suffix':['a']}]}", "suffix match pattern must be a string"},
        {"{'k':[{'exists':'no'}]}", "exists match pattern must be either true or false."},
        {"{'k':[{'anything-but':{'cidr':'a'}}]}", "Unsupported anything-but pattern: cidr"},
        {"{'k':[{'numeric':['~',1]}]}", "Unrecognized numeric range operator: ~"},
        {"{'k':[{'numeric':['>','1']}]}", "Value of > must be numeric"},
        {"{'k':[{'numeric':['>',2,'<',2]}]}", "Bottom must be less than top"},
        {"{'k':[{'numeric':['<',2,'>',1]}]}", "Too many elements in numeric expression"},
        {"{'k':[{'cidr':'10.0.0.0'}]}", "Malformed CIDR, one '/' required"},
        {"{'k':[{'cidr':'10.0.0.0/33'}]}", "Malformed CIDR: 10.0.0.0/33"},
        {"{'k':[{'wildcard':'a**'}]}", "Consecutive wildcard characters"},
    };
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        struct arena a = {0};
        struct error error;
        assert_null(pattern_compile(&a, json_of(&a, FAULTS[i][0]), &error));
        assert_slice_equal(slice_head(slice_of(error.message), strlen(FAULTS[i][1])), FAULTS[i][1]);
        arena_free(&a);
    }
}

TEST(size_multiplies_keys_and_adds_alternatives) {
    struct arena a = {0};
    struct error error;
    struct pattern_size size = pattern_size(pattern_compile(
        &a, json_of(&a, "{'a':{'b':[1,2,3]},'$or':[{'c':[1,2]},{'c':[3],'d':[1,2,3]}]}"), &error));
    assert_int_equal(size.keys, 3);
    assert_int_equal(size.complexity, 3 * 2 * (2 + 3));
    assert_true(size.nested);
    arena_free(&a);
}

TEST(values_that_complexity_does_not_count_are_bounded_too) {
    static const char *const SHAPES[][3] = {{"{'k':[{'anything-but':[", "1,", "1]}]}"},
                                            {"{", "'k':[1],", "'k':[1]}"},
                                            {"{", "'k':[{'exists':false}],", "'k':[1]}"}};
    struct arena a = {0};
    struct error error;
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        for (int count = 998; count <= 1000; count += 2) {
            struct buffer text = {0};
            buffer_add(&text, slice_of(SHAPES[i][0]));
            for (int n = 0; n < count; n++) buffer_add(&text, slice_of(SHAPES[i][1]));
            buffer_add(&text, slice_of(SHAPES[i][2]));
            struct slice json = json_of(&a, arena_copy(&a, arena_take_buffer(&a, &text)).ptr);
            assert_int_equal(pattern_compile(&a, json, &error) != NULL, count < 1000);
        }
        assert_string_equal(error.message, "Filter may hold at most 1000 values");
    }
    arena_free(&a);
}

TEST(wildcards_agree_with_fnmatch) {
    struct rng rng = {7};
    struct arena a = {0};
    for (int round = 0; round < 5000; round++) {
        char glob[8] = "", text[10] = "";
        for (size_t i = 0, len = rng_below(&rng, sizeof glob); i < len; i++)
            glob[i] = "ab*"[rng_below(&rng, i && glob[i - 1] == '*' ? 2 : 3)];
        for (size_t i = 0, len = rng_below(&rng, sizeof text); i < len; i++)
            text[i] = "ab"[rng_below(&rng, 2)];
        if (matches(arena_printf(&a, "{'k':[{'wildcard':'%s'}]}", glob).ptr,
                    arena_printf(&a, "{'k':'%s'}", text).ptr) != (fnmatch(glob, text, 0) == 0))
            fail_msg("%s against %s", glob, text);
    }
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_operator_picks_its_values),
        cmocka_unit_test(keys_nest_and_combine),
        cmocka_unit_test(faults_are_named_in_amazons_words),
        cmocka_unit_test(size_multiplies_keys_and_adds_alternatives),
        cmocka_unit_test(values_that_complexity_does_not_count_are_bounded_too),
        cmocka_unit_test(wildcards_agree_with_fnmatch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
