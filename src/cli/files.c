#include "cli/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot(struct error *error, const char *verb, const char *path) {
    return complain(error, "Cannot %s %s: %s.", verb, path, strerror(errno));
}

const char *path_absolute(struct arena *a, const char *path) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved)) return arena_copy(a, slice_of(resolved)).ptr;
    return path[0] != '/' && getcwd(resolved, sizeof resolved) ? path_join(a, resolved, path) : path;
}

bool path_is_missing(const char *path) { return access(path, F_OK) != 0 && errno == ENOENT; }

static void close_file(void *fd) { close(*(int *)fd); }

int file_open(struct arena *a, const char *path, int flags) {
    int *fd = ARENA_NEW(a, int);
    *fd = open(path, flags | O_CLOEXEC, 0600);
    if (*fd >= 0) arena_defer(a, close_file, fd);
    return *fd;
}

bool file_read_rest(struct arena *a, int fd, const char *name, size_t max_len, struct slice *contents,
                    struct error *error) {
    enum { STEP = 4 * KIB };
    struct buffer text = {0};
    ssize_t got;
    while ((got = read(fd, buffer_room(&text, STEP), STEP)) > 0 && text.len <= max_len)
        text.len += (size_t)got;
    bool ok = got >= 0 || cannot(error, "read", name);
    *contents = arena_take_buffer(a, &text);
    return ok && (contents->len <= max_len || complain(error, "%s is larger than %zu bytes.", name, max_len));
}

bool file_read(struct arena *a, const char *path, size_t max_len, struct slice *contents,
               struct error *error) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return cannot(error, "read", path);
    bool ok = file_read_rest(a, fd, path, max_len, contents, error);
    close(fd);
    return ok;
}

/* Makes the name of `path` durable. */
static bool sync_parent(const char *path, struct error *error) {
    struct arena a = {0};
    const char *parent = dirname((char *)arena_copy(&a, slice_of(path)).ptr);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || cannot(error, "sync", parent);
    if (fd >= 0) close(fd);
    arena_free(&a);
    return ok;
}

bool file_replace(const char *path, struct slice contents, struct error *error) {
    struct arena a = {0};
    const char *draft = arena_printf(&a, "%s" FILE_DRAFT_SUFFIX, path).ptr;
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && file_write(fd, contents) && fsync(fd) == 0 && rename(draft, path) == 0) ||
              cannot(error, "write", path);
    if (fd >= 0) close(fd);
    if (!ok) unlink(draft);
    arena_free(&a);
    return ok && sync_parent(path, error);
}

bool file_create(const char *path, struct error *error) {
    int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0) return cannot(error, "create", path);
    close(fd);
    return sync_parent(path, error);
}

bool file_rename(const char *from, const char *to, struct error *error) {
    return (rename(from, to) == 0 || cannot(error, "rename", from)) && sync_parent(to, error);
}

bool directory_make(const char *path, struct error *error) {
    struct arena a = {0};
    bool ok = true;
    for (const char *end = path; ok && *end;) {
        end = strchrnul(end + 1, '/');
        const char *part = arena_copy(&a, slice_at(path, (size_t)(end - path))).ptr;
        if (!path_is_missing(part)) continue;
        ok = (mkdir(part, 0700) == 0 || errno == EEXIST || cannot(error, "create", part)) &&
             sync_parent(part, error);
    }
    arena_free(&a);
    return ok;
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

const char **directory_list(struct arena *a, const char *path, struct error *error) {
    struct dirent **entries;
    int count = scandir(path, &entries, is_child, alphasort);
    if (count < 0) {
        cannot(error, "list", path);
        return NULL;
    }
    const char **names = ARENA_ARRAY(a, const char *, (size_t)count + 1);
    for (int i = 0; i < count; i++) {
        names[i] = arena_copy(a, slice_of(entries[i]->d_name)).ptr;
        free(entries[i]);
    }
    free(entries);
    return names;
}
