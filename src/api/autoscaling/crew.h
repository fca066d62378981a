/* What the engine's files share. All of it is for the services' loop, which writes the fields marked "shown"
 * under the engine's lock, so that requests can read them. It takes no other lock meanwhile. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "api/autoscaling/engine.h"
#include "api/autoscaling/lookout.h"
#include "workers/controller.h"
#include "workers/process.h"

struct group_engine {
    struct api *api;
    const struct api_options *server;
    struct surroundings surroundings;
    pthread_mutex_t lock;
    struct list crews; /* shown */
    uv_async_t wake;
    bool draining, cut_off; /* by a reset or a lost lease: workers can finish no job */
    uv_sem_t finished;      /* posted once drained, and again once `wake` has closed */
};

/* A group as it runs. */
struct crew {
    struct group_engine *engine;
    struct link link;
    struct slice name;
    struct list workers; /* shown; the oldest first */
    int desired;         /* shown */
    int64_t resizes;     /* shown: the document's Resizes that `desired` reflects */
    char cause[600];     /* of the next launch or termination */

    struct arena holder;
    const struct document *document; /* NULL once it is deleted */
    const struct value *launch;      /* NULL while no worker is to run */
    uint64_t generation;             /* grows when `launch` changes */
    struct back_off back_off;
    uv_timer_t timer;
    int64_t deadline_ms; /* for its workers, once the server is stopping */

    struct controller *controller; /* NULL unless it follows a queue */
    struct slice queue;
    struct lookout lookout;
    atomic_bool has_news; /* from the lookout */
};

enum worker_state { WORKER_PENDING, WORKER_IN_SERVICE, WORKER_TERMINATING, WORKER_STATES };

struct group_worker {
    struct crew *crew;
    struct link link;
    struct arena arena;
    struct slice id, key_id, log_group;
    struct process *process;
    uint64_t generation;
    int64_t started_ms;
    int64_t grace_s;              /* once it is told to stop */
    enum worker_state state;      /* shown */
    const struct value *activity; /* shown; NULL while none is under way */
};

/* crew.c */

void crew_new(struct group_engine *e, struct slice name);
/* Starts and stops workers as the document and the queue ask, and frees a crew that has no more use. Never
 * inside this call. */
void crew_review_soon(struct crew *c);
/* A worker has ended by itself, or could not start. */
void crew_note_failure(struct crew *c, struct slice worker_id, int64_t started_ms, struct slice what);
struct slice crew_log_group(struct arena *a, const struct crew *c);

/* worker.c */

/* A failure is recorded, and backs the crew off. */
void worker_launch(struct crew *c);
void worker_enter_service(struct group_worker *w);
void worker_stop(struct group_worker *w, struct slice cause, int64_t grace_s);

/* launch.c: the command, its environment and its confinement. Lends the worker its credentials. */
MUST_USE bool launch_prepare(struct arena *a, struct group_worker *w, struct process_options *options,
                             struct error *error);
