/* Signed calls in AWS's JSON protocol, over HTTP or HTTPS, with retries. For one thread. */
#pragma once

#include "base/value.h"
#include "cli/client/failure.h"
#include "cli/client/server_access.h"

struct client_service {
    const char *name, *target, *content_type; /* "sqs", "AmazonSQS", "application/x-amz-json-1.0" */
};

extern const struct client_service CLIENT_SQS;

struct client;

/* Lives until `a` is freed, which drops the calls that are still open. NULL for a bad endpoint. */
struct client *client_open(struct arena *a, const struct server_access *access, struct error *error);
const struct server_access *client_access(const struct client *c);

/* The output, an object in `a`. NULL on failure, with one of the kinds in failure.h where one fits. */
struct value *client_call(struct client *c, struct arena *a, const struct client_service *service,
                          const char *action, const struct value *input, struct error *error);

/* Several calls at once. */

struct client_call {
    /* Set by the caller. All of it must live until `done`. */
    struct arena *arena;
    const struct client_service *service;
    const char *action;
    struct slice input;                 /* JSON */
    void (*done)(struct client_call *); /* runs inside client_wait; may be NULL */

    /* The result. */
    struct value *output; /* NULL if it failed */
    struct error error;

    struct transfer *transfer; /* the client's; NULL once the call has ended */
};

void client_start(struct client *c, struct client_call *call);
/* Hangs up on a call that has not ended. `done` does not run. */
void client_cancel(struct client *c, struct client_call *call);
/* Moves calls on a step, waiting at most `timeout_ms` or until `fd` (or -1) is readable. True if `fd` is. */
bool client_wait(struct client *c, int fd, int timeout_ms);
