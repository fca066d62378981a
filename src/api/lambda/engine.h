/* The part of Lambda that runs by itself: it mirrors the catalog's functions and triggers on the services'
 * loop. */
#pragma once

#include "api/lambda/lambda.h"
#include "workers/invocation.h"

enum { FILTERS_MAX = 5, EVENT_RETRIES_MAX = 2, EVENT_AGE_S_MAX = 6 * 3600 };

struct engine;

/* LAMBDA_SERVICE's hooks. */
void *engine_start(struct api *api, const struct surroundings *surroundings, struct error *error);
void engine_drain(void *engine);
void engine_stop(void *engine);

/* A request's trip to the engine's loop and back. */
struct visit {
    struct commit_wait wait;
    struct engine *engine;
    struct request *request;
    void (*run)(struct visit *);
};

/* Runs `run` on the engine's loop once all that the request has read or changed is durable. Until visit_end,
 * that loop has the request to itself. False if the engine is not running. */
MUST_USE bool visit_start(struct request *r, void (*run)(struct visit *));
/* Ends the request, on its own thread. */
void visit_end(struct visit *visit);

/* On the engine's loop. These two bring it in line with the catalog. */
void engine_follow_function(struct engine *e, struct slice name);
void engine_follow_trigger(struct engine *e, struct slice uuid);
/* Starts it if the function has a slot free. Otherwise fails, and does not call `done`. */
MUST_USE bool engine_invoke(struct engine *e, struct slice name, struct invocation *invocation,
                            struct error *error);

/* On any thread. */

/* The hidden queue that holds a function's asynchronous invocations. */
struct slice event_queue_name(struct arena *a, struct slice function);
MUST_USE bool event_enqueue(struct request *r, struct slice request_id, struct slice payload);
/* The identity of a function's processes and triggers. */
MUST_USE bool function_session(struct api *api, struct arena *a, const struct value *configuration,
                               struct identity *session, struct error *error);
