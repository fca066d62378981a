/* The engine's parts. All of this is for its loop's thread. */
#pragma once

#include "api/lambda/engine.h"
#include "base/ordered.h"
#include "workers/runtime.h"

struct engine {
    struct api *api;
    const struct api_options *server;
    struct surroundings surroundings;
    struct executor *executor;
    struct monitor *monitor;
    struct arena arena;
    const char *scratch; /* made on first use */

    struct ordered runners, triggers; /* by name and by UUID */
    struct list turns;                /* of runners: who was served last is asked last */
    size_t running, running_unreserved;
    struct list deployments, idle; /* the idle instances of all functions, longest idle first */
    size_t idle_count;
    struct {
        const struct interpreter *interpreter;
        bool searching;
    } languages[LANGUAGES];

    bool draining;
    uv_timer_t grace;
    size_t holds; /* of all that must end before the engine can */
    uv_sem_t drained;
};

/* All that goes on under one function's name, whether or not there is such a function now. */
struct runner {
    struct engine *engine;
    struct slice name;
    struct link turn;
    size_t holds;

    struct arena holder;
    const struct document *function; /* NULL if it is gone, or the engine is draining */
    const struct value *configuration;
    int64_t reserved; /* or -1 */
    size_t running;
    struct deployment *deployment; /* made on first use */
    struct event_source *events;
    struct list triggers;
};

/* engine.c */
void engine_hold(struct engine *e);
void engine_release(struct engine *e);
/* Makes it if need be, and takes a hold. */
struct runner *runner_get(struct engine *e, struct slice name);
void runner_release(struct runner *r);
/* Makes a call as the function's role. `done` runs later even if the role is gone. */
void runner_call(struct runner *r, const struct value *configuration, struct call *call);
/* To the server's log and to the function's. */
PRINTF_LIKE(2) void runner_warn(struct runner *r, const char *format, ...);

/* slots.c: the right to run one invocation. */
struct slot {
    struct runner *runner;
    bool unreserved;
};

size_t slots_free(const struct runner *r);
/* One must be free. Whoever takes the last one makes all others stop receiving, at once. */
struct slot slot_take(struct runner *r);
void slot_release(struct slot slot);
/* Lets the function's triggers and events start or stop receiving, as its slots allow. */
void runner_review(struct runner *r);

/* deployment.c: one version of a function's code and settings, with its processes. */

/* For the holder of a slot. Fills in the request id unless it is set, the ARN and the trace header. */
void runner_invoke(struct runner *r, struct invocation *invocation);
/* Its processes end as they become idle. */
void deployment_retire(struct deployment *d);
/* Fails all that runs. */
void deployments_abort(struct engine *e);

/* trigger.c */
void triggers_review(struct runner *r);
/* After the function changed. */
void triggers_start_over(struct runner *r);
void triggers_retire_all(struct engine *e);

/* event_source.c: the consumer of a function's asynchronous invocations. */
struct event_source *event_source_start(struct runner *r);
void event_source_review(struct event_source *s);
void event_source_stop(struct event_source *s);
