/* The work that one run does, as the flags describe it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { BATCH_MAX = 10, ATTRIBUTES_MAX = 10 };

enum mode { MODE_CYCLE, MODE_SPLIT, MODE_FILL, MODE_RECEIVE, MODE_DRAIN };

struct plan {
    const char *endpoint, *queue, *topic, *workload, *mode_name;
    enum mode mode;
    int64_t connections, consumers, queues, batch, bytes, attributes, groups;
    int64_t seconds, messages, rate; /* 0 for no limit */
    int64_t delay_s, wait_s, visibility_s, timeout_s;
    bool fifo, query, non_ascii, reconnect, json;
    char run_id[13]; /* keeps this run's queues, groups and deduplication ids apart from any other's */
};

/* False, having printed the help or the mistake, when the command should return *status. */
MUST_USE bool plan_read(struct plan *plan, int argc, char **argv, int *status);
