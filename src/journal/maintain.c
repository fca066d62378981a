/* The work that no request waits for. */
#include "base/log.h"
#include "journal/segments.h"
#include "journal/space.h"
#include "journal/spares.h"
#include "journal/summary.h"

/* The next segment to summarise, kept from being recycled; 0 if there is none. */
static uint64_t take_unsummarised(struct journal *j, struct segment_image **image) {
    journal_lock(j);
    /* Not the oldest: under steady traffic it is about to be trimmed. */
    uint64_t number = MAX(j->summary_next, j->kept + 1);
    while (number < j->writing && segment_get(j, number)->summarised) number++;
    bool found = number < j->writing;
    j->summary_next = number + found;
    if (found) {
        struct segment *segment = segment_get(j, number);
        segment->readers++;
        *image = segment->image;
        if (*image) (*image)->users++;
    }
    journal_unlock(j);
    return found ? number : 0;
}

static bool build_summary(struct journal *j, uint64_t number, const struct segment_image *image,
                          struct buffer *out) {
    char *bytes = image ? image->bytes : pages_map(j->segment_bytes);
    struct file_name name = file_name(FILE_SEGMENT, number);
    int rc = image ? 0 : file_load(j->disk, name, bytes, j->segment_bytes);
    struct scan scan = {slice_at(bytes, j->segment_bytes), segment_start(j, number)};
    bool built = rc == 0 && summary_build(&scan, out);
    if (!image) pages_unmap(bytes, j->segment_bytes);
    if (rc < 0) log_error("%s/%s: cannot read: %s", j->disk->path, name.text, strerror(-rc));
    if (rc == 0 && !built) log_error("%s/%s: damaged at offset %zu", j->disk->path, name.text, scan.offset);
    return built;
}

static void set_summary_bytes(struct journal *j, uint64_t number, size_t len) {
    struct segment *segment = segment_get(j, number);
    j->summary_bytes = j->summary_bytes - segment->summary_bytes + len;
    segment->summary_bytes = (uint32_t)len;
    space_update(j);
}

/* A summary only saves time, so it never takes room that appends are about to need. */
static bool make_room(struct journal *j, uint64_t number, size_t len) {
    journal_lock(j);
    uint64_t needed = MAX(j->secured, j->open + space_reserve(j, JOURNAL_GROW));
    bool fits =
        len <= summary_len_max(j->segment_bytes) && !space_is_short(j) && space_budget_last(j, len) >= needed;
    if (fits) set_summary_bytes(j, number, len);
    journal_unlock(j);
    return fits;
}

static void write_summary(struct journal *j, uint64_t number, struct slice bytes) {
    struct disk *disk = j->disk;
    struct file_name name = file_name(FILE_SUMMARY, number);
    int file = disk->open(disk, name.text, DISK_CREATE);
    int rc = file < 0 ? file : disk->write(disk, file, bytes.ptr, bytes.len, 0);
    if (file >= 0) disk->close(disk, file);
    if (rc == 0 || file_remove(disk, name) < 0) return;
    journal_lock(j);
    set_summary_bytes(j, number, 0);
    journal_unlock(j);
}

static bool summarise_step(struct journal *j) {
    struct segment_image *image = NULL;
    uint64_t number = take_unsummarised(j, &image);
    if (!number) return false;

    struct buffer summary = {0};
    if (build_summary(j, number, image, &summary) && make_room(j, number, summary.len)) {
        write_summary(j, number, buffer_slice(&summary));
    }
    buffer_free(&summary);

    journal_lock(j);
    segment_get(j, number)->readers--;
    if (image) image_release(j, image);
    journal_unlock(j);
    return true;
}

bool journal_maintain(struct journal *j) {
    return j->disk && (spares_step(j) || summarise_step(j) || spares_prewrite_step(j));
}

uint64_t journal_surplus_removals(const struct journal *j) { return j->surplus_removals; }
