/* Random clients, crashes and disk faults against a real broker, all decided by a seed and judged by the
 * ledger. */
#pragma once

#include "support/ledger.h"

/* Faults planted on purpose, to show that the simulation notices them. */
enum sabotage { SABOTAGE_NONE, SABOTAGE_SKIP_SYNCS, SABOTAGE_REPLY_EARLY };

/* What a run met, so that a test can tell that it was worth running. */
#define SIMULATION_EVENTS(X)  \
    X(crashes)                \
    X(crashes_in_recovery)    \
    X(crashes_in_reclaiming)  \
    X(crashes_on_a_full_disk) \
    X(failed_syncs)           \
    X(clean_stops)            \
    X(refusals_for_space)     \
    X(deliveries)             \
    X(duplicates)             \
    X(dead_letters_delivered) \
    X(redriven_delivered)     \
    X(purges)                 \
    X(queue_deletions)

struct simulation_result {
#define DECLARE(event) uint64_t event;
    SIMULATION_EVENTS(DECLARE)
#undef DECLARE
    char broken[sizeof((struct ledger *)0)->broken]; /* empty if every promise held */
};

struct simulation_result simulate(uint64_t seed, enum sabotage sabotage);
