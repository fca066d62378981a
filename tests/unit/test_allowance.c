#include "support/test.h"

#include "cli/allowance.h"
#include "cli/files.h"
#include "workers/scratch.h"

static void set(struct arena *a, const char *root, const char *group, const char *name, const char *text) {
    struct error error;
    const char *folder = path_join(a, root, group);
    assert_true(directory_make(folder, &error) &&
                file_replace(path_join(a, folder, name), slice_of(text), &error));
}

static void the_lowest_limit_of_a_group_and_those_above_it_counts(UNUSED void **state) {
    struct arena a = {0};
    struct error error;
    const char *root = scratch_open(&a, "/tmp", &error);
    assert_non_null(root);
    set(&a, root, "", "cpu.max", "250000 100000\n");
    set(&a, root, "slice", "memory.max", "1000\n");
    set(&a, root, "slice/unit", "memory.max", "max\n");
    set(&a, root, "slice/unit", "cpu.max", "max 100000\n");
    const struct {
        const char *group;
        struct allowance before, after;
    } cases[] = {
        {"/slice/unit", {5000, 64}, {1000, 3}},
        {"/slice/unit", {500, 2}, {500, 2}},
        {"/", {5000, 64}, {5000, 3}},
        {"/gone", {5000, 64}, {5000, 3}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct allowance allowance = cases[i].before;
        allowance_limit(&allowance, root, cases[i].group);
        assert_int_equal(allowance.memory_bytes, cases[i].after.memory_bytes);
        assert_int_equal(allowance.cores, cases[i].after.cores);
    }
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_lowest_limit_of_a_group_and_those_above_it_counts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
