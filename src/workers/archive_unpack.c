#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#include "base/file_write.h"
#include "workers/archive.h"

#define NOT_A_ZIP "Could not unzip uploaded file. Please check your file, then try to upload again."

enum { ENTRY_PATH_MAX = 1024, DIRECTORIES_MAX = ZIP_ENTRIES_MAX };

struct entry {
    char *path; /* relative and tidy, with a slash after it */
    zip_uint64_t index;
    mode_t mode;
};

struct unpacking {
    zip_t *zip;
    int root; /* -1 when only checking */
    struct arena arena;
    struct error *error;
    uint64_t bytes, directories;
};

static bool refuse_entry(struct unpacking *u, const char *path, const char *fault) {
    return refuse(u->error, &ERROR_INVALID_PARAMETER, NOT_A_ZIP " The entry %.200s %s.", path, fault);
}

static bool refuse_size(struct unpacking *u) {
    return refuse(u->error, &ERROR_INVALID_PARAMETER, "Unzipped size must be smaller than %d bytes",
                  UNZIPPED_BYTES_MAX);
}

static bool cannot_write(struct unpacking *u, const char *path) {
    return refuse(u->error, &ERROR_UNAVAILABLE, "Cannot unpack %.200s: %s.", path, strerror(errno));
}

/* Windows' own tools have written backslashes. */
static bool tidy_path(struct unpacking *u, const char *name, struct entry *entry) {
    char *slashed = (char *)arena_copy(&u->arena, slice_of(name)).ptr, *end;
    for (char *at = slashed; (at = strchr(at, '\\'));) *at = '/';
    struct slice rest = slice_of(slashed), part;
    if (*slashed == '/') return refuse_entry(u, name, "has an absolute path");
    if (rest.len > ENTRY_PATH_MAX) return refuse_entry(u, name, "has too long a path");
    if (slice_ends_with(rest, S("/"))) entry->mode = S_IFDIR;
    entry->path = end = arena_alloc(&u->arena, rest.len + 2);
    while (slice_next(&rest, '/', &part)) {
        if (slice_is(part, "..")) return refuse_entry(u, name, "leads out of the function's folder");
        if (part.len > NAME_MAX) return refuse_entry(u, name, "has too long a name");
        if (!part.len || slice_is(part, ".")) continue;
        end = mempcpy(end, part.ptr, part.len);
        *end++ = '/';
    }
    *end = '\0';
    return *entry->path || S_ISDIR(entry->mode) || refuse_entry(u, name, "has no name");
}

static bool read_entry(struct unpacking *u, zip_uint64_t index, struct entry *entry) {
    zip_uint8_t system;
    zip_uint32_t attributes;
    const char *name = zip_get_name(u->zip, index, 0);
    if (!name || zip_file_get_external_attributes(u->zip, index, 0, &system, &attributes) != 0)
        return refuse(u->error, &ERROR_INVALID_PARAMETER, NOT_A_ZIP);
    *entry = (struct entry){.index = index, .mode = system == ZIP_OPSYS_UNIX ? attributes >> 16 : 0};
    return tidy_path(u, name, entry);
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const struct entry *)a)->path, ((const struct entry *)b)->path);
}

/* Those that the entry before it did not make. */
static bool make_directories(struct unpacking *u, char *path, const char *previous) {
    size_t shared = 0;
    while (path[shared] && path[shared] == previous[shared]) shared++;
    for (char *slash = path + shared; (slash = strchr(slash, '/')); slash++) {
        if (++u->directories > DIRECTORIES_MAX) return refuse_entry(u, path, "is one folder too many");
        *slash = '\0';
        if (u->root >= 0 && mkdirat(u->root, path, 0700) != 0) return cannot_write(u, path);
        *slash = '/';
    }
    return true;
}

/* To `fd` unless that is -1, and the first bytes to `head` as a C string. */
static bool expand(struct unpacking *u, const struct entry *entry, const char *path, int fd,
                   char head[PATH_MAX]) {
    char bytes[32 * KIB];
    zip_file_t *file = zip_fopen_index(u->zip, entry->index, 0);
    if (!file) return refuse_entry(u, path, "is encrypted, or compressed in an unknown way");
    bool ok = true;
    *head = '\0';
    for (zip_int64_t len; ok && (len = zip_fread(file, bytes, sizeof bytes)) != 0;) {
        ok = len > 0 || refuse_entry(u, path, "is damaged");
        if (ok && !*head) *(char *)mempcpy(head, bytes, MIN(len, PATH_MAX - 1)) = '\0';
        ok = ok && ((u->bytes += (uint64_t)len) <= UNZIPPED_BYTES_MAX || refuse_size(u));
        ok = ok && (fd < 0 || file_write(fd, slice_at(bytes, (size_t)len)) || cannot_write(u, path));
    }
    zip_fclose(file);
    return ok;
}

/* A link may point anywhere: nothing is written through one, and confinement decides what it can reach. */
static bool write_file(struct unpacking *u, const struct entry *entry, const char *path) {
    char head[PATH_MAX];
    if (S_ISLNK(entry->mode))
        return expand(u, entry, path, -1, head) && (*head || refuse_entry(u, path, "is a link to nothing")) &&
               (u->root < 0 || symlinkat(head, u->root, path) == 0 || cannot_write(u, path));
    if (u->root < 0) return expand(u, entry, path, -1, head);
    /* All are executable, since many tools that make zips keep no modes. */
    int fd = openat(u->root, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500);
    bool ok = fd >= 0 ? expand(u, entry, path, fd, head) : cannot_write(u, path);
    if (fd >= 0) close(fd);
    return ok;
}

/* In order of path, what lies below an entry comes straight after it. */
static bool write_entries(struct unpacking *u, struct entry *entries, size_t count) {
    qsort(entries, count, sizeof *entries, by_path);
    const char *previous = "";
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        bool is_directory = S_ISDIR(entry->mode);
        char *path =
            (char *)arena_copy(&u->arena, slice_at(entry->path, strlen(entry->path) - !is_directory)).ptr;
        bool has_more_below =
            entry + 1 < entries + count && slice_starts_with(slice_of(entry[1].path), slice_of(entry->path));
        if (!is_directory && (has_more_below || strcmp(entry->path, previous) == 0))
            return refuse_entry(u, path, "is there twice, or is both a file and a folder");
        if (!make_directories(u, path, previous) || (!is_directory && !write_file(u, entry, path)))
            return false;
        previous = entry->path;
    }
    return true;
}

static bool unpack(struct unpacking *u) {
    size_t count = (size_t)zip_get_num_entries(u->zip, 0);
    if (count == 0)
        return refuse(u->error, &ERROR_INVALID_PARAMETER, "Uploaded file must be a non-empty zip");
    if (count > ZIP_ENTRIES_MAX)
        return refuse(u->error, &ERROR_INVALID_PARAMETER, "A zip may hold at most %d files.",
                      ZIP_ENTRIES_MAX);
    struct entry *entries = ARENA_ARRAY(&u->arena, struct entry, count);
    for (size_t i = 0; i < count; i++)
        if (!read_entry(u, i, &entries[i])) return false;
    return write_entries(u, entries, count);
}

bool archive_unpack(struct slice zip, const char *directory, struct error *error) {
    struct unpacking u = {.root = -1, .error = error};
    zip_source_t *source = zip_source_buffer_create(zip.ptr, zip.len, 0, NULL);
    u.zip = source ? zip_open_from_source(source, ZIP_RDONLY, NULL) : NULL;
    if (!u.zip) {
        zip_source_free(source);
        return refuse(error, &ERROR_INVALID_PARAMETER, NOT_A_ZIP);
    }
    if (directory) u.root = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool ok = directory && u.root < 0 ? cannot_write(&u, directory) : unpack(&u);
    if (u.root >= 0) close(u.root);
    zip_discard(u.zip);
    arena_free(&u.arena);
    return ok;
}
