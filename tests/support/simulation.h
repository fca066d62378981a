/* Random clients, crashes and disk faults against a real broker, all decided by a seed and judged by the
 * ledger. */
#pragma once

#include "support/ledger.h"

/* Faults planted on purpose, to show that the simulation notices them. */
enum sabotage { SABOTAGE_NONE, SABOTAGE_SKIP_SYNCS, SABOTAGE_REPLY_EARLY };

struct simulation_result {
    uint64_t crashes, crashes_in_recovery, deliveries, refusals_for_space;
    char broken[sizeof((struct ledger *)0)->broken]; /* empty if every promise held */
};

struct simulation_result simulate(uint64_t seed, enum sabotage sabotage);
