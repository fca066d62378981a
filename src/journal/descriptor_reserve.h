/* File descriptors held back for the journal, so that it can open its files when connections and child
 * processes have taken all the others. Safe on any thread. */
#pragma once

#include <pthread.h>

#include "base/core.h"

/* The writer's file, the maintainer's two, and one for each thread that reads, with some to lose in races. */
enum { DESCRIPTORS_RESERVED = 12 };

struct descriptor_reserve {
    int directory;         /* borrowed; what is held are copies of it */
    pthread_mutex_t mutex; /* never held during I/O */
    size_t count;
    int held[DESCRIPTORS_RESERVED];
};

void descriptor_reserve_init(struct descriptor_reserve *reserve, int directory);
void descriptor_reserve_free(struct descriptor_reserve *reserve);
/* Takes back what it has given up, as far as there are descriptors to be had. True if it is full. */
bool descriptor_reserve_fill(struct descriptor_reserve *reserve);
/* Closes the file. While the reserve is short it keeps the descriptor, with no moment for others to take it.
 */
void descriptor_reserve_close(struct descriptor_reserve *reserve, int file);
/* Frees one for the caller's next open. False if none is left. */
bool descriptor_reserve_give_up(struct descriptor_reserve *reserve);
