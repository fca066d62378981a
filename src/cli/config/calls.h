/* The calls that a config file makes, as the server itself. Many are under way at once, so that they share
 * their syncs. */
#pragma once

#include "api/api.h"

struct config_call {
    const char *service, *action;
    struct value *input;        /* in config_calls_arena */
    const struct value *source; /* the node of the file that a failure is blamed on, if any */
    bool blame_member;          /* or rather the member of it that the failure's message names */
    const char *harmless_error; /* a code that is no failure, such as a lookup's "not found" */
    /* If set, gets the output after a success. Runs in a later config_call or config_calls_wait. */
    void (*on_output)(void *context, const struct value *output);
    void *context;
};

struct config_calls;

/* For one thread that may block. */
struct config_calls *config_calls_new(struct api *api, struct broker *broker);
/* Once config_calls_wait has left none under way. */
void config_calls_free(struct config_calls *calls);

/* For the input of the next call. */
struct arena *config_calls_arena(struct config_calls *calls);
/* Does nothing once a call is known to have failed. */
void config_call(struct config_calls *calls, struct config_call call);
/* Until all calls so far are durable. False with the first failure. */
MUST_USE bool config_calls_wait(struct config_calls *calls, struct error *error);
