/* Connections to the target on one event loop. Any failure, a stall or Ctrl-C ends network_run. */
#pragma once

#include <uv.h>

#include "cli/bench/protocol.h"

#define NS_PER_S INT64_C(1000000000)

struct network;
struct connection;
typedef void connection_fn(struct connection *);

struct connection {
    struct exchange exchange; /* the caller's; the rest is the network's */
    struct network *network;
    struct socket *socket;
    connection_fn *done; /* NULL while it awaits nothing */
    bool asking;
    int64_t deadline_ns;
};

/* Lasts until `a` is freed, and borrows all it is given. */
struct network *network_open(struct arena *a, const struct plan *, const struct target *, struct protocol *,
                             size_t connection_count, struct error *);
struct connection *network_connections(struct network *);

/* Until network_stop, or until no connection and no alarm awaits anything. False with the error set on
 * failure. Connections that still await something are closed. */
MUST_USE bool network_run(struct network *);
void network_stop(struct network *);
PRINTF_LIKE(2) void network_fail(struct network *, const char *format, ...);

/* Rings once at that time of uv_hrtime(), to the microsecond. Replaces the alarm before it. */
void network_set_alarm(struct network *, int64_t at_ns, void (*ring)(void *), void *context);

void connection_dial(struct connection *, connection_fn *done);
/* Sends the exchange's request, dialling first if need be, and calls `done` after a good reply. */
void connection_ask(struct connection *, connection_fn *done);
void connection_end(struct connection *); /* and forgets what it awaited */

/* Whatever the callbacks of the current run share. */
void network_set_context(struct network *, void *context);
void *connection_context(const struct connection *);
