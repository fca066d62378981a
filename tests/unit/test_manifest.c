#include "support/test.h"

#include "cli/manifest.h"

static const struct master_key master = {"the key file", {1, 2, 3}};

static bool same(const struct manifest *a, const struct manifest *b) {
    return strcmp(a->account, b->account) == 0 && strcmp(a->region, b->region) == 0 &&
           memcmp(a->data_key, b->data_key, KEY_LEN) == 0 && strcmp(a->root_key.id, b->root_key.id) == 0 &&
           strcmp(a->root_key.secret, b->root_key.secret) == 0;
}

TEST(a_manifest_opens_with_its_master_key_alone) {
    struct arena a = {0};
    struct error error;
    struct manifest written = manifest_generate(&a, "123456789012", NULL), read;
    struct slice text = manifest_encode(&a, &written, &master);
    assert_false(slice_contains(text, slice_of(written.root_key.secret)));
    assert_true(manifest_decode(&a, "m.json", text, &master, &read, &error));
    assert_true(same(&written, &read));

    assert_false(manifest_decode(&a, "m.json", text, &(struct master_key){"other.key", {4}}, &read, &error));
    assert_string_equal(error.message,
                        "Wrong master key: the one in other.key is not the one that m.json was sealed with.");
    arena_free(&a);
}

TEST(a_flipped_bit_is_reported_as_the_files_fault_or_changes_nothing) {
    struct arena a = {0};
    struct manifest written = manifest_generate(&a, NULL, NULL);
    struct slice text = manifest_encode(&a, &written, &master);
    for (size_t bit = 0; bit < 8 * text.len; bit++) {
        struct arena scratch = {0};
        struct error error;
        struct manifest read;
        struct slice flipped = arena_copy(&scratch, text);
        ((uint8_t *)flipped.ptr)[bit / 8] ^= 1 << bit % 8;
        if (manifest_decode(&scratch, "m.json", flipped, &master, &read, &error))
            assert_true(same(&written, &read));
        else
            assert_true(slice_starts_with(slice_of(error.message), S("m.json ")));
        arena_free(&scratch);
    }
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_manifest_opens_with_its_master_key_alone),
        cmocka_unit_test(a_flipped_bit_is_reported_as_the_files_fault_or_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
