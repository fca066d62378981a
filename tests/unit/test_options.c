#include "support/test.h"

#include <netinet/in.h>

#include "cli/endpoint.h"
#include "cli/options.h"
#include "cli/shell.h"

struct settings {
    const char *name;
    bool loud;
    int64_t count, size;
};

static const struct option options[] = {
    {"name", OPTION_TEXT, offsetof(struct settings, name), "TEXT", "TEST_NAME", ""},
    {"loud", OPTION_SWITCH, offsetof(struct settings, loud), NULL, "TEST_LOUD", ""},
    {"count", OPTION_NUMBER, offsetof(struct settings, count), "N", "TEST_COUNT", "", .min = 1, .max = 9},
    {"size", OPTION_SIZE, offsetof(struct settings, size), "SIZE", NULL, ""},
    {0},
};

struct outcome {
    enum options_result result;
    struct settings settings;
    struct error error;
};

#define parse(...) parse_words((char *[]){"test", __VA_ARGS__, NULL})

static struct outcome parse_words(char **argv) {
    struct outcome outcome = {.settings = {.name = "default"}};
    int argc = 0;
    while (argv[argc]) argc++;
    outcome.result =
        options_parse(&(struct usage){"test", "", options}, argc, argv, &outcome.settings, &outcome.error);
    return outcome;
}

static void expect_mistake(struct outcome outcome, const char *message) {
    assert_int_equal(outcome.result, OPTIONS_WRONG);
    assert_string_equal(outcome.error.message, message);
}

TEST(a_value_follows_its_flag_or_an_equals_sign) {
    struct outcome outcome = parse("--name=a=b", "--count", "3", "--loud");
    assert_int_equal(outcome.result, OPTIONS_READ);
    assert_string_equal(outcome.settings.name, "a=b");
    assert_int_equal(outcome.settings.count, 3);
    assert_true(outcome.settings.loud);
    assert_string_equal(parse("--loud").settings.name, "default");
}

TEST(a_flag_outranks_its_variable_even_a_bad_one) {
    setenv("TEST_NAME", "from variable", 1);
    setenv("TEST_LOUD", "Yes", 1);
    setenv("TEST_COUNT", "many", 1);
    struct outcome outcome = parse("--count=2");
    assert_string_equal(outcome.settings.name, "from variable");
    assert_true(option_is_from_variable(outcome.settings.name, "TEST_NAME"));
    assert_true(outcome.settings.loud);
    assert_false(parse("--count=2", "--loud=false").settings.loud);
    assert_false(
        option_is_from_variable(parse("--count=2", "--name=from variable").settings.name, "TEST_NAME"));
    expect_mistake(parse("--loud"), "TEST_COUNT must be a whole number, not 'many'.");

    setenv("TEST_NAME", "", 1);
    unsetenv("TEST_LOUD");
    unsetenv("TEST_COUNT");
    assert_string_equal(parse("--loud").settings.name, "default");
}

TEST(a_mistake_is_named) {
    expect_mistake(parse("--nmae=x"), "Unknown flag '--nmae'.");
    expect_mistake(parse("-n"), "Unknown flag '-n'.");
    expect_mistake(parse("stray"), "Unexpected argument 'stray'.");
    expect_mistake(parse("--name"), "--name needs a value.");
    expect_mistake(parse("--name", "--loud"), "--name needs a value.");
    expect_mistake(parse("--name="), "--name needs a value.");
    expect_mistake(parse("--loud=very"), "--loud must be true or false, not 'very'.");
    expect_mistake(parse("--count", "-1"), "--count must be at least 1.");
    expect_mistake(parse("--count=10"), "--count must be at most 9.");
    assert_int_equal(parse("--nmae", "--help").result, OPTIONS_HELP);
}

TEST(sizes_are_read_as_people_write_them) {
    static const struct {
        char *text;
        int64_t bytes;
    } sizes[] = {{"4096", 4096},        {"12B", 12},         {"2k", 2048},
                 {"512M", 512LL << 20}, {"1.5G", 3LL << 29}, {"10GiB", 10LL << 30},
                 {"10 gb", 10LL << 30}, {"3Gi", 3LL << 30},  {"2T", 2LL << 40}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_int_equal(parse("--size", sizes[i].text).settings.size, sizes[i].bytes);
    static char *const wrong[] = {"G",     "-1G", "1e3",  "0x10", "1,5G",
                                  "1.2.3", "10X", "10GG", "inf",  "99999999T"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(parse("--size", wrong[i]).result, OPTIONS_WRONG);
}

TEST(a_wildcard_address_is_reached_by_loopback) {
    struct arena a = {0};
    assert_string_equal(endpoint_of_listen(&a, "0.0.0.0:80"), "http://127.0.0.1:80");
    assert_string_equal(endpoint_of_listen(&a, "[::]:80"), "http://[::1]:80");
    assert_string_equal(endpoint_of_listen(&a, "localhost:80"), "http://127.0.0.1:80");
    assert_null(endpoint_of_listen(&a, "9324"));
    assert_null(endpoint_of_listen(&a, "127.0.0.1:65536"));
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(9324)};
    struct sockaddr_in6 any6 = {.sin6_family = AF_INET6, .sin6_port = htons(9324)};
    assert_string_equal(endpoint_of_address(&a, (struct sockaddr *)&any), "http://127.0.0.1:9324");
    assert_string_equal(endpoint_of_address(&a, (struct sockaddr *)&any6), "http://[::1]:9324");
    arena_free(&a);
}

TEST(a_shell_reads_any_quoted_word_back) {
    static const char awkward[] = "'\"\\$`!*?~ \n\t;&|(){}[]#=a-";
    struct rng rng = {1};
    struct arena a = {0};
    struct buffer command = {0}, expected = {0};
    buffer_add(&command, S("printf %s,"));
    for (int round = 0; round < 2000; round++) {
        char text[9] = {0};
        for (size_t i = rng_below(&rng, sizeof text); i--;)
            text[i] = awkward[rng_below(&rng, sizeof awkward - 1)];
        buffer_printf(&command, " %s", shell_word(&a, text));
        buffer_printf(&expected, "%s,", text);
    }
    FILE *shell =
        popen(arena_take_buffer(&a, &command).ptr, "r"); // NOLINT(cert-env33-c): the shell is the judge
    size_t size = expected.len + 1;
    char *output = arena_alloc(&a, size);
    assert_slice_equal(slice_at(output, fread(output, 1, size, shell)), arena_take_buffer(&a, &expected).ptr);
    assert_int_equal(pclose(shell), 0);
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_follows_its_flag_or_an_equals_sign),
        cmocka_unit_test(a_flag_outranks_its_variable_even_a_bad_one),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(sizes_are_read_as_people_write_them),
        cmocka_unit_test(a_wildcard_address_is_reached_by_loopback),
        cmocka_unit_test(a_shell_reads_any_quoted_word_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
