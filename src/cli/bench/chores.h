/* What comes before and after the timed work. Each returns false with the network's error set. */
#pragma once

#include "cli/bench/network.h"

/* The plan's queues, named but not yet created. */
struct bench_queue *bench_queues_name(struct arena *a, const struct plan *plan);
MUST_USE bool bench_queues_create(struct network *, const struct plan *, struct bench_queue *queues);
/* Removes those that were created, and takes away their references. */
MUST_USE bool bench_queues_remove(struct network *, const struct plan *, struct bench_queue *queues);
MUST_USE bool bench_connect_all(struct network *, const struct plan *);
