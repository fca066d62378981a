/* What functions rest on: blobs, the shims' frames and zips. */
#include "broker/blob.h"
#include "cli/server.h"
#include "support/world.h"
#include "workers/archive.h"
#include "workers/scratch.h"
#include "workers/shim_frame.h"

static void commit(struct world *w, struct change change) {
    struct error error;
    catalog_lock(w->broker);
    assert_true(catalog_commit(w->broker, &change, 1, &error));
    catalog_unlock(w->broker);
}

static bool reads_back(struct world *w, int64_t id, struct slice expected) {
    struct error error;
    struct buffer bytes = {0};
    bool exists = blob_read(w->broker, id, &bytes, &error);
    if (exists) assert_true(slice_equal(buffer_slice(&bytes), expected));
    buffer_free(&bytes);
    return exists;
}

/* The disk holds only a few blobs, so one that leaked would fill it. */
TEST(a_blob_lasts_just_as_long_as_its_mark_through_power_cuts_and_reclaiming) {
    static char kept[100 * KIB], passing[100 * KIB];
    world_hush_log();
    for (uint64_t seed = 1; seed <= 5; seed++) {
        struct world *w = world_new(seed);
        struct error error;
        struct arena first = {0};
        int64_t kept_id, id;
        w->max_disk_bytes = 2UL * MIB;
        rng_fill(&w->rng, kept, sizeof kept);
        assert_true(world_start(w, &error));
        assert_true(blob_write(w->broker, &first, slice_at(kept, sizeof kept), &kept_id, &error));
        commit(w, blob_keeping(&w->arena, kept_id, S("code")));
        arena_free(&first);
        world_settle(w);

        for (int round = 0; round < 100; round++) {
            struct arena holder = {0};
            struct slice bytes = slice_at(passing, 1 + rng_below(&w->rng, sizeof passing));
            bool marked = rng_one_in(&w->rng, 2);
            rng_fill(&w->rng, passing, bytes.len);
            assert_true(blob_write(w->broker, &holder, bytes, &id, &error));
            if (marked) commit(w, blob_keeping(&holder, id, S("code")));
            arena_free(&holder);
            world_settle(w);
            if (rng_one_in(&w->rng, 4)) {
                world_cut_power(w);
                assert_true(world_start(w, &error));
            }
            assert_int_equal(reads_back(w, id, bytes), marked);
            assert_true(reads_back(w, kept_id, slice_at(kept, sizeof kept)));
            if (marked) commit(w, blob_dropping(&w->arena, id));
            assert_false(reads_back(w, id, bytes));
            world_settle(w);
        }
        world_free(w);
    }
}

TEST(a_frame_is_taken_only_when_it_is_whole) {
    const struct slice stream = S("V0000000005helloE0000000000V0009999999");
    for (size_t len = 0; len <= stream.len; len++) {
        struct slice rest = slice_head(stream, len), body;
        enum runtime_event event;
        assert_int_equal(shim_frame_take(&rest, &event, &body), len >= 16);
        if (len >= 16) assert_slice_equal(body, "hello");
        assert_int_equal(shim_frame_take(&rest, &event, &body) && event == RUNTIME_ERROR, len >= 27);
        assert_int_equal(shim_frame_take(&rest, &event, &body) && event == RUNTIME_TOO_LARGE,
                         len == stream.len);
    }
}

TEST(a_folder_zips_to_the_same_bytes_after_a_round_trip) {
    struct arena a = {0};
    struct error error;
    struct rng rng = {7};
    struct slice zip, again;
    const char *from = scratch_open(&a, "/tmp", &error), *to = scratch_open(&a, "/tmp", &error);
    for (int i = 0; i < 30; i++) {
        size_t len = rng_below(&rng, 100UL * KIB);
        char *bytes = arena_alloc(&a, len);
        rng_fill(&rng, bytes, len);
        assert_true(write_new_file(arena_printf(&a, "%s/é %d", from, i).ptr, slice_at(bytes, len), &error));
    }
    assert_true(archive_pack(&a, from, NULL, &zip, &error));
    assert_true(archive_unpack(zip, to, &error));
    assert_true(archive_pack(&a, to, NULL, &again, &error));
    assert_true(slice_equal(zip, again));
    arena_free(&a);
}

TEST(anonymous_callers_run_code_only_on_loopback_or_by_a_flag) {
    struct arena a = {0};
    struct server_settings settings = {.no_auth = true, .functions.allow_unconfined = true};
    assert_null(code_policy_new(&a, &settings, NULL, true)->refusal);
    assert_non_null(strstr(code_policy_new(&a, &settings, NULL, false)->refusal, "--allow-anonymous-code"));
    settings.functions.allow_anonymous = true;
    assert_null(code_policy_new(&a, &settings, NULL, false)->refusal);
    arena_free(&a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_blob_lasts_just_as_long_as_its_mark_through_power_cuts_and_reclaiming),
        cmocka_unit_test(a_frame_is_taken_only_when_it_is_whole),
        cmocka_unit_test(a_folder_zips_to_the_same_bytes_after_a_round_trip),
        cmocka_unit_test(anonymous_callers_run_code_only_on_loopback_or_by_a_flag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
