/* A bound on the bytes that several threads hold at once, with a line to wait in. Whoever spends looks at
 * its level first and spends afterwards, so it may be passed by one share. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/task.h"

/* A share this small need not be counted. */
enum { BUDGET_PETTY_BYTES = 16 * KIB };

enum budget_level {
    BUDGET_AMPLE,
    BUDGET_TIGHT, /* over half is spent: take as little as will do */
    BUDGET_SPENT, /* until a quarter has come back */
};

struct budget_wait {
    struct task task;
    struct executor *executor;
};

struct budget {
    size_t limit;
    pthread_mutex_t lock;
    size_t spent;
    _Atomic enum budget_level level;
    struct task *first_waiting, **end_of_line;
};

void budget_init(struct budget *budget, size_t limit);
void budget_spend(struct budget *budget, size_t bytes);
/* On the arena's thread: what was spent comes back when the arena is freed. */
void budget_refund_with(struct budget *budget, struct arena *a, size_t bytes);
/* Posts the task as soon as the level is not BUDGET_SPENT, in the order of waiting. */
void budget_await(struct budget *budget, struct budget_wait *wait);
