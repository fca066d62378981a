/* Holds and reads of payloads. A hold pins the segment's image if it has one, and otherwise its file. A
 * segment keeps its image until it is full and durable, so no read meets a file that is being written. */
#include <inttypes.h>
#include <stdio.h>

#include "journal/open_files.h"
#include "journal/segments.h"

struct journal_hold journal_hold(struct journal *j, uint64_t position) {
    uint64_t number = segment_of(j, position);
    ASSERT(number >= j->kept && number <= j->open);
    journal_lock(j);
    struct segment *segment = segment_get(j, number);
    struct journal_hold hold = {.image = segment->image, .position = position};
    if (hold.image) {
        hold.image->users++;
        hold.cached = hold.image->bytes + offset_of(j, position);
    } else {
        segment->readers++;
    }
    journal_unlock(j);
    return hold;
}

int journal_read(struct journal *j, const struct journal_hold *hold, void *out, size_t len, bool may_block) {
    size_t offset = offset_of(j, hold->position);
    ASSERT(len <= j->segment_bytes - offset);
    if (len == 0) return 0;
    if (!hold->cached) {
        return open_files_read(j->open_files, segment_of(j, hold->position), out, len, offset, may_block);
    }
    memcpy(out, hold->cached, len);
    return 0;
}

void journal_release(struct journal *j, struct journal_hold *hold) {
    if (hold->position == 0) return;
    uint64_t number = segment_of(j, hold->position);
    bool recyclable = false;
    journal_lock(j);
    if (hold->image)
        image_release(j, hold->image);
    else
        recyclable = --segment_get(j, number)->readers == 0 && number < j->released;
    journal_unlock(j);
    if (recyclable) journal_wake(j);
    *hold = (struct journal_hold){0};
}

void journal_describe(const struct journal *j, uint64_t position, char *out, size_t size) {
    if (j->disk) {
        snprintf(out, size, "%s/%s at offset %zu", j->disk->path,
                 file_name(FILE_SEGMENT, segment_of(j, position)).text, offset_of(j, position));
    } else {
        snprintf(out, size, "memory at position %" PRIu64, position);
    }
}
