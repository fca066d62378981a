#include "base/threads.h"

#include <signal.h>
#include <unistd.h>

#include "base/log.h"

static void stop_for_want_of_threads(UNUSED int received) {
    log_error("stopping: the system allows no more threads. Raise its limits, or lower --threads.");
    _exit(EXIT_FAILURE);
}

pthread_t thread_start(void *(*run)(void *), void *argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, argument) != 0) stop_for_want_of_threads(0);
    return thread;
}

static void free_task(struct task *task) { free(task); }

static void offload_first_task(void *loop) {
    struct executor *executor = loop_executor(loop);
    struct task *task = NEW(struct task);
    struct sigaction usual;
    task->run = free_task;
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = stop_for_want_of_threads}, &usual);
    executor->offload(executor, task);
    sigaction(SIGABRT, &usual, NULL);
}

void thread_pool_start(struct loop *loop) { loop_run_and_wait(loop, offload_first_task, loop); }
