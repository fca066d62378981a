#include "api/history.h"

#include "monitor/monitor.h"

struct errand {
    struct task task;
    struct request *request;
    bool (*work)(struct request *);
};

static void finish(struct task *task) { request_finish(CONTAINER_OF(task, struct errand, task)->request); }

static void run(struct task *task) {
    struct errand *errand = CONTAINER_OF(task, struct errand, task);
    struct request *r = errand->request;
    bool done = errand->work(r);
    ASSERT(done || r->error->kind);
    task->run = finish;
    r->call->executor->post(r->call->executor, task);
}

static void leave(struct task *task) {
    struct executor *monitor =
        loop_executor(monitor_loop(api_monitor(CONTAINER_OF(task, struct errand, task)->request->api)));
    task->run = run;
    monitor->post(monitor, task);
}

bool finish_on_monitor(struct request *r, bool (*work)(struct request *)) {
    if (!monitor_loop(api_monitor(r->api)))
        return refuse(r->error, &ERROR_UNAVAILABLE, "History is not being kept at present.");
    struct errand *errand = ARENA_NEW(r->arena, struct errand);
    *errand = (struct errand){{leave}, r, work};
    /* Not at once: the dispatcher still uses the request after its handler returns. */
    r->call->executor->post(r->call->executor, &errand->task);
    return true;
}
