/* The append-only record of every change. Knows bytes, not queues.
 *
 * A record is metadata, which replay reads, and an optional payload, which is read only when asked for.
 * Positions are logical: they only grow, have gaps, are never 0, and are not reused once durable.
 *
 * Threads. The functions marked "locked" are serialised by the caller, do no I/O and never wait for any.
 * The others may run at the same time as those and as each other, unless they say otherwise.
 *
 * docs/storage.md describes the files. */
#pragma once

#include "journal/disk.h"
#include "journal/replica.h"

enum {
    JOURNAL_SEGMENT_BYTES = 8 * MIB,
    JOURNAL_RECORD_OVERHEAD = 8, /* at most this is added to a record's metadata and payload */
};

struct journal;

struct journal_record {
    struct slice meta;
    uint64_t position;   /* of the record: keep all from here on, and it is replayed */
    uint64_t payload_at; /* for journal_read; in the same segment as the record */
    uint32_t payload_len;
};

struct journal_options {
    struct disk *disk; /* borrowed; NULL keeps everything in memory, where a write is "durable" at once */
    struct replica *replica; /* borrowed; if set, a write is durable once it is there. Needs a disk too */
    uint64_t max_bytes;      /* of all files together; 0 for no limit but the disk's */
    uint32_t
        segment_bytes; /* 0 for JOURNAL_SEGMENT_BYTES; tests use small ones. A power of two from 16 KiB */
    uint64_t random;   /* differs at each start, so that no write repeats an earlier one */
    /* Called in order, inside journal_open, for each record from the trim mark on. False stops recovery. */
    bool (*replay)(void *context, const struct journal_record *record, struct error *error);
    /* Called on any thread, perhaps locked, when journal_maintain has work. */
    void (*wants_maintenance)(void *context);
    void *context;
};

/* Recovers, or starts an empty journal. What was replayed is durable. NULL names the file and the cause. */
struct journal *journal_open(const struct journal_options *options, struct error *error);
/* Writes nothing: what was not synced is lost, as in a crash. */
void journal_close(struct journal *j);

/* Appending. */

/* What an append is for. As space runs out they are refused in this order, so a full disk can still drain. */
enum journal_need {
    JOURNAL_GROW,
    JOURNAL_DRAIN,
    JOURNAL_DROP, /* rare, and frees much at once */
    JOURNAL_CARRY,
};

/* The most that one journal_begin can ask for. */
size_t journal_append_max(const struct journal *j);
/* Locked. Makes room for records that total at most `bytes`, overhead included; false if space is short.
 * Those appended before the next begin or seal lie in one segment, and survive a crash all or none.
 * A refusal leaves the room that was made before. */
MUST_USE bool journal_begin(struct journal *j, size_t bytes, enum journal_need need);
/* Locked. Copies both slices. The result's `meta` is borrowed until the lock is released. */
struct journal_record journal_append(struct journal *j, struct slice meta, struct slice payload);
/* Just past the last record appended. */
uint64_t journal_end(const struct journal *j);

/* Making it durable: seal, then sync, by one thread at a time. Appends go on during the sync. */

/* Locked. Closes the batch that the next journal_sync writes. */
void journal_seal(struct journal *j);
/* Locked, while all is durable. Gives the next seal an empty batch that says so, if there is room. After
 * that, damage to the last real one cannot be taken for a torn write. */
void journal_mark_synced(struct journal *j, enum journal_need need);
/* Blocks. After a failure the batch's fate is unknown: acknowledge nothing more, and never call this again.
 */
MUST_USE bool journal_sync(struct journal *j, struct error *error);
/* After a sync, at least what journal_end was at its seal. Equal to journal_end when nothing is unsynced. */
uint64_t journal_durable(const struct journal *j);

/* Reading payloads, synced or not. */

struct journal_hold {
    const char *cached; /* the bytes, if they are in memory; valid until the release */
    struct segment_image *image;
    uint64_t position;
};

/* Locked. Keeps the segment at `position` readable, even across a trim, until the release. */
struct journal_hold journal_hold(struct journal *j, uint64_t position);
/* Reads `len` bytes from the held position; they may span records. 0, or -errno: -EAGAIN if it would have
 * to wait for the device and may not. The journal does not check them: a payload carries its own tag. */
MUST_USE int journal_read(struct journal *j, const struct journal_hold *hold, void *out, size_t len,
                          bool may_block);
/* Leaves the hold all zeroes, and does nothing to one that is. */
void journal_release(struct journal *j, struct journal_hold *hold);
/* The file and offset of a position, for messages. */
void journal_describe(const struct journal *j, uint64_t position, char *out, size_t size);

/* Gives back the memory of every cached segment but those still being written. */
void journal_shed_cache(struct journal *j);

/* Reclaiming space. */

struct journal_usage {
    uint64_t start;         /* the trim mark: a multiple of segment_bytes */
    uint64_t open_segment;  /* where the segment being appended to starts */
    uint32_t segment_bytes; /* segment N holds the positions from N * segment_bytes on */
    uint64_t disk_bytes;    /* of all files, spare ones included */
    bool short_of_space; /* JOURNAL_GROW is being refused, or is about to be, for want of disk or max_bytes */
};

/* Locked. */
struct journal_usage journal_usage(struct journal *j);
/* The position that appends of this kind may reach as things stand. */
uint64_t journal_limit(const struct journal *j, enum journal_need need);
/* Locked, and cheap. Sets about this much aside, on top of what JOURNAL_GROW or JOURNAL_DRAIN must leave. */
void journal_keep_headroom(struct journal *j, enum journal_need need, uint64_t bytes);
/* Locked, and followed by an append. No record before `position` is needed any more. Whole segments
 * before it go, once that append is durable and their holds are released. Even when all else is refused, a
 * small JOURNAL_CARRY begun after this has room. */
void journal_trim(struct journal *j, uint64_t position);
/* Blocks; one thread at a time. One bounded step of recycling trimmed segments, preparing spare ones or
 * summarising full ones. True if there is more to do. While space is short, call it again now and then. */
bool journal_maintain(struct journal *j);
/* How many segments have been removed for good because there were spares enough. Those can wait. */
uint64_t journal_surplus_removals(const struct journal *j);
