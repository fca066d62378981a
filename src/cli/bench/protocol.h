/* How a step of the work is put to a server. Everything else is shared, so all servers get the same work. */
#pragma once

#include <llhttp.h>

#include "cli/bench/payload.h"
#include "cli/bench/target.h"

enum step { STEP_SEND, STEP_RECEIVE, STEP_DELETE, STEP_CREATE_QUEUE, STEP_REMOVE_QUEUE, STEP_COUNT };

struct bench_queue {
    struct slice name;
    struct slice reference; /* how requests name it; absent until it is created */
};

/* One request and its reply. */
struct exchange {
    enum step step;
    struct bench_queue *queue;
    int count;             /* to send, to receive at most, or to delete */
    int64_t serial, stamp; /* of the first message to send */

    /* A receive's outcome, which the next delete uses. */
    int received;
    int64_t stamps[BATCH_MAX];
    struct buffer receipts; /* a line each */

    struct buffer input;
    llhttp_t parser;
    bool complete, closing; /* the reply is all there; the server takes no more on this connection */
};

struct protocol {
    const char *name;
    void (*write)(struct protocol *, struct exchange *, struct buffer *out);
    /* Takes more of the reply, or NO_SLICE at the connection's end. False if the reply is a refusal or wrong.
     */
    bool (*read)(struct protocol *, struct exchange *, struct slice bytes, struct error *);
};

/* Both live in `a` and borrow the plan and target. NULL if the protocol cannot do what the plan asks. */
struct protocol *sqs_protocol(struct arena *a, const struct plan *, const struct target *, struct error *);
struct protocol *redis_protocol(struct arena *a, const struct plan *, const struct target *, struct error *);
