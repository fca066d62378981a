/* The timed work. A round is what a connection does with one batch: the steps of its mode, in order. */
#pragma once

#include "cli/bench/histogram.h"
#include "cli/bench/network.h"

/* In nanoseconds. The first three are those of enum step. */
enum latency {
    LATENCY_SEND,
    LATENCY_RECEIVE,
    LATENCY_DELETE,
    LATENCY_REQUEST,  /* any of the three */
    LATENCY_CYCLE,    /* from when a send was due until that connection's delete is answered */
    LATENCY_DELIVERY, /* from when a send was due until a consumer has the message */
    LATENCY_COUNT
};

struct tally {
    int64_t sent, received, deleted, empty_receives;
    int64_t elapsed_ns;
    struct histogram latencies[LATENCY_COUNT];
};

/* Rounds that have begun when the time is up are finished and counted, so the counts are exact.
 * False with the network's error set. */
MUST_USE bool load_run(struct arena *a, struct network *, const struct plan *, struct bench_queue *queues,
                       struct tally *tally);
