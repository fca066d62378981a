#include "broker/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/threads.h"

struct chore_thread {
    struct broker *broker;
    enum broker_chore chore;
    pthread_t thread;
    pthread_mutex_t guard;
    pthread_cond_t changed;
    _Atomic bool wanted, stopping;
};

struct broker_threads {
    struct broker_runner runner;
    struct broker *broker;
    struct chore_thread threads[BROKER_CHORES];
};

static void signal_thread(struct chore_thread *t) {
    /* Passing through the guard orders this after a check of the flags that is about to sleep. */
    pthread_mutex_lock(&t->guard);
    pthread_mutex_unlock(&t->guard);
    pthread_cond_signal(&t->changed);
}

static void wake(struct broker_runner *runner, enum broker_chore chore) {
    struct chore_thread *t = &CONTAINER_OF(runner, struct broker_threads, runner)->threads[chore];
    if (!t->wanted && !atomic_exchange(&t->wanted, true)) signal_thread(t);
}

/* After a failed sync the kernel may have dropped the dirty pages, so a retry could report success for
 * records that never reached the disk. Only recovery knows what did. */
static void stop_process(UNUSED struct broker_runner *runner, const struct error *error) {
    log_error("stopping, with nothing acknowledged lost, because the journal failed: %s", error->message);
    _exit(1);
}

static void sleep_until_wanted(struct chore_thread *t, int64_t limit_ms) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    int64_t ns = until.tv_nsec + limit_ms % 1000 * 1000000;
    until = (struct timespec){until.tv_sec + limit_ms / 1000 + ns / 1000000000, ns % 1000000000};

    pthread_mutex_lock(&t->guard);
    for (int timed_out = 0; !timed_out && !t->wanted && !t->stopping;)
        timed_out = limit_ms == BROKER_IDLE ? pthread_cond_wait(&t->changed, &t->guard)
                                            : pthread_cond_timedwait(&t->changed, &t->guard, &until);
    pthread_mutex_unlock(&t->guard);
}

/* Every reply waits for the sync thread, which needs a core for microseconds at a time. With a short time
 * slice it gets one at once instead of when a busy thread's slice ends. Kernels before 6.12 ignore this. */
static void ask_for_short_slices(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes; /* struct sched_attr, which Debian 12's C library lacks */
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0) return;
    attributes.slice_ns = 100000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run_chore(void *argument) {
    static const char *const NAMES[] = {
        [BROKER_SYNC] = "sync", [BROKER_TICK] = "timers", [BROKER_MAINTAIN] = "reclaim"};
    struct chore_thread *t = argument;
    pthread_setname_np(pthread_self(), NAMES[t->chore]);
    if (t->chore == BROKER_SYNC) ask_for_short_slices();
    while (!t->stopping) {
        t->wanted = false;
        int64_t pause_ms = broker_step(t->broker, t->chore);
        /* A mutex is not fair: without a gap, slice after slice would keep the requests out. A step may ask
         * for the next by a wake, too. */
        if (t->chore != BROKER_SYNC && (pause_ms == 0 || t->wanted)) usleep(50);
        if (pause_ms != 0) sleep_until_wanted(t, pause_ms);
    }
    return NULL;
}

struct broker_threads *broker_threads_start(struct broker *b) {
    struct broker_threads *threads = NEW(struct broker_threads);
    threads->runner = (struct broker_runner){wake, stop_process};
    threads->broker = b;
    broker_set_runner(b, &threads->runner);

    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    for (enum broker_chore chore = 0; chore < BROKER_CHORES; chore++) {
        threads->threads[chore] = (struct chore_thread){b, chore, .guard = PTHREAD_MUTEX_INITIALIZER};
        pthread_cond_init(&threads->threads[chore].changed, &steady);
    }
    pthread_condattr_destroy(&steady);
    for (struct chore_thread *t = threads->threads; t < threads->threads + BROKER_CHORES; t++)
        t->thread = thread_start(run_chore, t);
    return threads;
}

void broker_threads_stop(struct broker_threads *threads) {
    for (struct chore_thread *t = threads->threads; t < threads->threads + BROKER_CHORES; t++) {
        t->stopping = true;
        signal_thread(t);
        pthread_join(t->thread, NULL);
    }
    broker_set_runner(threads->broker, NULL);
    free(threads);
}
