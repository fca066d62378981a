#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "journal/descriptor_reserve.h"
#include "journal/disk.h"

struct system_disk {
    struct disk disk;
    int directory;
    struct descriptor_reserve reserve;
    char path[];
};

static int directory_of(struct disk *disk) { return CONTAINER_OF(disk, struct system_disk, disk)->directory; }
static struct descriptor_reserve *reserve_of(struct disk *disk) {
    return &CONTAINER_OF(disk, struct system_disk, disk)->reserve;
}
static int or_errno(int result) { return result < 0 ? -errno : result; }

static int open_with(struct disk *disk, const char *name, int flags) {
    int file;
    do file = or_errno((int)TEMP_FAILURE_RETRY(openat(directory_of(disk), name, flags | O_CLOEXEC, 0600)));
    while (file == -EMFILE && descriptor_reserve_give_up(reserve_of(disk)));
    disk->short_of_descriptors = !descriptor_reserve_fill(reserve_of(disk));
    return file;
}

static int open_file(struct disk *disk, const char *name, enum disk_mode mode) {
    if (mode == DISK_READ) return open_with(disk, name, O_RDONLY);
    if (mode == DISK_READ_DIRECT) {
        int file = open_with(disk, name, O_RDONLY | O_DIRECT);
        return file == -EINVAL ? open_with(disk, name, O_RDONLY) : file;
    }
    if (mode == DISK_CREATE) return open_with(disk, name, O_WRONLY | O_CREAT | O_TRUNC);
    int file = open_with(disk, name, O_WRONLY | O_DIRECT);
    if (file == -EINVAL) return open_with(disk, name, O_WRONLY); /* a file system without direct writes */
    /* Pages left by earlier reads would have to be dropped by each write in turn. */
    if (file >= 0) posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    return file;
}

static void close_file(struct disk *disk, int file) { descriptor_reserve_close(reserve_of(disk), file); }

static int64_t size_of_file(UNUSED struct disk *disk, int file) {
    struct stat status;
    return fstat(file, &status) < 0 ? -errno : status.st_size;
}

static ssize_t read_file(UNUSED struct disk *disk, int file, void *out, size_t len, uint64_t offset,
                         bool may_block) {
    size_t done = 0;
    while (done < len) {
        struct iovec rest = {(char *)out + done, len - done};
        ssize_t got =
            TEMP_FAILURE_RETRY(preadv2(file, &rest, 1, (off_t)(offset + done), may_block ? 0 : RWF_NOWAIT));
        if (got < 0) return errno == EOPNOTSUPP && !may_block ? -EAGAIN : -errno;
        /* Some kernels say 0 for "would wait", so only a read that may block can find the end. */
        if (got == 0) return may_block ? (ssize_t)done : -EAGAIN;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

static int write_file(UNUSED struct disk *disk, int file, const void *bytes, size_t len, uint64_t offset) {
    for (size_t done = 0; done < len;) {
        ssize_t put =
            TEMP_FAILURE_RETRY(pwrite(file, (const char *)bytes + done, len - done, (off_t)(offset + done)));
        if (put <= 0) return put < 0 ? -errno : -EIO;
        done += (size_t)put;
    }
    return 0;
}

static int reserve_file(UNUSED struct disk *disk, int file, uint64_t size) {
    int failure;
    do failure = posix_fallocate(file, 0, (off_t)size);
    while (failure == EINTR);
    return -failure;
}

static int sync_file(UNUSED struct disk *disk, int file) { return or_errno(fdatasync(file)); }

static int rename_file(struct disk *disk, const char *from, const char *to) {
    return or_errno(renameat(directory_of(disk), from, directory_of(disk), to));
}

static int remove_file(struct disk *disk, const char *name) {
    return or_errno(unlinkat(directory_of(disk), name, 0));
}

static int sync_directory(struct disk *disk) { return or_errno(fsync(directory_of(disk))); }

static int list_files(struct disk *disk, void (*found)(void *context, const char *name), void *context) {
    struct dirent **entries;
    int count = scandirat(directory_of(disk), ".", &entries, NULL, NULL);
    if (count < 0) return -errno;
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.') found(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

static int64_t free_bytes(struct disk *disk) {
    struct statvfs status;
    if (fstatvfs(directory_of(disk), &status) < 0) return -errno;
    if (status.f_blocks == 0) return INT64_MAX; /* the file system has no size, as an unlimited tmpfs */
    return (int64_t)(status.f_bavail * status.f_frsize);
}

struct disk *system_disk_open(const char *path, struct error *error) {
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        error_set(error, &ERROR_INTERNAL, "%s: cannot open the directory: %s", path, strerror(errno));
        return NULL;
    }
    size_t path_size = strlen(path) + 1;
    struct system_disk *system = allocate(sizeof *system + path_size);
    system->directory = directory;
    descriptor_reserve_init(&system->reserve, directory);
    system->disk = (struct disk){
        .path = memcpy(system->path, path, path_size),
        .open = open_file,
        .close = close_file,
        .size = size_of_file,
        .read = read_file,
        .write = write_file,
        .reserve = reserve_file,
        .sync = sync_file,
        .rename = rename_file,
        .remove = remove_file,
        .sync_directory = sync_directory,
        .list = list_files,
        .free_bytes = free_bytes,
    };
    return &system->disk;
}

void system_disk_close(struct disk *disk) {
    descriptor_reserve_free(reserve_of(disk));
    close(directory_of(disk));
    free(CONTAINER_OF(disk, struct system_disk, disk));
}
