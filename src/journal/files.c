#include "journal/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const char *const extensions[FILE_KINDS] = {[FILE_SEGMENT] = "journal", [FILE_SUMMARY] = "summary"};

struct file_name file_name(enum file_kind kind, uint64_t number) {
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%010" PRIu64 ".%s", number, extensions[kind]);
    return name;
}

bool file_name_parse(const char *name, enum file_kind *kind, uint64_t *number) {
    *number = strtoull(name, NULL, 10);
    if (*number == 0 || *number >> 40) return false; /* its positions would not fit */
    for (*kind = 0; *kind < FILE_KINDS; (*kind)++) {
        if (strcmp(name, file_name(*kind, *number).text) == 0) return true;
    }
    return false;
}

int64_t file_size(struct disk *disk, struct file_name name) {
    int file = disk->open(disk, name.text, DISK_READ);
    if (file < 0) return file;
    int64_t size = disk->size(disk, file);
    disk->close(disk, file);
    return size;
}

int file_load(struct disk *disk, struct file_name name, void *out, size_t len) {
    int file = disk->open(disk, name.text, DISK_READ);
    if (file < 0) return file;
    ssize_t got = disk->read(disk, file, out, len, 0, true);
    disk->close(disk, file);
    if (got < 0) return (int)got;
    return (size_t)got == len ? 0 : -ENODATA;
}

int file_sync(struct disk *disk, struct file_name name) {
    int file = disk->open(disk, name.text, DISK_DIRECT);
    if (file < 0) return file;
    int rc = disk->sync(disk, file);
    disk->close(disk, file);
    return rc;
}

int file_remove(struct disk *disk, struct file_name name) {
    int rc = disk->remove(disk, name.text);
    return rc == -ENOENT ? 0 : rc;
}

int file_create_segment(struct disk *disk, uint64_t number, uint32_t size) {
    int file = disk->open(disk, UNFINISHED_SEGMENT, DISK_CREATE);
    if (file < 0) return file;
    int rc = disk->reserve(disk, file, size);
    if (rc == 0) rc = disk->sync(disk, file);
    disk->close(disk, file);
    if (rc == 0) rc = disk->rename(disk, UNFINISHED_SEGMENT, file_name(FILE_SEGMENT, number).text);
    if (rc == 0) return disk->sync_directory(disk);
    disk->remove(disk, UNFINISHED_SEGMENT);
    return rc;
}

void file_error(struct error *error, const struct disk *disk, uint64_t number, const char *format, ...) {
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(error, &ERROR_INTERNAL, "%s/%s: %s", disk->path, file_name(FILE_SEGMENT, number).text, cause);
}
