/* The catalog, the queues and the journal, kept in step under one lock.
 *
 * This header is the broker's life and its commit rule; catalog.h, messages.h and move_task.h act on it.
 * A change is visible at once but durable only later, so every reply and every outside effect must first
 * pass through broker_await. Functions are safe on any thread unless they say otherwise. */
#pragma once

#include "base/clock.h"
#include "base/crypto.h"
#include "base/list.h"
#include "base/task.h"
#include "journal/disk.h"
#include "journal/replica.h"

struct broker;

#define DISK_FULL_MESSAGE "The server is out of disk space. Try again once messages have been deleted."

/* The background work. threads.h gives each kind a thread; a simulation runs them as it pleases. */
enum broker_chore {
    BROKER_SYNC,     /* write and sync what was appended */
    BROKER_TICK,     /* timers: long polls, delays, visibility, retention, move tasks */
    BROKER_MAINTAIN, /* reclaim space and prepare segments */
    BROKER_CHORES,
};

enum { SHARDS_MAX = 64 };

/* Which of a cluster's shards a broker is: see shards.h. All zeroes is a single server's. */
struct sharding {
    uint32_t index, count;
    bool (*is_shared)(const char *kind); /* whether every shard needs such documents, as it does queues' */
};

struct broker_options {
    struct disk *disk;       /* the journal's directory, borrowed; NULL keeps nothing on disk */
    struct replica *replica; /* in a cluster, where another broker may take the journal over; borrowed */
    int64_t stopped_ms_max;  /* at most this long has passed since the last write; 0 leaves it to the clock */
    struct sharding sharding; /* the same for as long as the journal lives */
    uint64_t max_disk_bytes;
    uint32_t segment_bytes;    /* 0 for the default */
    const struct clock *clock; /* borrowed */
    uint8_t data_key[KEY_LEN]; /* the same for as long as the journal lives */
    uint8_t salt[KEY_LEN];     /* random, and new at each start */
};

/* Replays the journal. NULL names the file and the cause. */
struct broker *broker_open(const struct broker_options *options, struct error *error);
/* Writes nothing, and drops whatever is still waiting. No other thread may be using the broker. */
void broker_close(struct broker *b);

int64_t broker_wall_ms(const struct broker *b);
/* Milliseconds that pass steadily and never go back, also across restarts. */
int64_t broker_now_ms(const struct broker *b);
/* A secret for one purpose, the same at every start. */
void broker_derive_key(const struct broker *b, const char *purpose, uint8_t key[KEY_LEN]);

/* The commit rule. */

struct commit_wait {
    struct task task;
    struct executor *executor;
    uint64_t position;
    struct link link;
    bool lost; /* the result: the replica failed, so what was read may be stale and what was changed undone */
};

/* The journal's end: covers all that was read or changed so far. */
uint64_t broker_position(const struct broker *b);
/* Posts wait->task to wait->executor once all up to wait->position is durable, or with wait->lost set; never,
 * if the disk fails first. */
void broker_await(struct broker *b, struct commit_wait *wait);
/* For an executor that has run out of work: sees to it that what is awaited gets synced. May block for that
 * sync. */
void broker_flush(struct broker *b);
/* Whether replies wait, but so few that an executor with more input does better to read on before it flushes.
 */
bool broker_is_gathering(const struct broker *b);

/* For a receive, delete or purge that found the disk full. Posts wait->task once reclaiming has made room, or
 * a second has passed. False, and nothing is posted, if the broker is shutting down. */
MUST_USE bool broker_await_room(struct broker *b, struct commit_wait *wait);

/* Running the chores. */

enum { BROKER_IDLE = -1 };

struct broker_runner {
    /* Asks for broker_step(chore) soon. Called on any thread, perhaps under the broker's lock. */
    void (*wake)(struct broker_runner *, enum broker_chore chore);
    /* The disk failed. Nothing more is acknowledged; only a new broker_open can go on. */
    void (*failed)(struct broker_runner *, const struct error *error);
};

/* While no other thread uses the broker. Each chore is due at once. NULL takes the runner away. */
void broker_set_runner(struct broker *b, struct broker_runner *runner);
/* One bounded step; one thread at a time for each chore. Returns the milliseconds until the next, or
 * BROKER_IDLE. */
int64_t broker_step(struct broker *b, enum broker_chore chore);

/* Shutting down. */

/* Ends every long poll with no messages, and parks no new one. */
void broker_stop_waiting(struct broker *b);
bool broker_has_stopped_waiting(struct broker *b);
/* Blocks. Records the time and syncs everything, so that the next start can tell damage from a torn write. */
MUST_USE bool broker_checkpoint(struct broker *b, struct error *error);
