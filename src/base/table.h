/* A hash table whose links live inside its items. All zeroes is an empty one.
 * It grows and shrinks a bucket at a time (linear hashing), so no operation pauses to rehash. */
#pragma once

#include "base/core.h"

struct table_link {
    struct table_link *next;
    uint64_t hash; /* well mixed, and keyed if a client chooses what is hashed */
};

struct table {
    struct table_link **buckets;
    size_t count, bucket_count;
};

void table_free(struct table *table); /* not the items */
void table_add(struct table *table, struct table_link *link, uint64_t hash);
void table_remove(struct table *table, struct table_link *link);
/* The first item with that hash, and the next with the same hash; NULL if there is none. */
struct table_link *table_find(const struct table *table, uint64_t hash);
struct table_link *table_find_next(const struct table_link *link);

/* The item that holds a link which may be NULL. */
#define TABLE_ITEM(link, type, member) ((type *)table_item(link, offsetof(type, member)))
static inline void *table_item(struct table_link *link, size_t offset) {
    return link ? (char *)link - offset : NULL;
}
