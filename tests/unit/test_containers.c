#include "base/bytes.h"
#include "base/ordered.h"
#include "base/pool.h"
#include "base/table.h"
#include "support/test.h"

enum { KEYS = 6000 };

struct item {
    struct table_link link;
    size_t key;
    bool present;
};

static int by_key(const void *key, const void *item) {
    return COMPARE(((const struct item *)key)->key, ((const struct item *)item)->key);
}

static struct item *new_items(void) {
    struct item *items = allocate_zeroed(KEYS * sizeof *items);
    for (size_t i = 0; i < KEYS; i++) items[i].key = i;
    return items;
}

static void expect_same_items(const struct ordered *set, struct item *items) {
    struct ordered_cursor cursor = {0};
    size_t rank = 0;
    for (struct item *item = items; item < items + KEYS; item++) {
        assert_ptr_equal(ordered_find(set, item, by_key), item->present ? item : NULL);
        assert_int_equal(ordered_rank(set, ordered_seek(set, item, by_key)), rank);
        if (item->present) assert_ptr_equal(ordered_next(set, &cursor), item);
        rank += item->present;
    }
    assert_null(ordered_next(set, &cursor));
    assert_int_equal(set->count, rank);
}

TEST(ordered_set_follows_its_model_through_rising_falling_and_random_changes) {
    struct rng rng = {1};
    struct item *items = new_items();
    struct ordered set = {0};
    for (int phase = 0; phase < 120; phase++) {
        const size_t strides[] = {1, KEYS - 1, 1 + rng_below(&rng, KEYS)};
        size_t stride = strides[rng_below(&rng, 3)], at = rng_below(&rng, KEYS);
        bool adding = rng_one_in(&rng, 2);
        for (size_t n = rng_below(&rng, KEYS); n > 0; n--, at = (at + stride) % KEYS) {
            if (adding && !items[at].present) ordered_add(&set, &items[at], by_key);
            if (!adding && items[at].present) ordered_remove(&set, &items[at], by_key);
            items[at].present = adding;
        }
        for (size_t n = rng_below(&rng, 600); n > 0 && set.count; n--)
            ((struct item *)ordered_take_first(&set))->present = false;
        expect_same_items(&set, items);
    }
    ordered_free(&set);
    free(items);
}

TEST(table_finds_what_it_holds_as_it_grows_and_shrinks) {
    struct rng rng = {2};
    struct item *items = new_items();
    struct table table = {0};
    for (int phase = 0; phase < 20; phase++) {
        bool adding = phase % 2 == 0;
        for (size_t n = rng_below(&rng, (uint64_t)6 * KEYS); n > 0; n--) {
            struct item *item = &items[rng_below(&rng, KEYS)];
            if (adding && !item->present) table_add(&table, &item->link, scramble(item->key / 2));
            if (!adding && item->present) table_remove(&table, &item->link);
            item->present = adding;
        }
        for (size_t i = 0; i < KEYS; i += 2) {
            int found = 0;
            for (struct table_link *l = table_find(&table, scramble(i / 2)); l; l = table_find_next(l))
                found++;
            assert_int_equal(found, items[i].present + items[i + 1].present);
        }
    }
    table_free(&table);
    free(items);
}

TEST(pool_never_hands_out_an_object_twice) {
    struct rng rng = {3};
    struct pool pool = {.object_size = 48};
    size_t *held[KEYS] = {0};
    for (size_t n = 0; n < (size_t)21 * KEYS; n++) {
        bool emptying = n >= (size_t)20 * KEYS;
        size_t i = emptying ? n % KEYS : rng_below(&rng, KEYS);
        if (held[i]) {
            assert_true(held[i][0] == i && held[i][5] == i);
            pool_give(&pool, held[i]);
            held[i] = NULL;
        } else if (!emptying) {
            held[i] = pool_take(&pool);
            held[i][0] = held[i][5] = i;
        }
    }
    assert_ptr_equal(pool.with_room.first, pool.with_room.last);
    pool_free(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordered_set_follows_its_model_through_rising_falling_and_random_changes),
        cmocka_unit_test(table_finds_what_it_holds_as_it_grows_and_shrinks),
        cmocka_unit_test(pool_never_hands_out_an_object_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
