/* Small objects of one size, without the 16 bytes that malloc would add to each. Not for several threads at
 * once. */
#pragma once

#include "base/list.h"

struct pool {
    size_t object_size; /* a multiple of 8; set before first use, with the rest zeroes */
    struct list with_room;
};

void *pool_take(struct pool *pool); /* uninitialised */
void pool_give(struct pool *pool, void *object);
void pool_free(struct pool *pool); /* once every object is back */
