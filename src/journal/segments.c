#include "journal/segments.h"

#include <sys/mman.h>

static void image_free(struct journal *j, struct segment_image *image) {
    if (image) pages_unmap(image->bytes, j->segment_bytes);
    free(image);
}

static struct segment_image *image_take(struct journal *j) {
    struct segment_image *image = j->idle_image;
    j->idle_image = NULL;
    if (!image) {
        image = NEW(struct segment_image);
        image->bytes = pages_map(j->segment_bytes);
        /* Small pages keep a quiet server small. One that has filled a segment wants fewer faults. */
        madvise(image->bytes, j->segment_bytes, j->appender.bytes ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    }
    image->users = 1;
    return image;
}

void image_release(struct journal *j, struct segment_image *image) {
    if (--image->users) return;
    if (j->idle_image)
        image_free(j, image);
    else
        j->idle_image = image;
}

static void grow_ring(struct journal *j) {
    size_t size = j->ring_size ? 2 * j->ring_size : 16;
    struct segment *ring = allocate_zeroed(size * sizeof *ring);
    for (uint64_t n = j->first; n < j->first + j->ring_size; n++) {
        ring[n & (size - 1)] = j->ring[n & (j->ring_size - 1)];
    }
    free(j->ring);
    j->ring = ring;
    j->ring_size = size;
}

struct segment *segment_get(struct journal *j, uint64_t number) {
    ASSERT(number >= j->first);
    while (number - j->first >= j->ring_size) grow_ring(j);
    return &j->ring[number & (j->ring_size - 1)];
}

static void evict_oldest(struct journal *j) {
    struct segment *segment = segment_get(j, j->cached_from++);
    image_release(j, segment->image);
    segment->image = NULL;
}

void segments_evict(struct journal *j) {
    while (j->disk && j->cached_from + 1 < j->open && j->cached_from < j->writing) evict_oldest(j);
}

void journal_shed_cache(struct journal *j) {
    journal_lock(j);
    while (j->disk && j->cached_from < j->writing) evict_oldest(j);
    struct segment_image *idle = j->idle_image;
    j->idle_image = NULL;
    journal_unlock(j);
    image_free(j, idle);
}

char *segments_open(struct journal *j, uint64_t number) {
    j->open = number;
    segments_evict(j);
    struct segment_image *image = image_take(j);
    segment_get(j, number)->image = image;
    return image->bytes;
}

void segments_drop_first(struct journal *j) {
    if (j->cached_from == j->first) evict_oldest(j);
    struct segment *segment = segment_get(j, j->first);
    j->summary_bytes -= segment->summary_bytes;
    *segment = (struct segment){0};
    j->first++;
}

void segments_free(struct journal *j) {
    for (size_t i = 0; i < j->ring_size; i++) image_free(j, j->ring[i].image);
    image_free(j, j->idle_image);
    free(j->ring);
}
