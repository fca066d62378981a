/* Runs a broker's chores, each on a thread of its own. */
#pragma once

#include "broker/broker.h"

struct broker_threads;

/* If the journal fails, the process logs why and exits with status 1: a failed sync is never retried. */
struct broker_threads *broker_threads_start(struct broker *b);
/* Call once no other thread uses the broker. */
void broker_threads_stop(struct broker_threads *threads);
