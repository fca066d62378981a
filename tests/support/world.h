/* A real broker on a simulated disk and clock, run on one thread by the test. */
#pragma once

#include "broker/messages.h"
#include "support/sim_disk.h"
#include "support/test.h"

enum { WORLD_SEGMENT_BYTES = 64 * KIB };

struct world {
    struct broker *broker; /* NULL while it is down */
    struct sim_disk *disk;
    uint64_t max_disk_bytes;
    struct sharding sharding;
    struct replica *replica;
    struct rng rng;
    struct arena arena; /* freed at each stop */

    struct clock clock;
    int64_t now_ms; /* true time */
    int64_t booted_ms, wall_error_ms;

    struct executor executor;
    struct task *posted, *offloaded;

    struct broker_runner runner;
    int64_t due_ms[BROKER_CHORES]; /* in true time; a chore runs only when the broker asked for it */
    bool journal_failed;
};

/* From here on, drops the log's lines about simulated faults and expiries. */
void world_hush_log(void);

/* The broker is not started yet. */
struct world *world_new(uint64_t seed);
void world_free(struct world *w);

MUST_USE bool world_start(struct world *w, struct error *error);
/* Ends the process. The kernel keeps what was written. */
void world_kill(struct world *w);
/* The same, but unsynced writes are lost or torn, and the machine boots again. */
void world_cut_power(struct world *w);

void world_run_tasks(struct world *w);
/* One step of the chore if it is due. */
bool world_step(struct world *w, enum broker_chore chore);
/* Syncs, and runs tasks and chores until nothing is due. */
void world_settle(struct world *w);
/* Lets time pass, with each timer firing at its moment. */
void world_advance(struct world *w, int64_t ms);

/* NULL if there is no such queue. Lives until the next stop. */
const struct document *world_queue(struct world *w, const char *name);
/* Creates the queue or changes its attributes, given as Name=value words. A name in .fifo makes a FIFO queue.
 */
MUST_USE bool world_put_queue(struct world *w, const char *name, const char *attributes);
MUST_USE bool world_purge_queue(struct world *w, const char *name);
MUST_USE bool world_delete_queue(struct world *w, const char *name);
