/* The table of segments and their images. The functions that take a journal need its mutex. */
#pragma once

#include "base/pages.h"
#include "journal/state.h"

/* For any number from `first` on. Good until the mutex is released or the table is asked for a higher one. */
struct segment *segment_get(struct journal *j, uint64_t number);
/* Makes `number` the open segment and returns its image, whose bytes are left from any earlier use. */
char *segments_open(struct journal *j, uint64_t number);
/* Lets go of the images that are durable and no longer among the latest two. */
void segments_evict(struct journal *j);
void segments_drop_first(struct journal *j);
void segments_free(struct journal *j);

void image_release(struct journal *j, struct segment_image *image);
