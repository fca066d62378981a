/* Opening and closing. */
#include <inttypes.h>

#include "journal/open_files.h"
#include "journal/recover.h"
#include "journal/segments.h"
#include "journal/space.h"
#include "journal/spares.h"

static bool open_on_disk(struct journal *j, struct error *error) {
    j->open_files = open_files_new(j->disk);
    if (!journal_recover(j, error)) return false;
    if (j->disk->read_only) return true;
    spares_make_room_to_drain(j);
    spares_measure(j);
    /* With room on the disk, appends run ahead of the spares, and starting need not wait for any. */
    while (j->last_allowed[JOURNAL_GROW] <= j->open && spares_step(j)) continue;
    journal_wake(j);
    return true;
}

struct journal *journal_open(const struct journal_options *options, struct error *error) {
    uint32_t segment_bytes = options->segment_bytes ? options->segment_bytes : JOURNAL_SEGMENT_BYTES;
    ASSERT(powerof2(segment_bytes) && segment_bytes >= 4 * DISK_BLOCK);
    uint64_t least = (uint64_t)SPACE_SEGMENTS_MIN * segment_bytes;
    if (options->max_bytes && options->max_bytes < least) {
        error_set(error, &ERROR_INTERNAL,
                  "a limit of %" PRIu64 " bytes is too small for the journal: the minimum is %" PRIu64
                  " (%g MiB)",
                  options->max_bytes, least, (double)least / MIB);
        return NULL;
    }

    struct journal *j = NEW(struct journal);
    j->options = *options;
    j->disk = options->disk;
    j->segment_bytes = segment_bytes;
    j->writer.file = -1;
    j->first = 1;
    pthread_mutex_init(&j->mutex, NULL);
    pthread_mutex_init(&j->files_mutex, NULL);
    if (!j->disk) {
        journal_resume_at(j, 1, segment_start(j, 1));
        space_update(j);
    } else if (!open_on_disk(j, error)) {
        journal_close(j);
        return NULL;
    }
    return j;
}

void journal_close(struct journal *j) {
    if (j->disk) {
        if (j->writer.file >= 0) j->disk->close(j->disk, j->writer.file);
        open_files_free(j->open_files);
    }
    segments_free(j);
    pthread_mutex_destroy(&j->files_mutex);
    pthread_mutex_destroy(&j->mutex);
    free(j);
}
