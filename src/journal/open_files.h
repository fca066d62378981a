/* Reads full segments through a few descriptors, however long the log is. Safe on any thread. */
#pragma once

#include "journal/disk.h"

enum { OPEN_FILES_KEPT = 32 };

struct open_files;

struct open_files *open_files_new(struct disk *disk);
void open_files_free(struct open_files *files);
/* All `len` bytes, or -errno: -EAGAIN if it would have to wait and may not. */
int open_files_read(struct open_files *files, uint64_t number, void *out, size_t len, uint64_t offset,
                    bool may_block);
/* For a segment that nobody is reading or will read. */
void open_files_forget(struct open_files *files, uint64_t number);
