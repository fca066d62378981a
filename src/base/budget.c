#include "base/budget.h"

struct refund {
    struct budget *budget;
    size_t bytes;
};

void budget_init(struct budget *budget, size_t limit) {
    *budget = (struct budget){limit, PTHREAD_MUTEX_INITIALIZER, .end_of_line = &budget->first_waiting};
}

/* Ends each change, which began by taking the lock. */
static void settle_and_unlock(struct budget *budget) {
    size_t spent_from = budget->level == BUDGET_SPENT ? budget->limit / 4 * 3 : budget->limit;
    struct task *woken = NULL;
    if (budget->spent >= spent_from) {
        budget->level = BUDGET_SPENT;
    } else {
        budget->level = budget->spent > budget->limit / 2 ? BUDGET_TIGHT : BUDGET_AMPLE;
        woken = budget->first_waiting;
        budget->first_waiting = NULL;
        budget->end_of_line = &budget->first_waiting;
    }
    pthread_mutex_unlock(&budget->lock);
    for (struct task *next; woken; woken = next) {
        struct executor *executor = CONTAINER_OF(woken, struct budget_wait, task)->executor;
        next = woken->next;
        executor->post(executor, woken);
    }
}

void budget_spend(struct budget *budget, size_t bytes) {
    pthread_mutex_lock(&budget->lock);
    budget->spent += bytes;
    settle_and_unlock(budget);
}

static void give_back(void *argument) {
    const struct refund *refund = argument;
    pthread_mutex_lock(&refund->budget->lock);
    refund->budget->spent -= refund->bytes;
    settle_and_unlock(refund->budget);
}

void budget_refund_with(struct budget *budget, struct arena *a, size_t bytes) {
    struct refund *refund = arena_alloc(a, sizeof *refund);
    *refund = (struct refund){budget, bytes};
    arena_defer(a, give_back, refund);
}

void budget_await(struct budget *budget, struct budget_wait *wait) {
    pthread_mutex_lock(&budget->lock);
    wait->task.next = NULL;
    *budget->end_of_line = &wait->task;
    budget->end_of_line = &wait->task.next;
    settle_and_unlock(budget);
}
