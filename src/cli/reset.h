/* The door of a server that ResetServer can take back to its config file. From that call until the new
 * services are up, requests wait here, so to its caller the reset is over once the call returns. */
#pragma once

#include <pthread.h>

#include "api/api.h"
#include "base/list.h"
#include "http/server.h"

struct reset_door {
    struct resetter resetter; /* closes the door, and raises RESET_SIGNAL in the process */
    void (*handle)(void *context, struct http_exchange *x);
    void *context;
    _Atomic bool closed;
    _Atomic size_t unanswered;
    pthread_mutex_t guard; /* of what follows, and of opening */
    bool shut_down;
    struct list held;
};

#define RESET_SIGNAL SIGUSR1

/* `handle` gets each request that had to wait, and must ask for it to be admitted again. */
void reset_door_init(struct reset_door *door, void (*handle)(void *, struct http_exchange *), void *context);

/* On a loop. After true the services stay until the door's `unanswered` has had one taken from it. */
bool reset_door_enter(struct reset_door *door);
/* The same, and responding takes that one. After false the door has the request. */
bool reset_door_admit(struct reset_door *door, struct http_exchange *x);

/* From a thread that may block. */
/* Keeps the closed door while `take_down` runs on another thread. */
void reset_door_keep(struct reset_door *door, void *(*take_down)(void *context));
void reset_door_open(struct reset_door *door);
/* From now on a request that would wait gets a 503. */
void reset_door_shut_down(struct reset_door *door);
