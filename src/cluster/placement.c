#include "cluster/placement.h"

#include "base/bytes.h"

static int load_of(const struct member *m) { return __builtin_popcountll(m->owned); }

/* Rendezvous hashing, so that a node that comes or goes changes few standbys. */
static uint64_t liking(const struct member *m, uint32_t shard) {
    uint64_t hash = shard;
    for (const char *c = m->url; *c; c++) hash = scramble(hash * 256 + (uint8_t)*c);
    return hash;
}

static bool is_standby(const struct member *members, size_t count, uint32_t shard) {
    uint64_t own = liking(members, shard);
    size_t ahead = 0;
    for (const struct member *m = members + 1; m < members + count; m++)
        ahead += !m->is_leaving && !(m->owned & shard_bit(shard)) && liking(m, shard) > own;
    return ahead < STANDBYS;
}

static bool should_give(const struct member *giver, const struct member *taker) {
    return load_of(giver) >= load_of(taker) + 2;
}

/* A giver has two shards at least, so its last is never the home shard, whose functions a move would restart.
 */
static uint32_t wish_of(const struct member *members, size_t count, uint32_t shard_count) {
    const struct member *busiest = members;
    shard_set owned = 0;
    size_t staying = 0;
    for (const struct member *m = members; m < members + count; m++) {
        if (m->is_leaving) continue;
        staying++;
        owned |= m->owned;
        if (load_of(m) > load_of(busiest) || (load_of(m) == load_of(busiest) && m->run > busiest->run))
            busiest = m;
    }
    /* While a shard is between owners, the loads are about to change. */
    bool is_steady = __builtin_popcountll(owned) == (int)shard_count;
    bool has_its_share = (size_t)load_of(members) * staying >= shard_count;
    if (!is_steady || has_its_share || !should_give(busiest, members)) return NO_SHARD;
    return (uint32_t)(63 - __builtin_clzll(busiest->owned));
}

struct plan placement_plan(const struct member *members, size_t count, uint32_t shard_count) {
    const struct member *self = members;
    struct plan plan = {self->owned, wish_of(members, count, shard_count), NO_SHARD};
    if (plan.wish != NO_SHARD) plan.follow |= shard_bit(plan.wish);
    for (uint32_t shard = 0; shard < shard_count; shard++)
        if (is_standby(members, count, shard)) plan.follow |= shard_bit(shard);

    const struct member *taker = NULL;
    for (const struct member *m = members + 1; m < members + count; m++)
        if (m->asks_for != NO_SHARD && self->owned & shard_bit(m->asks_for) && !m->is_leaving &&
            should_give(self, m) && (!taker || load_of(m) < load_of(taker)))
            taker = m;
    if (taker) {
        plan.yield = taker->asks_for;
        plan.successor = taker->run;
    }
    return plan;
}
