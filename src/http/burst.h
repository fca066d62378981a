/* Sends on many sockets with one system call, which saves a tenth of a small send. For one thread. */
#pragma once

#include <liburing.h>

#include "base/slice.h"

enum { BURST_MAX = 64 };

struct burst_sender {
    struct io_uring ring;
    bool has_ring; /* containers often forbid io_uring, and then each send is a call of its own */
};

struct departure {
    int socket; /* with -1 nothing is sent, and `sent` stays */
    struct slice first, second;
    ssize_t sent; /* what the socket took at once, or -errno */
};

void burst_sender_open(struct burst_sender *sender);
void burst_sender_close(struct burst_sender *sender);
/* Never waits for a socket, and is done with the bytes when it returns. */
void burst_send(struct burst_sender *sender, struct departure *departures, size_t count);
