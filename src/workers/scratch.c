#include "workers/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_write.h"

enum { DEPTH_MAX = 600 };

static void remove_at(int parent, const char *name, int depth) {
    if (unlinkat(parent, name, 0) == 0 || errno != EISDIR || depth > DEPTH_MAX) return;
    UNUSED int opened_up = fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory && fd >= 0) close(fd);
    if (!directory) return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_at(fd, entry->d_name, depth + 1);
    closedir(directory);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void remove_tree(const char *path) { remove_at(AT_FDCWD, path, 0); }

uint64_t tree_bytes(const char *path) {
    uint64_t bytes = 0;
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
            bytes += (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE /
                     (entry->fts_info == FTS_F ? MAX(entry->fts_statp->st_nlink, 1) : 1);
    if (walk) fts_close(walk);
    return bytes;
}

bool write_new_file(const char *path, struct slice contents, struct error *error) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && file_write(fd, contents)) ||
              refuse(error, &ERROR_UNAVAILABLE, "Cannot write %s: %s.", path, strerror(errno));
    if (fd >= 0) close(fd);
    return ok;
}

static char *name_ending(struct arena *a, const char *data_path, const char *ending) {
    return (char *)arena_printf(a, "%s/%sscratch-%s", data_path ? data_path : SCRATCH_PARENT_WITHOUT_DATA,
                                data_path ? "" : "sluice-", ending)
        .ptr;
}

/* A server holds a lock on its own. -1 if another has it, or it is not this user's. */
static int lock_directory(const char *path) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && status.st_uid == geteuid() && flock(fd, LOCK_EX | LOCK_NB) == 0))
        return fd;
    close(fd);
    return -1;
}

static void remove_unless_locked(const char *path) {
    int fd = lock_directory(path);
    if (fd < 0) return;
    remove_tree(path);
    close(fd);
}

void scratch_sweep(const char *data_path) {
    struct arena a = {0};
    const char *prefix = name_ending(&a, data_path, ""), *name = strrchr(prefix, '/') + 1;
    DIR *parent = opendir(arena_copy(&a, slice_at(prefix, (size_t)(name - prefix))).ptr);
    for (const struct dirent *entry; parent && (entry = readdir(parent));)
        if (slice_starts_with(slice_of(entry->d_name), slice_of(name)))
            remove_unless_locked(name_ending(&a, data_path, entry->d_name + strlen(name)));
    if (parent) closedir(parent);
    arena_free(&a);
}

struct scratch {
    const char *path;
    int lock;
};

static void close_scratch(void *opened) {
    const struct scratch *scratch = opened;
    remove_tree(scratch->path);
    close(scratch->lock);
}

const char *scratch_open(struct arena *a, const char *data_path, struct error *error) {
    struct scratch *scratch = ARENA_NEW(a, struct scratch);
    char *path = name_ending(a, data_path, "XXXXXX");
    *scratch = (struct scratch){path, mkdtemp(path) ? lock_directory(path) : -1};
    if (scratch->lock < 0) {
        error_set(error, &ERROR_UNAVAILABLE, "Cannot create %s: %s.", path, strerror(errno));
        return NULL;
    }
    arena_defer(a, close_scratch, scratch);
    return path;
}
