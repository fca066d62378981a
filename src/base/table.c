#include "base/table.h"

/* The smallest power of two above n. */
static size_t power_above(size_t n) { return (size_t)2 << (63 - __builtin_clzll(n)); }

static struct table_link **bucket_of(const struct table *table, uint64_t hash) {
    size_t span = power_above(table->bucket_count), index = hash & (span - 1);
    return &table->buckets[index < table->bucket_count ? index : index - span / 2];
}

static void push(struct table *table, struct table_link *link) {
    struct table_link **bucket = bucket_of(table, link->hash);
    link->next = *bucket;
    *bucket = link;
}

/* Adds or drops the last bucket, and deals out again the one chain that this affects. */
static void resize(struct table *table, size_t bucket_count) {
    size_t old_count = table->bucket_count;
    bool growing = bucket_count > old_count;
    size_t source = growing ? old_count - power_above(old_count) / 2 : bucket_count;
    struct table_link *chain = table->buckets[source];
    table->buckets[source] = NULL;

    if (power_above(bucket_count) != power_above(old_count))
        table->buckets = reallocate(table->buckets, power_above(bucket_count) * sizeof(struct table_link *));
    if (growing) table->buckets[old_count] = NULL;
    table->bucket_count = bucket_count;
    while (chain) {
        struct table_link *next = chain->next;
        push(table, chain);
        chain = next;
    }
}

void table_free(struct table *table) {
    free(table->buckets);
    *table = (struct table){0};
}

void table_add(struct table *table, struct table_link *link, uint64_t hash) {
    if (!table->buckets)
        *table = (struct table){allocate_zeroed(power_above(1) * sizeof(struct table_link *)), 0, 1};
    if (++table->count > table->bucket_count) resize(table, table->bucket_count + 1);
    link->hash = hash;
    push(table, link);
}

void table_remove(struct table *table, struct table_link *link) {
    struct table_link **place = bucket_of(table, link->hash);
    while (*place != link) place = &(*place)->next;
    *place = link->next;
    table->count--;
    while (table->bucket_count > 4 * table->count + 16) resize(table, table->bucket_count - 1);
}

static struct table_link *first_with(struct table_link *link, uint64_t hash) {
    while (link && link->hash != hash) link = link->next;
    return link;
}

struct table_link *table_find(const struct table *table, uint64_t hash) {
    return table->buckets ? first_with(*bucket_of(table, hash), hash) : NULL;
}

struct table_link *table_find_next(const struct table_link *link) {
    return first_with(link->next, link->hash);
}
