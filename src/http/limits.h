/* The HTTP server's limits, each above any legal request. docs/limits.md lists them for operators. */
#pragma once

#include "base/core.h"

enum {
    HTTP_HEAD_BYTES_MAX = 256 * KIB, /* with the target, since a GET carries its parameters there */
    HTTP_HEADERS_MAX = 100,
    HTTP_BODY_BYTES_MAX = 8 * MIB,            /* unless a service says otherwise; 1 MiB can take 6 as JSON */
    HTTP_STRANGERS_BODY_BYTES_MAX = 64 * KIB, /* of a request that names no known key */

    HTTP_CONNECTIONS_MAX = 65536,

    /* Of requests and replies in memory. Above half of it large requests are refused, and above all of it
       any. */
    HTTP_BUFFERED_BYTES_MAX = 256 * MIB,
    /* Of messages between their queue and a client's socket. Receives wait for three quarters of it, so that
       must be enough to put the buffers under pressure, which drops the clients that do not read. */
    HTTP_DELIVERING_BYTES_MAX = 96 * MIB,
    HTTP_PRESSURE_BYTES = 64 * MIB,
    HTTP_UNCOUNTED_BYTES = 16 * KIB, /* of each connection: what is this small is not "large" */
    HTTP_PIPELINED_BYTES_MAX = 64 * KIB,

    HTTP_FIRST_REQUEST_MS = 60 * 1000, /* until its first byte, with any TLS handshake */
    HTTP_IDLE_MS = 20 * 60 * 1000,
    HTTP_TRANSFER_MS = 120 * 1000, /* of a request or a reply, for each HTTP_BODY_BYTES_MAX begun */
    HTTP_STALL_MS = 30 * 1000,     /* with no byte of a request or reply moving */
    HTTP_STALL_UNDER_PRESSURE_MS = 2 * 1000,
    HTTP_LINGER_MS = 3 * 1000, /* for a refused client to finish sending and read why */
};
