#include "monitor/download.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char *incoming_path(struct arena *a, const struct database *db) {
    return arena_printf(a, "%s.incoming", db->path).ptr;
}

void download_drop(struct download *d) {
    if (d->path) {
        close(d->fd);
        unlink(d->path);
    }
    arena_free(&d->arena);
    *d = (struct download){0};
}

void download_clean_up(const struct database *db) {
    struct arena a = {0};
    unlink(incoming_path(&a, db));
    arena_free(&a);
}

static bool give_up(struct download *d, int cause, struct error *error) {
    download_drop(d);
    return refuse(error, &ERROR_UNAVAILABLE, "%s", strerror(cause));
}

bool download_begin(struct download *d, const struct database *db, uint64_t snapshot, int64_t size,
                    struct error *error) {
    download_drop(d);
    if (!database_has_room_beside(db, size)) return give_up(d, ENOSPC, error);
    const char *path = incoming_path(&d->arena, db);
    d->fd = open(path, O_CREAT | O_TRUNC | O_WRONLY | O_CLOEXEC, 0600);
    if (d->fd < 0) return give_up(d, errno, error);
    d->path = path;
    d->snapshot = snapshot;
    d->size = size;
    return true;
}

bool download_add(struct download *d, struct slice bytes, struct error *error) {
    ssize_t written = write(d->fd, bytes.ptr, bytes.len);
    if (written != (ssize_t)bytes.len) return give_up(d, written < 0 ? errno : ENOSPC, error);
    /* Bit by bit, so that no sync of the journal has to wait behind all of it. */
    sync_file_range(d->fd, d->received, written, SYNC_FILE_RANGE_WRITE);
    d->received += written;
    return true;
}

bool download_install(struct download *d, struct database *db, struct error *error) {
    if (fsync(d->fd) != 0) return give_up(d, errno, error);
    database_close(db);
    unlink(arena_printf(&d->arena, "%s-wal", db->path).ptr);
    if (rename(d->path, db->path) != 0) return give_up(d, errno, error);
    download_drop(d);
    return true;
}
