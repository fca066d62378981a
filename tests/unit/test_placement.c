#include <stdio.h>

#include "cluster/placement.h"
#include "support/test.h"

enum { NODES = 12 };

struct cluster {
    struct member nodes[NODES];
    size_t count;
    uint32_t shards;
};

static int load(const struct member *m) { return __builtin_popcountll(m->owned); }

static struct plan plan_of(const struct cluster *c, size_t node) {
    struct member view[NODES];
    for (size_t i = 0; i < c->count; i++) view[i] = c->nodes[(node + i) % c->count];
    return placement_plan(view, c->count, c->shards);
}

static void join(struct cluster *c, struct rng *rng) {
    struct member *m = &c->nodes[c->count++];
    *m = (struct member){.run = rng_next(rng) | 1, .asks_for = NO_SHARD};
    (void)snprintf(m->url, sizeof m->url, "http://10.0.0.%zu:9324", c->count);
}

static struct cluster lopsided_cluster(struct rng *rng) {
    struct cluster c = {.shards = 1 + (uint32_t)rng_below(rng, SHARDS_MAX)};
    for (size_t count = 1 + rng_below(rng, NODES - 1); c.count < count;) join(&c, rng);
    size_t owners = 1 + rng_below(rng, c.count);
    for (uint32_t shard = 0; shard < c.shards; shard++)
        c.nodes[rng_below(rng, owners)].owned |= shard_bit(shard);
    return c;
}

/* Nodes act in any order, and on requests that may be out of date. Returns how many shards moved. */
static int settle(struct cluster *c, struct rng *rng) {
    int moves = 0;
    for (size_t quiet = 0; quiet < 30 * c->count; quiet++) {
        size_t node = rng_below(rng, c->count);
        struct plan plan = plan_of(c, node);
        c->nodes[node].asks_for = plan.wish;
        if (plan.yield == NO_SHARD) continue;
        assert_int_not_equal(plan.yield, 0);
        c->nodes[node].owned &= ~shard_bit(plan.yield);
        for (size_t i = 0; i < c->count; i++)
            if (c->nodes[i].run == plan.successor) c->nodes[i].owned |= shard_bit(plan.yield);
        assert_true(++moves <= 2 * SHARDS_MAX);
        quiet = 0;
    }
    return moves;
}

static void assert_even(const struct cluster *c) {
    int total = 0;
    for (size_t i = 0; i < c->count; i++) {
        total += load(&c->nodes[i]);
        assert_in_range(load(&c->nodes[i]), c->shards / c->count, (c->shards + c->count - 1) / c->count);
    }
    assert_int_equal(total, c->shards);
}

TEST(shards_spread_evenly_and_a_newcomer_moves_only_its_own_share) {
    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct rng rng = {seed};
        struct cluster c = lopsided_cluster(&rng);
        settle(&c, &rng);
        assert_even(&c);
        join(&c, &rng);
        int moves = settle(&c, &rng);
        assert_even(&c);
        assert_int_equal(moves, load(&c.nodes[c.count - 1]));
    }
}

TEST(a_shard_has_two_standbys_or_as_many_as_there_are) {
    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct rng rng = {seed};
        struct cluster c = lopsided_cluster(&rng);
        settle(&c, &rng);
        size_t followers[SHARDS_MAX] = {0};
        for (size_t i = 0; i < c.count; i++) {
            shard_set followed = plan_of(&c, i).follow;
            for (uint32_t shard = 0; shard < c.shards; shard++) followers[shard] += followed >> shard & 1;
        }
        for (uint32_t shard = 0; shard < c.shards; shard++)
            assert_int_equal(followers[shard], MIN(c.count, 1 + STANDBYS));
    }
}

TEST(nothing_moves_while_a_shard_has_no_owner) {
    struct rng rng = {1};
    struct cluster c = {.shards = 8};
    join(&c, &rng);
    join(&c, &rng);
    c.nodes[0].owned = 0x7f;
    assert_int_equal(settle(&c, &rng), 0);
    c.nodes[0].owned = 0xff;
    assert_int_equal(settle(&c, &rng), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_spread_evenly_and_a_newcomer_moves_only_its_own_share),
        cmocka_unit_test(a_shard_has_two_standbys_or_as_many_as_there_are),
        cmocka_unit_test(nothing_moves_while_a_shard_has_no_owner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
