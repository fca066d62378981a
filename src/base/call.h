/* The one way to act on Sluice. SDK requests, the config file and the server's own parts all make calls. */
#pragma once

#include "base/error.h"
#include "base/identity.h"
#include "base/task.h"
#include "base/value.h"

/* How a call's input is written, before it is fitted to its action's shape. */
enum dialect {
    DIALECT_TYPED,  /* as JSON has it: typed, with bytes in base64. Unknown members are ignored */
    DIALECT_QUERY,  /* a tree of text, split at the dots of the Query protocol's names */
    DIALECT_CONFIG, /* as people write it: any scalar may be text. Unknown members are refused */
};

#define TO_SHARD(index) ((index) + 1)

struct call {
    /* Set by the caller. All of it, and the call itself, must live until `done`. */
    struct arena *arena;
    struct executor *executor; /* of the calling thread */
    struct identity caller;
    struct slice service, action; /* "sqs", "SendMessage" */
    struct value *input;          /* an object; the call may rewrite it */
    enum dialect dialect;
    struct slice
        endpoint;      /* scheme://host by which the caller reaches the server, for the URLs it is given */
    struct slice path; /* of the HTTP request, if there was one */
    struct slice request_id;        /* as the reply's header shows it, if there is one */
    struct slice trace_header;      /* X-Amzn-Trace-Id */
    struct slice source_ip;         /* the client's address as text; absent for the server's own parts */
    bool secure;                    /* the client used TLS */
    struct budget *delivery_budget; /* for received messages, until the arena is freed; NULL for no bound */
    uint32_t shard; /* TO_SHARD, for the server's own calls to one of a cluster's; else its input decides */
    /* Runs once on the executor, never inside the dispatcher's `call`, when all that the result reflects is
     * durable. */
    void (*done)(struct call *);

    /* The result. */
    struct error error;
    struct value *output; /* NULL if it failed, or if the action has no result */

    void *in_progress; /* the dispatcher's */
};

struct dispatcher {
    void (*call)(struct dispatcher *, struct call *);
    /* On the call's thread, before `done`: nobody will read the result. A long poll ends at once and keeps
     * no message. `done` still runs. */
    void (*abandon)(struct dispatcher *, struct call *);
};
