/* A sorted set of pointers, at about 8 bytes each. All zeroes is an empty one.
 *
 * It is a sorted array of short sorted arrays, so adding at the end and taking from the front, which is
 * most of what a queue does, need no search, and no operation moves more than a few kilobytes. */
#pragma once

#include "base/core.h"

struct ordered {
    struct run *root; /* the items, or once they outgrow one run, the runs */
    uint64_t count : 63;
    uint64_t nested : 1;
};

/* Negative, zero or positive as `key` sorts before, with or after `item`. To add or remove, the key is an
 * item; no two items may be equal, and an item's place in the order must not change while it is in the set.
 */
typedef int ordered_compare(const void *key, const void *item);

/* A place in the set, good until the set next changes. All zeroes is the first. */
struct ordered_cursor {
    uint32_t run, index;
};

void ordered_free(struct ordered *set); /* not the items; leaves the set empty and usable */
void ordered_add(struct ordered *set, void *item, ordered_compare *compare);
void ordered_remove(struct ordered *set, const void *item, ordered_compare *compare); /* it must be there */

/* These give NULL where there is no such item. */
void *ordered_first(const struct ordered *set);
void *ordered_take_first(struct ordered *set);
void *ordered_find(const struct ordered *set, const void *key, ordered_compare *compare);
void *ordered_next(const struct ordered *set, struct ordered_cursor *cursor); /* the item there; moves on */

/* The place of the first item that does not sort before `key`. */
struct ordered_cursor ordered_seek(const struct ordered *set, const void *key, ordered_compare *compare);
/* How many items come before the cursor. Takes a step for every few hundred of them. */
size_t ordered_rank(const struct ordered *set, struct ordered_cursor cursor);
