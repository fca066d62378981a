/* A disk in memory that does the worst a real one may, as a seed decides. The disk's own calls are safe on
 * any thread; the settings and the functions below are for when none is running. */
#pragma once

#include "journal/disk.h"

struct sim_disk {
    struct disk disk;

    /* Settings, to change at will. */
    uint64_t capacity_bytes; /* of all files; lower it to fill the disk */
    uint64_t quota_bytes;    /* the same, but the disk's free space does not show it */
    uint64_t fail_in;        /* if not 0, that many calls from now one fails with EIO */
    uint64_t die_in;         /* the same, but so do all after it, until a kill or a power cut */
    bool skip_syncs;         /* they succeed and do nothing, so that a test can show that it would notice */

    /* What has happened. */
    bool dead;
    uint64_t calls, writes, syncs, bytes_read, bytes_written;
    uint64_t reads_of_files_being_written;
    uint32_t open_files;
};

struct sim_disk *sim_disk_new(uint64_t seed);
void sim_disk_free(struct sim_disk *sim);

/* Both need every file closed, and cancel fail_in and die_in. */
/* The process ends. What it wrote stays visible, and what it did not sync stays at risk. */
void sim_disk_kill(struct sim_disk *sim);
/* Unsynced writes are kept, lost, reordered or torn by sector; unsynced directory changes are kept or lost.
 */
void sim_disk_cut_power(struct sim_disk *sim);

uint64_t sim_disk_used_bytes(struct sim_disk *sim);
/* A file's bytes, borrowed until it next changes; absent if there is no such file. */
struct slice sim_disk_peek(struct sim_disk *sim, const char *name);
/* These damage a file that exists, at once and durably. */
void sim_disk_overwrite(struct sim_disk *sim, const char *name, size_t offset, struct slice bytes);
void sim_disk_flip_bit(struct sim_disk *sim, const char *name, size_t offset);
void sim_disk_truncate(struct sim_disk *sim, const char *name, size_t size);
