/* What the journal's own files share. Nothing outside this folder includes it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "journal/files.h"
#include "journal/frame.h"

/* A segment's bytes in memory, aligned for direct writes. */
struct segment_image {
    char *bytes;
    uint32_t users; /* the segment while it is cached, and each hold */
};

struct segment {
    struct segment_image *image; /* NULL unless it is cached */
    uint32_t readers;            /* of its file */
    uint32_t summary_bytes;
    bool summarised; /* or not worth it */
    bool recycled;   /* so its blocks have been written before */
};

/* Under the caller's lock. */
struct appender {
    char *bytes;       /* of the open segment */
    uint64_t frame_at; /* the open frame's position */
    uint32_t records_len;
    size_t room;   /* what is left of the latest journal_begin */
    uint64_t trim; /* for the open frame: the mark as of the latest append */
};

/* Of the one thread that seals and syncs. */
struct writer {
    uint64_t sealed_to;  /* where the closed frames end */
    uint64_t sealed_end; /* journal_end at the seal */
    uint64_t written_to, trim;
    uint32_t chain;  /* the latest frame's checksum */
    uint32_t frames; /* written to this segment */
    int file;
    char *bytes;
};

struct journal {
    struct journal_options options;
    struct disk *disk;
    uint32_t segment_bytes;
    struct appender appender;
    struct writer writer;
    struct open_files *open_files;
    _Atomic uint64_t end, durable, surplus_removals;
    _Atomic uint64_t last_allowed[JOURNAL_CARRY + 1]; /* the highest segment that each need may append to */

    /* Held while segment files are made, recycled or pre-written. Taken before `mutex`. */
    pthread_mutex_t files_mutex;
    int last_failure; /* of that work, so that a lasting one is logged once */

    /* Guards all below. Never held during I/O. */
    pthread_mutex_t mutex;
    /* Segment numbers, each at most the next. `kept` and `open` change only under the caller's lock too. */
    uint64_t first;    /* the oldest that exists */
    uint64_t released; /* the trim mark that is durable */
    uint64_t kept;     /* the trim mark */
    uint64_t open;     /* being appended to */
    /* More segment numbers. */
    uint64_t writing;      /* all before it are full and durable */
    uint64_t secured;      /* the highest that has a file; those past `open` are the spares */
    uint64_t cached_from;  /* none before it has an image */
    uint64_t summary_next; /* none before it needs a summary */
    uint64_t prewriting;   /* the spare to fill with zeroes, or 0 */
    uint32_t prewritten_bytes, prewrite_due;

    struct segment *ring; /* from `first` to the higher of `open` and `secured` */
    size_t ring_size;
    struct segment_image *idle_image;
    uint64_t summary_bytes;
    uint64_t headroom[JOURNAL_DRAIN + 1]; /* in segments; changes only under the caller's lock too */
    uint64_t free_bytes;                  /* of the disk, when last asked */
    bool create_failed;                   /* so that figure is not to be trusted: there may be a quota */
};

static inline uint64_t segment_start(const struct journal *j, uint64_t number) {
    return number * j->segment_bytes;
}
static inline uint64_t segment_of(const struct journal *j, uint64_t position) {
    return position >> __builtin_ctz(j->segment_bytes);
}
static inline size_t offset_of(const struct journal *j, uint64_t position) {
    return position & (j->segment_bytes - 1);
}
static inline void journal_lock(struct journal *j) { pthread_mutex_lock(&j->mutex); }
static inline void journal_unlock(struct journal *j) { pthread_mutex_unlock(&j->mutex); }
/* Without the mutex. */
static inline void journal_wake(const struct journal *j) {
    if (j->disk && j->options.wants_maintenance) j->options.wants_maintenance(j->options.context);
}
