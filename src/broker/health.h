/* How the broker's storage is doing, for monitoring. */
#pragma once

#include "base/latency.h"
#include "broker/broker.h"

struct broker_health {
    uint64_t journal_bytes, live_bytes;
    bool short_of_space;
    const struct latency *syncs; /* lives as long as the broker */
};

struct broker_health broker_health(struct broker *b);
