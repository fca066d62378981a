#include "support/sim_disk.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/bytes.h"

enum { SECTOR = 512, NAME_SIZE = 64, HANDLES = 256 };

/* Arrays live in buffers. */
#define ITEMS(type, buffer) ((type *)(void *)(buffer).ptr)
#define ITEM_COUNT(type, buffer) ((buffer).len / sizeof(type))
#define ADD_ITEM(buffer, item) buffer_add(&(buffer), slice_at(&(item), sizeof(item)))

struct unsynced_write {
    size_t offset;
    struct buffer bytes;
};

struct file {
    struct buffer visible, durable;
    struct buffer unsynced; /* of struct unsynced_write */
    struct file *next;
    bool reachable;
};

/* A name in a directory. As a change to one, it moves the file to that name, or with "" removes it. */
struct entry {
    char name[NAME_SIZE];
    struct file *file;
};

struct handle {
    struct file *file;
    enum disk_mode mode;
};

struct sim {
    struct sim_disk public;
    pthread_mutex_t mutex;
    uint64_t random;
    struct file *files;
    struct buffer visible, durable, unsynced; /* the directory: all of struct entry */
    struct handle handles[HANDLES];
};

static struct sim *sim_of(struct disk *disk) { return CONTAINER_OF(disk, struct sim, public.disk); }

static uint64_t random_below(struct sim *s, uint64_t limit) { return scramble(++s->random) % limit; }

/* Contents. */

static void grow_to(struct buffer *content, size_t size) {
    if (size <= content->len) return;
    memset(buffer_room(content, size - content->len), 0, size - content->len);
    content->len = size;
}

static void put_at(struct buffer *content, size_t offset, struct slice bytes) {
    if (bytes.len == 0) return;
    grow_to(content, offset + bytes.len);
    put_bytes(content->ptr + offset, bytes);
}

static void forget_unsynced(struct file *file) {
    for (size_t i = 0; i < ITEM_COUNT(struct unsynced_write, file->unsynced); i++) {
        buffer_free(&ITEMS(struct unsynced_write, file->unsynced)[i].bytes);
    }
    buffer_free(&file->unsynced);
}

static void file_free(struct file *file) {
    forget_unsynced(file);
    buffer_free(&file->visible);
    buffer_free(&file->durable);
    free(file);
}

/* The directory. */

static struct file *find(const struct sim *s, const char *name) {
    for (size_t i = 0; i < ITEM_COUNT(struct entry, s->visible); i++) {
        const struct entry *entry = &ITEMS(struct entry, s->visible)[i];
        if (strcmp(entry->name, name) == 0) return entry->file;
    }
    return NULL;
}

static void apply_change(struct buffer *directory, struct entry change) {
    struct entry *entries = ITEMS(struct entry, *directory);
    size_t kept = 0;
    for (size_t i = 0; i < ITEM_COUNT(struct entry, *directory); i++) {
        if (entries[i].file != change.file && strcmp(entries[i].name, change.name) != 0)
            entries[kept++] = entries[i];
    }
    directory->len = kept * sizeof change;
    if (change.name[0]) ADD_ITEM(*directory, change);
}

static int move_file(struct sim *s, struct file *file, const char *name) {
    if (!file) return -ENOENT;
    struct entry change = {.file = file};
    ASSERT(snprintf(change.name, NAME_SIZE, "%s", name) < NAME_SIZE);
    apply_change(&s->visible, change);
    ADD_ITEM(s->unsynced, change);
    return 0;
}

static void free_unreachable_files(struct sim *s) {
    for (size_t i = 0; i < ITEM_COUNT(struct entry, s->visible); i++) {
        ITEMS(struct entry, s->visible)[i].file->reachable = true;
    }
    for (size_t i = 0; i < HANDLES; i++) {
        if (s->handles[i].file) s->handles[i].file->reachable = true;
    }
    for (struct file **link = &s->files, *file; (file = *link);) {
        if (file->reachable) {
            file->reachable = false;
            link = &file->next;
        } else {
            *link = file->next;
            file_free(file);
        }
    }
}

static void settle_directory(struct sim *s, bool lose_some) {
    for (size_t i = 0; i < ITEM_COUNT(struct entry, s->unsynced); i++) {
        if (!lose_some || random_below(s, 2)) apply_change(&s->durable, ITEMS(struct entry, s->unsynced)[i]);
    }
    s->unsynced.len = s->visible.len = 0;
    buffer_add(&s->visible, buffer_slice(&s->durable));
    free_unreachable_files(s);
}

uint64_t sim_disk_used_bytes(struct sim_disk *sim) {
    const struct sim *s = sim_of(&sim->disk);
    uint64_t used = 0;
    for (size_t i = 0; i < ITEM_COUNT(struct entry, s->visible); i++) {
        used += ITEMS(struct entry, s->visible)[i].file->visible.len;
    }
    return used;
}

static int check_room(struct sim *s, const struct file *file, uint64_t size) {
    if (size <= file->visible.len) return 0;
    uint64_t used = sim_disk_used_bytes(&s->public) + size - file->visible.len;
    if (used > s->public.capacity_bytes) return -ENOSPC;
    return used > s->public.quota_bytes ? -EDQUOT : 0;
}

/* The calls. Each starts with enter, which is false if it is to fail, and returns through leave. */

static bool enter(struct sim *s) {
    struct sim_disk *sim = &s->public;
    pthread_mutex_lock(&s->mutex);
    sim->calls++;
    if (sim->die_in && --sim->die_in == 0) sim->dead = true;
    bool fails = sim->fail_in && --sim->fail_in == 0;
    return !fails && !sim->dead;
}

static int64_t leave(struct sim *s, int64_t result) {
    pthread_mutex_unlock(&s->mutex);
    return result;
}

static struct file *file_of(const struct sim *s, int handle) {
    ASSERT(handle >= 0 && handle < HANDLES && s->handles[handle].file);
    return s->handles[handle].file;
}

static int sim_open(struct disk *disk, const char *name, enum disk_mode mode) {
    struct sim *s = sim_of(disk);
    if (!enter(s)) return leave(s, -EIO);
    int handle = 0;
    while (handle < HANDLES && s->handles[handle].file) handle++;
    if (handle == HANDLES) return leave(s, -EMFILE);
    if (mode == DISK_CREATE) {
        struct file *created = NEW(struct file);
        created->next = s->files;
        s->files = created;
        move_file(s, created, name);
    }
    s->handles[handle] = (struct handle){find(s, name), mode == DISK_READ_DIRECT ? DISK_READ : mode};
    if (!s->handles[handle].file) return leave(s, -ENOENT);
    s->public.open_files++;
    return leave(s, handle);
}

static void sim_close(struct disk *disk, int handle) {
    struct sim *s = sim_of(disk);
    pthread_mutex_lock(&s->mutex);
    file_of(s, handle);
    s->handles[handle].file = NULL;
    s->public.open_files--;
    pthread_mutex_unlock(&s->mutex);
}

static int64_t sim_size(struct disk *disk, int handle) {
    struct sim *s = sim_of(disk);
    return leave(s, enter(s) ? (int64_t)file_of(s, handle)->visible.len : -EIO);
}

static ssize_t sim_read(struct disk *disk, int handle, void *out, size_t len, uint64_t offset,
                        bool may_block) {
    struct sim *s = sim_of(disk);
    if (!enter(s)) return leave(s, -EIO);
    const struct file *file = file_of(s, handle);
    ASSERT(s->handles[handle].mode == DISK_READ);
    if (!may_block && random_below(s, 2)) return leave(s, -EAGAIN);
    for (const struct handle *other = s->handles; other < s->handles + HANDLES; other++) {
        if (other->file == file && other->mode != DISK_READ) s->public.reads_of_files_being_written++;
    }
    struct slice bytes = slice_head(slice_skip(buffer_slice(&file->visible), offset), len);
    put_bytes(out, bytes);
    s->public.bytes_read += bytes.len;
    return leave(s, (int64_t)bytes.len);
}

static int sim_write(struct disk *disk, int handle, const void *bytes, size_t len, uint64_t offset) {
    struct sim *s = sim_of(disk);
    bool works = enter(s);
    struct file *file = file_of(s, handle);
    enum disk_mode mode = s->handles[handle].mode;
    ASSERT(mode == DISK_CREATE ||
           (mode == DISK_DIRECT && ((uintptr_t)bytes | len | offset) % DISK_BLOCK == 0));
    int rc = check_room(s, file, offset + len);
    if (rc < 0) return leave(s, rc);
    if (!works) len = random_below(s, len / SECTOR + 1) * SECTOR; /* it got part of the way */

    struct unsynced_write write = {offset};
    buffer_add(&write.bytes, slice_at(bytes, len));
    ADD_ITEM(file->unsynced, write);
    put_at(&file->visible, offset, slice_at(bytes, len));
    s->public.writes++;
    s->public.bytes_written += len;
    return leave(s, works ? 0 : -EIO);
}

static int sim_reserve(struct disk *disk, int handle, uint64_t size) {
    struct sim *s = sim_of(disk);
    int rc = enter(s) ? check_room(s, file_of(s, handle), size) : -EIO;
    if (rc == 0) grow_to(&file_of(s, handle)->visible, size);
    return leave(s, rc);
}

static int sim_sync(struct disk *disk, int handle) {
    struct sim *s = sim_of(disk);
    if (!enter(s)) return leave(s, -EIO);
    s->public.syncs++;
    if (s->public.skip_syncs) return leave(s, 0);
    struct file *file = file_of(s, handle);
    grow_to(&file->durable, file->visible.len);
    for (size_t i = 0; i < ITEM_COUNT(struct unsynced_write, file->unsynced); i++) {
        const struct unsynced_write *write = &ITEMS(struct unsynced_write, file->unsynced)[i];
        put_at(&file->durable, write->offset, buffer_slice(&write->bytes));
    }
    forget_unsynced(file);
    return leave(s, 0);
}

static int sim_rename(struct disk *disk, const char *from, const char *to) {
    struct sim *s = sim_of(disk);
    return leave(s, enter(s) ? move_file(s, find(s, from), to) : -EIO);
}

static int sim_remove(struct disk *disk, const char *name) { return sim_rename(disk, name, ""); }

static int sim_sync_directory(struct disk *disk) {
    struct sim *s = sim_of(disk);
    if (!enter(s)) return leave(s, -EIO);
    s->public.syncs++;
    if (!s->public.skip_syncs) settle_directory(s, false);
    return leave(s, 0);
}

static int sim_list(struct disk *disk, void (*found)(void *context, const char *name), void *context) {
    struct sim *s = sim_of(disk);
    if (!enter(s)) return leave(s, -EIO);
    struct buffer copy = {0}; /* `found` may call the disk */
    buffer_add(&copy, buffer_slice(&s->visible));
    leave(s, 0);
    for (size_t i = 0; i < ITEM_COUNT(struct entry, copy); i++)
        found(context, ITEMS(struct entry, copy)[i].name);
    buffer_free(&copy);
    return 0;
}

static int64_t sim_free_bytes(struct disk *disk) {
    struct sim *s = sim_of(disk);
    if (!enter(s)) return leave(s, -EIO);
    uint64_t capacity = s->public.capacity_bytes;
    return leave(s, (int64_t)(capacity - MIN(capacity, sim_disk_used_bytes(&s->public))));
}

struct sim_disk *sim_disk_new(uint64_t seed) {
    struct sim *s = NEW(struct sim);
    pthread_mutex_init(&s->mutex, NULL);
    s->random = scramble(seed);
    s->public.capacity_bytes = s->public.quota_bytes = (uint64_t)1 << 40;
    s->public.disk = (struct disk){
        .path = "sim",
        .open = sim_open,
        .close = sim_close,
        .size = sim_size,
        .read = sim_read,
        .write = sim_write,
        .reserve = sim_reserve,
        .sync = sim_sync,
        .rename = sim_rename,
        .remove = sim_remove,
        .sync_directory = sim_sync_directory,
        .list = sim_list,
        .free_bytes = sim_free_bytes,
    };
    return &s->public;
}

void sim_disk_free(struct sim_disk *sim) {
    struct sim *s = sim_of(&sim->disk);
    ASSERT(sim->open_files == 0);
    buffer_free(&s->visible);
    buffer_free(&s->durable);
    buffer_free(&s->unsynced);
    free_unreachable_files(s);
    pthread_mutex_destroy(&s->mutex);
    free(s);
}

/* Crashes. */

void sim_disk_kill(struct sim_disk *sim) {
    ASSERT(sim->open_files == 0);
    sim->dead = false;
    sim->die_in = sim->fail_in = 0;
}

static void land_by_chance(struct sim *s, struct file *file, const struct unsynced_write *write) {
    static const uint64_t sectors_lost_in_16[] = {0, 0, 1, 8, 16};
    uint64_t lost = sectors_lost_in_16[random_below(s, COUNT_OF(sectors_lost_in_16))];
    for (size_t at = 0; at < write->bytes.len; at += SECTOR) {
        struct slice sector = slice_head(slice_skip(buffer_slice(&write->bytes), at), SECTOR);
        if (random_below(s, 16) >= lost) put_at(&file->durable, write->offset + at, sector);
    }
}

static void cut_power_to(struct sim *s, struct file *file) {
    struct unsynced_write *writes = ITEMS(struct unsynced_write, file->unsynced);
    size_t count = ITEM_COUNT(struct unsynced_write, file->unsynced);
    if (count == 0 && file->visible.len == file->durable.len) return;
    if (random_below(s, 2)) grow_to(&file->durable, file->visible.len);
    for (; count; count--) {
        struct unsynced_write *pick = &writes[random_below(s, count)], write = *pick;
        *pick = writes[count - 1];
        writes[count - 1] = write;
        land_by_chance(s, file, &write);
    }
    forget_unsynced(file);
    file->visible.len = 0;
    put_at(&file->visible, 0, buffer_slice(&file->durable));
}

void sim_disk_cut_power(struct sim_disk *sim) {
    struct sim *s = sim_of(&sim->disk);
    sim_disk_kill(sim);
    settle_directory(s, true);
    for (struct file *file = s->files; file; file = file->next) cut_power_to(s, file);
}

/* Damage. */

struct slice sim_disk_peek(struct sim_disk *sim, const char *name) {
    const struct file *file = find(sim_of(&sim->disk), name);
    return file ? buffer_slice(&file->visible) : NO_SLICE;
}

void sim_disk_overwrite(struct sim_disk *sim, const char *name, size_t offset, struct slice bytes) {
    struct file *file = find(sim_of(&sim->disk), name);
    ASSERT(file);
    put_at(&file->visible, offset, bytes);
    put_at(&file->durable, offset, bytes);
}

void sim_disk_flip_bit(struct sim_disk *sim, const char *name, size_t offset) {
    struct slice bytes = sim_disk_peek(sim, name);
    ASSERT(offset < bytes.len);
    char flipped = (char)(bytes.ptr[offset] ^ (1 << offset % 7));
    sim_disk_overwrite(sim, name, offset, slice_at(&flipped, 1));
}

void sim_disk_truncate(struct sim_disk *sim, const char *name, size_t size) {
    struct file *file = find(sim_of(&sim->disk), name);
    ASSERT(file);
    file->visible.len = MIN(file->visible.len, size);
    file->durable.len = MIN(file->durable.len, size);
}
