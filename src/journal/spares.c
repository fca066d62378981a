#include "journal/spares.h"

#include <errno.h>

#include "base/log.h"
#include "journal/open_files.h"
#include "journal/segments.h"
#include "journal/space.h"

enum {
    /* Counted beyond the reserves. */
    SPARES_WANTED = 2,
    SPARES_MAX = 4,
    /* A sync queues behind a step, so they are small and spread over the first half of the segment before. */
    PREWRITE_STEPS = 64,
    PREWRITE_PACE = 2,
    NOTHING_TO_DO = 1, /* beside 0 and -errno */
};

void spares_measure(struct journal *j) {
    int64_t free_bytes = j->disk->free_bytes(j->disk);
    journal_lock(j);
    j->free_bytes = (uint64_t)MAX(free_bytes, 0);
    space_update(j);
    journal_unlock(j);
}

static uint64_t last_reserved(const struct journal *j) { return j->open + space_reserve(j, JOURNAL_GROW); }

static bool wants_recycled(const struct journal *j) {
    bool over_budget = j->secured > space_budget_last(j, 0);
    return j->secured < last_reserved(j) + (over_budget ? 0 : SPARES_MAX);
}

/* With files_mutex, as is create_next. */
static int retire_first(struct journal *j) {
    journal_lock(j);
    uint64_t number = j->first, spare = j->secured + 1;
    bool ready = number < j->released && segment_get(j, number)->readers == 0;
    bool has_summary = segment_get(j, number)->summary_bytes, recycle = wants_recycled(j);
    journal_unlock(j);
    if (!ready) return NOTHING_TO_DO;

    struct disk *disk = j->disk;
    struct file_name name = file_name(FILE_SEGMENT, number);
    open_files_forget(j->open_files, number);
    int rc = has_summary ? file_remove(disk, file_name(FILE_SUMMARY, number)) : 0;
    if (rc < 0) return rc;
    rc = recycle ? disk->rename(disk, name.text, file_name(FILE_SEGMENT, spare).text)
                 : file_remove(disk, name);
    if (rc < 0 && rc != -ENOENT) return rc;
    /* A removal too, or the file system saves up the freeing of many segments for one sync of the log. */
    if (rc == 0) rc = disk->sync_directory(disk);

    journal_lock(j);
    segments_drop_first(j);
    if (recycle && rc == 0) segment_get(j, ++j->secured)->recycled = true;
    space_update(j);
    j->surplus_removals += !recycle && !space_is_short(j);
    journal_unlock(j);
    return rc;
}

static int create_next(struct journal *j) {
    int rc = file_create_segment(j->disk, j->secured + 1, j->segment_bytes);
    journal_lock(j);
    j->create_failed = rc < 0;
    if (rc == 0) {
        j->secured++;
        j->free_bytes -= MIN(j->free_bytes, j->segment_bytes);
    }
    space_update(j);
    journal_unlock(j);
    return rc;
}

static bool can_create_up_to(struct journal *j, uint64_t last) {
    journal_lock(j);
    bool can = j->secured < MIN(last, space_budget_last(j, 0)) && space_free_segments(j) > 0;
    journal_unlock(j);
    return can;
}

static bool step_towards(struct journal *j, uint64_t last) {
    int rc = retire_first(j);
    if (rc != 0 && can_create_up_to(j, last)) rc = create_next(j);
    if (rc == NOTHING_TO_DO) return false;
    if (rc < 0 && rc != j->last_failure) {
        log_warning("%s: cannot prepare a spare segment: %s", j->disk->path, strerror(-rc));
    }
    j->last_failure = rc;
    return rc == 0;
}

bool spares_step(struct journal *j) {
    pthread_mutex_lock(&j->files_mutex);
    spares_measure(j);
    journal_lock(j);
    uint64_t last = last_reserved(j) + SPARES_WANTED;
    journal_unlock(j);
    bool worked = step_towards(j, last);
    pthread_mutex_unlock(&j->files_mutex);
    return worked;
}

static void drop_summary(struct journal *j, uint64_t number) {
    struct segment *segment = segment_get(j, number);
    if (!segment->summary_bytes || file_remove(j->disk, file_name(FILE_SUMMARY, number)) < 0) return;
    j->summary_bytes -= segment->summary_bytes;
    segment->summary_bytes = 0;
}

void spares_make_room_to_drain(struct journal *j) {
    if (!j->options.max_bytes) return;
    uint64_t budget_last = j->kept - 1 + j->options.max_bytes / j->segment_bytes;
    for (uint64_t number = j->kept; j->options.replica && number < j->open; number++)
        if (space_budget_last(j, 0) < MIN(last_reserved(j), budget_last)) drop_summary(j, number);
    if (j->open <= budget_last) return;
    spares_measure(j);
    while (j->secured < last_reserved(j) && space_free_segments(j) > 0 && create_next(j) == 0) continue;
}

int spares_claim(struct journal *j, uint64_t number) {
    journal_lock(j);
    uint64_t last = number + space_reserve(j, JOURNAL_GROW) + 1;
    bool ready = j->secured >= last && j->prewriting == 0;
    j->prewriting = 0;
    journal_unlock(j);
    if (ready) return 0;

    /* Maintenance is behind. Its work is done here, reserves included, lest appends run on without them. */
    pthread_mutex_lock(&j->files_mutex);
    spares_measure(j);
    while (j->secured < last && step_towards(j, last)) continue;
    int rc = j->secured < number ? create_next(j) : 0;
    pthread_mutex_unlock(&j->files_mutex);
    return rc;
}

void spares_want_prewritten(struct journal *j, uint64_t number) {
    journal_lock(j);
    bool wanted = number <= j->secured && !segment_get(j, number)->recycled;
    j->prewriting = wanted ? number : 0;
    j->prewritten_bytes = j->prewrite_due = 0;
    journal_unlock(j);
}

static uint32_t prewrite_step_bytes(const struct journal *j) {
    return MAX(j->segment_bytes / PREWRITE_STEPS, DISK_BLOCK);
}

void spares_pace_prewriting(struct journal *j, size_t written) {
    uint32_t due = (uint32_t)(PREWRITE_PACE * written / prewrite_step_bytes(j) * prewrite_step_bytes(j));
    journal_lock(j);
    bool more = j->prewriting && due > j->prewrite_due;
    j->prewrite_due = due;
    journal_unlock(j);
    if (more) journal_wake(j);
}

static int write_zeroes(struct journal *j, uint64_t number, size_t offset, size_t len) {
    struct disk *disk = j->disk;
    int file = disk->open(disk, file_name(FILE_SEGMENT, number).text, DISK_DIRECT);
    if (file < 0) return file;
    char *zeroes = pages_map(len);
    int rc = disk->write(disk, file, zeroes, len, offset);
    if (rc == 0 && offset + len == j->segment_bytes) rc = disk->sync(disk, file);
    pages_unmap(zeroes, len);
    disk->close(disk, file);
    return rc;
}

bool spares_prewrite_step(struct journal *j) {
    pthread_mutex_lock(&j->files_mutex);
    journal_lock(j);
    uint32_t offset = j->prewritten_bytes, len = prewrite_step_bytes(j);
    uint64_t number = offset < j->prewrite_due ? j->prewriting : 0;
    journal_unlock(j);
    if (number) {
        int rc = write_zeroes(j, number, offset, len);
        journal_lock(j);
        j->prewritten_bytes = offset + len;
        if (rc < 0 || j->prewritten_bytes == j->segment_bytes) j->prewriting = 0; /* it works as it is */
        journal_unlock(j);
    }
    pthread_mutex_unlock(&j->files_mutex);
    return number != 0;
}
