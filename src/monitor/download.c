#include "monitor/download.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char *incoming_path(struct arena *a, const struct database *db) {
    return arena_printf(a, "%s.incoming", db->path).ptr;
}

static const char *wal_path(struct arena *a, const char *path) { return arena_printf(a, "%s-wal", path).ptr; }

static void delete_files(struct arena *a, const char *path) {
    unlink(wal_path(a, path));
    unlink(path);
}

void download_drop(struct download *d) {
    if (d->path) {
        if (d->fd >= 0) close(d->fd);
        delete_files(&d->arena, d->path);
    }
    arena_free(&d->arena);
    *d = (struct download){0};
}

void download_clean_up(const struct database *db) {
    struct arena a = {0};
    delete_files(&a, incoming_path(&a, db));
    arena_free(&a);
}

static bool give_up(struct download *d, const char *cause, struct error *error) {
    download_drop(d);
    return refuse(error, &ERROR_UNAVAILABLE, "%s", cause);
}

static bool write_to(struct download *d, const char *path, struct error *error) {
    if (d->fd >= 0) close(d->fd);
    d->fd = path ? open(path, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0600) : -1;
    return !path || d->fd >= 0 || give_up(d, strerror(errno), error);
}

bool download_begin(struct download *d, const struct database *db, uint64_t snapshot, int64_t file_size,
                    struct error *error) {
    download_drop(d);
    if (!database_has_room_beside(db, file_size)) return give_up(d, strerror(ENOSPC), error);
    *d = (struct download){snapshot, file_size, .fd = -1};
    d->path = incoming_path(&d->arena, db);
    return write_to(d, d->path, error);
}

bool download_add(struct download *d, struct slice bytes, struct error *error) {
    ssize_t written = write(d->fd, bytes.ptr, bytes.len);
    if (written != (ssize_t)bytes.len) return give_up(d, strerror(written < 0 ? errno : ENOSPC), error);
    /* Bit by bit, so that no sync of the journal has to wait behind all of it. */
    sync_file_range(d->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    d->received += written;
    if (d->received != d->file_size) return true;
    return (fsync(d->fd) == 0 || give_up(d, strerror(errno), error)) &&
           write_to(d, wal_path(&d->arena, d->path), error);
}

/* Two files cannot be renamed as one. */
static int fold_wal_in(const char *path) {
    sqlite3 *sqlite = NULL;
    int status = sqlite3_open_v2(path, &sqlite, SQLITE_OPEN_READWRITE, NULL);
    if (!status)
        status =
            sqlite3_exec(sqlite, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA wal_checkpoint", NULL, NULL, NULL);
    sqlite3_close(sqlite);
    return status;
}

bool download_install(struct download *d, struct database *db, struct error *error) {
    write_to(d, NULL, error);
    int status = fold_wal_in(d->path);
    if (status) return give_up(d, sqlite3_errstr(status), error);
    database_close(db);
    unlink(wal_path(&d->arena, db->path));
    if (rename(d->path, db->path) != 0) return give_up(d, strerror(errno), error);
    download_drop(d);
    return true;
}
