#include "journal/descriptor_reserve.h"

#include <fcntl.h>
#include <unistd.h>

void descriptor_reserve_init(struct descriptor_reserve *reserve, int directory) {
    *reserve = (struct descriptor_reserve){directory, PTHREAD_MUTEX_INITIALIZER};
    descriptor_reserve_fill(reserve);
}

void descriptor_reserve_free(struct descriptor_reserve *reserve) {
    while (descriptor_reserve_give_up(reserve)) continue;
    pthread_mutex_destroy(&reserve->mutex);
}

bool descriptor_reserve_fill(struct descriptor_reserve *reserve) {
    pthread_mutex_lock(&reserve->mutex);
    for (int copy; reserve->count < DESCRIPTORS_RESERVED &&
                   (copy = fcntl(reserve->directory, F_DUPFD_CLOEXEC, 0)) >= 0;)
        reserve->held[reserve->count++] = copy;
    bool full = reserve->count == DESCRIPTORS_RESERVED;
    pthread_mutex_unlock(&reserve->mutex);
    return full;
}

void descriptor_reserve_close(struct descriptor_reserve *reserve, int file) {
    bool kept = dup3(reserve->directory, file, O_CLOEXEC) >= 0;
    pthread_mutex_lock(&reserve->mutex);
    kept = kept && reserve->count < DESCRIPTORS_RESERVED;
    if (kept) reserve->held[reserve->count++] = file;
    pthread_mutex_unlock(&reserve->mutex);
    if (!kept) close(file);
}

bool descriptor_reserve_give_up(struct descriptor_reserve *reserve) {
    pthread_mutex_lock(&reserve->mutex);
    bool any = reserve->count;
    if (any) close(reserve->held[--reserve->count]);
    pthread_mutex_unlock(&reserve->mutex);
    return any;
}
