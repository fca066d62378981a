#include <errno.h>
#include <fts.h>
#include <sys/stat.h>
#include <zip.h>

#include "workers/archive.h"

enum { FIXED_TIME = 946771200, QUICK_COMPRESSION = 1 };

static int by_name(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

static bool is_excluded(const FTSENT *entry, const char *const *excluded) {
    for (struct stat status; excluded && *excluded; excluded++)
        if (stat(*excluded, &status) == 0 && status.st_dev == entry->fts_statp->st_dev &&
            status.st_ino == entry->fts_statp->st_ino)
            return true;
    return strcmp(entry->fts_name, ".git") == 0 || strcmp(entry->fts_name, "__pycache__") == 0;
}

static bool add_file(zip_t *zip, const char *path, const char *name) {
    zip_source_t *source = zip_source_file(zip, path, 0, 0);
    zip_int64_t index = source ? zip_file_add(zip, name, source, 0) : -1;
    if (index < 0) zip_source_free(source);
    return index >= 0 && zip_file_set_mtime(zip, index, FIXED_TIME, 0) == 0 &&
           zip_file_set_external_attributes(zip, index, 0, ZIP_OPSYS_UNIX, (S_IFREG | 0755U) << 16) == 0 &&
           zip_set_file_compression(zip, index, ZIP_CM_DEFLATE, QUICK_COMPRESSION) == 0;
}

static bool add_files(zip_t *zip, const char *directory, const char *const *excluded, struct error *error) {
    FTS *walk = fts_open((char *[]){(char *)directory, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    bool ok = walk || refuse(error, &ERROR_INTERNAL, "Cannot read %s: %s.", directory, strerror(errno));
    int64_t bytes = 0;
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            ok = refuse(error, &ERROR_INTERNAL, "Cannot read %s: %s.", entry->fts_path,
                        strerror(entry->fts_errno));
        else if (is_excluded(entry, excluded))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && (bytes += entry->fts_statp->st_size) > UNZIPPED_BYTES_MAX)
            ok =
                refuse(error, &ERROR_INTERNAL, "%s holds more than %d bytes.", directory, UNZIPPED_BYTES_MAX);
        else if (entry->fts_info == FTS_F &&
                 !add_file(zip, entry->fts_path, entry->fts_path + strlen(directory) + 1))
            ok = refuse(error, &ERROR_INTERNAL, "Cannot zip %s: %s.", entry->fts_path, zip_strerror(zip));
    }
    ok = ok && (!errno || refuse(error, &ERROR_INTERNAL, "Cannot read %s: %s.", directory, strerror(errno)));
    if (walk) fts_close(walk);
    return ok && (zip_get_num_entries(zip, 0) > 0 ||
                  refuse(error, &ERROR_INTERNAL, "%s holds no files.", directory));
}

static bool read_source(struct arena *a, zip_source_t *source, struct slice *bytes) {
    zip_stat_t status;
    if (zip_source_stat(source, &status) != 0 || zip_source_open(source) != 0) return false;
    char *all = arena_alloc(a, status.size);
    *bytes = slice_at(all, status.size);
    bool whole = zip_source_read(source, all, status.size) == (zip_int64_t)status.size;
    zip_source_close(source);
    return whole;
}

bool archive_pack(struct arena *a, const char *directory, const char *const *excluded, struct slice *bytes,
                  struct error *error) {
    zip_source_t *memory = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = zip_open_from_source(memory, ZIP_TRUNCATE, NULL);
    ASSERT(zip);
    zip_source_keep(memory);
    bool ok = add_files(zip, directory, excluded, error) &&
              (zip_close(zip) == 0 ||
               refuse(error, &ERROR_INTERNAL, "Cannot zip %s: %s.", directory, zip_strerror(zip)));
    if (!ok) zip_discard(zip);
    ok = ok && (read_source(a, memory, bytes) || refuse(error, &ERROR_INTERNAL, "Cannot zip %s.", directory));
    zip_source_free(memory);
    return ok;
}
