/* One run of a function's handler, and the ways in which it travels to the handler's process. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/list.h"
#include "base/loop.h"

enum { RESULT_BYTES_MAX = 6291556, LOG_TAIL_BYTES = 4 * KIB };

struct invocation {
    /* Set by the caller. All of it must live until `done`. The texts hold no space or control character. */
    struct arena *arena;
    struct slice request_id, function_arn, trace_header;
    struct slice client_context; /* base64; may be absent */
    struct slice payload;
    bool wants_log_tail;
    void (*done)(struct invocation *);

    /* The result, in the arena. */
    struct slice result; /* the handler's, or after a failure Lambda's JSON for it */
    bool failed;
    struct slice log_tail;
    double duration_ms;

    void *in_progress; /* for whoever finds it a process */
};

/* Sets the result to an error of Lambda's own. */
void invocation_fail(struct invocation *invocation, const char *type, struct slice message);

enum runtime_event {
    RUNTIME_READY,
    RUNTIME_RESULT,
    RUNTIME_ERROR,
    RUNTIME_INIT_ERROR,
    RUNTIME_TOO_LARGE,
    RUNTIME_GARBLED
};

/* The server's end of the talk with one process, which is not trusted to keep to the rules. */
struct runtime_link {
    /* After RUNTIME_READY, and one at a time. Copies. */
    void (*send)(struct runtime_link *, const struct invocation *, int64_t deadline_wall_ms);
    /* Delivers what the process said before it ended, and frees the link. */
    void (*close)(struct runtime_link *);

    /* The owner's. */
    void (*on_event)(void *context, enum runtime_event event, struct slice body);
    void *context;
    struct process *process;
};

/* Both give NULL on failure. */

/* For our own shims in runtimes/. The caller hands *their_end to the process, and closes it. */
struct runtime_link *shim_channel_open(struct loop *loop, int *their_end, struct error *error);
/* Lambda's Runtime API, on a loopback port that serves only the link's process and its descendants. */
struct runtime_link *runtime_api_open(struct loop *loop, int *port, struct error *error);

/* For those two: writes without blocking, and takes the buffer. A failure shows as the process's end. */
void stream_send(uv_stream_t *stream, struct buffer *bytes);
