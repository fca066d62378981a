#include "journal/open_files.h"

#include <errno.h>
#include <pthread.h>

#include "journal/files.h"

struct slot {
    uint64_t number; /* 0 if empty */
    uint64_t used_at;
    int file, users;
};

struct open_files {
    struct disk *disk;
    pthread_mutex_t mutex; /* never held during I/O */
    uint64_t uses;
    struct slot slots[OPEN_FILES_KEPT];
};

struct open_files *open_files_new(struct disk *disk) {
    struct open_files *files = NEW(struct open_files);
    files->disk = disk;
    pthread_mutex_init(&files->mutex, NULL);
    return files;
}

static void close_slot(struct open_files *files, struct slot slot) {
    if (slot.number) files->disk->close(files->disk, slot.file);
}

void open_files_free(struct open_files *files) {
    for (size_t i = 0; i < OPEN_FILES_KEPT; i++) close_slot(files, files->slots[i]);
    pthread_mutex_destroy(&files->mutex);
    free(files);
}

static struct slot *find(struct open_files *files, uint64_t number) {
    for (struct slot *slot = files->slots; slot < files->slots + OPEN_FILES_KEPT; slot++) {
        if (slot->number == number) return slot;
    }
    return NULL;
}

/* Keeps a file that was just opened in place of the stalest, or closes it if it is a second, all are busy or
 * descriptors are short.
 */
static void keep(struct open_files *files, uint64_t number, int file) {
    pthread_mutex_lock(&files->mutex);
    struct slot unwanted = {number, ++files->uses, file}, *stalest = NULL;
    for (struct slot *slot = files->slots; slot < files->slots + OPEN_FILES_KEPT; slot++) {
        if (slot->users == 0 && (!stalest || slot->used_at < stalest->used_at)) stalest = slot;
    }
    if (stalest && !find(files, number) && !files->disk->short_of_descriptors) {
        struct slot evicted = *stalest;
        *stalest = unwanted;
        unwanted = evicted;
    }
    pthread_mutex_unlock(&files->mutex);
    close_slot(files, unwanted);
}

int open_files_read(struct open_files *files, uint64_t number, void *out, size_t len, uint64_t offset,
                    bool may_block) {
    struct disk *disk = files->disk;
    pthread_mutex_lock(&files->mutex);
    struct slot *slot = find(files, number);
    if (slot) {
        slot->users++;
        slot->used_at = ++files->uses;
    }
    pthread_mutex_unlock(&files->mutex);
    if (!slot && !may_block) return -EAGAIN; /* opening may wait for the device too */

    int file = slot ? slot->file : disk->open(disk, file_name(FILE_SEGMENT, number).text, DISK_READ);
    if (file < 0) return file;
    ssize_t got = disk->read(disk, file, out, len, offset, may_block);
    if (slot) {
        pthread_mutex_lock(&files->mutex);
        slot->users--;
        pthread_mutex_unlock(&files->mutex);
    } else {
        keep(files, number, file);
    }
    if (got < 0) return (int)got;
    return (size_t)got == len ? 0 : -ENODATA;
}

void open_files_forget(struct open_files *files, uint64_t number) {
    struct slot unwanted = {0};
    pthread_mutex_lock(&files->mutex);
    struct slot *slot = find(files, number);
    if (slot) {
        ASSERT(slot->users == 0);
        unwanted = *slot;
        *slot = (struct slot){0};
    }
    pthread_mutex_unlock(&files->mutex);
    close_slot(files, unwanted);
}
