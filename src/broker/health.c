#include "broker/health.h"

#include "broker/internal.h"

struct broker_health broker_health(struct broker *b) {
    broker_lock(b);
    struct journal_usage usage = journal_usage(b->journal);
    struct broker_health health = {usage.disk_bytes, b->live_bytes, usage.short_of_space, &b->commit.latency};
    broker_unlock(b);
    return health;
}
