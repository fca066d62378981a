/* The table of segments and their images. The functions that take a journal need its mutex. */
#pragma once

#include "journal/state.h"

/* Aligned zeroes that take no memory until they are written to. */
char *pages_map(size_t len);
void pages_unmap(char *pages, size_t len);

/* For any number from `first` on. Good until the mutex is released or the table is asked for a higher one. */
struct segment *segment_get(struct journal *j, uint64_t number);
/* Makes `number` the open segment and returns its image, whose bytes are left from any earlier use. */
char *segments_open(struct journal *j, uint64_t number);
/* Lets go of the images that are durable and no longer among the latest two. */
void segments_evict(struct journal *j);
void segments_drop_first(struct journal *j);
void segments_free(struct journal *j);

void image_release(struct journal *j, struct segment_image *image);
