/* One directory of files, behind an interface so that tests can supply a disk that loses and tears writes.
 * Every function is safe on any thread, and returns 0 (or a file, or a count) or -errno. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

enum disk_mode {
    DISK_READ,
    DISK_READ_DIRECT, /* whole aligned blocks into aligned memory, past the page cache */
    DISK_CREATE,      /* new or emptied; for writing */
    DISK_DIRECT,      /* an existing file, for writing whole aligned blocks from aligned memory */
};

enum { DISK_BLOCK = 4096 };

struct disk {
    const char *path; /* for messages */
    bool read_only;   /* set by its owner: a journal opened on it is replayed, and must not be written to */
    _Atomic bool short_of_descriptors; /* set by the disk: keep no file open that is not in use */
    int (*open)(struct disk *, const char *name, enum disk_mode mode);
    void (*close)(struct disk *, int file);
    int64_t (*size)(struct disk *, int file);
    /* Fewer bytes only at the file's end. Unless it may block, -EAGAIN where it would have to wait for the
     * device. */
    ssize_t (*read)(struct disk *, int file, void *out, size_t len, uint64_t offset, bool may_block);
    int (*write)(struct disk *, int file, const void *bytes, size_t len, uint64_t offset); /* all of it */
    int (*reserve)(struct disk *, int file, uint64_t size);
    int (*sync)(struct disk *, int file);
    int (*rename)(struct disk *, const char *from, const char *to);
    int (*remove)(struct disk *, const char *name);
    int (*sync_directory)(struct disk *);
    int (*list)(struct disk *, void (*found)(void *context, const char *name), void *context);
    int64_t (*free_bytes)(struct disk *);
};

/* The real thing, for a directory that exists. NULL on failure. */
struct disk *system_disk_open(const char *path, struct error *error);
void system_disk_close(struct disk *disk);
