/* The names of the journal's files, and whole-file operations on them. These return 0 or a size, or -errno.
 */
#pragma once

#include "journal/disk.h"

enum file_kind { FILE_SEGMENT, FILE_SUMMARY, FILE_KINDS };

/* A new segment has this name until it is whole, so a numbered file that is short has been damaged. */
#define UNFINISHED_SEGMENT "spare.tmp"

/* Whoever makes a journal's directory may put this file in it, and the journal removes it once it has a
 * segment. So a directory with neither has lost its files. */
#define NOT_BEGUN_MARK "not-begun"

struct file_name {
    char text[32];
};

struct file_name file_name(enum file_kind kind, uint64_t number);
MUST_USE bool file_name_parse(const char *name, enum file_kind *kind, uint64_t *number);

int64_t file_size(struct disk *disk, struct file_name name);
/* Reads the first `len` bytes; -ENODATA if there are fewer. */
int file_load(struct disk *disk, struct file_name name, void *out, size_t len);
int file_sync(struct disk *disk, struct file_name name);
/* A file that is not there counts as removed. */
int file_remove(struct disk *disk, struct file_name name);
/* Both the file and its name are durable on success. */
int file_create_segment(struct disk *disk, uint64_t number, uint32_t size);

/* Sets "PATH/NAME: " and the rest as the error, and returns false. */
#define file_refuse(error, disk, number, ...) (file_error(error, disk, number, __VA_ARGS__), false)
PRINTF_LIKE(4)
void file_error(struct error *error, const struct disk *disk, uint64_t number, const char *format, ...);
