#include "base/loop.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/core.h"
#include "base/log.h"

/* The server has a loop fewer than it has cores, so with two for each, computing can use them all. At this
 * niceness a thread gets a quarter of a core that a busy loop wants too. */
enum { HELPERS = 2, HELPER_NICENESS = 5 };

enum { LINGER_NS = 80 * 1000 };

/* Tasks that keep posting more give way to sockets, timers and closing handles after this many rounds. */
enum { PASSES_MAX = 64 };

/* A thread that computes for one loop. Started on first need. */
struct helper {
    struct loop *loop;
    size_t unfinished;
};

struct loop {
    struct executor executor;
    uv_loop_t uv;
    uv_prepare_t prepare;
    uv_idle_t lingering; /* while it is active the loop looks for input without sleeping */
    uint64_t turn_began_ns;
    bool may_linger;
    uv_async_t wake;
    pthread_t thread;
    void (*before_wait)(void *);
    void *context;
    struct task *_Atomic posted; /* the latest first */
    _Atomic size_t posting;      /* threads that may still touch `wake` */
    _Atomic bool stopping;
    size_t offloaded; /* unfinished, with those being computed */
    struct helper helpers[HELPERS];
};

static _Thread_local const struct loop *this_threads_loop;

static void post(struct executor *executor, struct task *task) {
    struct loop *loop = CONTAINER_OF(executor, struct loop, executor);
    bool from_afar = loop != this_threads_loop;
    if (from_afar) loop->posting++;
    struct task *earlier = loop->posted;
    do task->next = earlier;
    while (!atomic_compare_exchange_weak(&loop->posted, &earlier, task));
    if (!from_afar) return;
    /* Whoever posted the earlier ones has seen to it that the loop will look. */
    if (!earlier) uv_async_send(&loop->wake);
    loop->posting--;
}

static void run_posted(struct loop *loop) {
    struct task *in_order = NULL;
    for (struct task *task = atomic_exchange(&loop->posted, NULL), *next; task; task = next) {
        next = task->next;
        task->next = in_order;
        in_order = task;
    }
    for (struct task *task = in_order, *next; task; task = next) {
        next = task->next;
        task->run(task);
    }
}

static void do_nothing(UNUSED uv_idle_t *lingering) {}

/* A client that answers each reply at once would find the loop asleep, and waking takes longer than its
 * request. So while turns begin within a moment of each other, the loop stays awake for that moment. Turns
 * that wait for a disk are further apart, and would gain nothing. */
static void choose_whether_to_linger(struct loop *loop) {
    uint64_t now_ns = uv_hrtime();
    if (now_ns - loop->turn_began_ns > LINGER_NS)
        uv_idle_stop(&loop->lingering);
    else if (loop->posted)
        uv_idle_start(&loop->lingering, do_nothing);
    if (loop->posted) loop->turn_began_ns = now_ns;
}

static void before_poll(uv_prepare_t *prepare) {
    struct loop *loop = CONTAINER_OF(prepare, struct loop, prepare);
    bool stopping = loop->stopping && loop->offloaded == 0;
    if (loop->may_linger) choose_whether_to_linger(loop);
    int passes = 0;
    do {
        for (; loop->posted && passes < PASSES_MAX; passes++) run_posted(loop);
        if (loop->before_wait) loop->before_wait(loop->context);
    } while (loop->posted && passes < PASSES_MAX);
    if (loop->posted) {
        uv_async_send(&loop->wake);
        return;
    }
    if (!stopping || loop->offloaded) return;
    uv_close((uv_handle_t *)&loop->lingering, NULL);
    uv_close((uv_handle_t *)&loop->prepare, NULL);
    uv_close((uv_handle_t *)&loop->wake, NULL);
}

static void run_offloaded(uv_work_t *work) { ((struct task *)work->data)->run(work->data); }

static void end_offloaded(uv_work_t *work, UNUSED int status) {
    CONTAINER_OF(work->loop, struct loop, uv)->offloaded--;
    free(work);
}

static void offload(struct executor *executor, struct task *task) {
    struct loop *loop = CONTAINER_OF(executor, struct loop, executor);
    uv_work_t *work = NEW(uv_work_t);
    work->data = task;
    loop->offloaded++;
    uv_queue_work(&loop->uv, work, run_offloaded, end_offloaded);
}

struct computation {
    struct task task, *work;
    struct loop *owner;
    struct helper *helper;
};

static void end_computation(struct task *task) {
    struct computation *c = CONTAINER_OF(task, struct computation, task);
    c->helper->unfinished--;
    /* This runs after before_poll has looked whether to stop, so it must look again. */
    if (--c->owner->offloaded == 0 && c->owner->stopping) uv_async_send(&c->owner->wake);
    free(c);
}

static void run_computation(struct task *task) {
    struct computation *c = CONTAINER_OF(task, struct computation, task);
    c->work->run(c->work);
    task->run = end_computation;
    post(&c->owner->executor, task);
}

/* On Linux niceness is a thread's own. */
static void become_helper(struct task *task) {
    pthread_setname_np(pthread_self(), "compute");
    UNUSED int niceness = nice(HELPER_NICENESS);
    free(task);
}

static struct loop *try_start(void (*before_wait)(void *), void *context);

/* Its loop is NULL while the system has no thread or descriptor to spare. */
static struct helper *least_busy_helper(struct loop *loop) {
    struct helper *best = loop->helpers;
    for (struct helper *other = best + 1; other < loop->helpers + HELPERS; other++)
        if (other->unfinished < best->unfinished) best = other;
    if (!best->loop && (best->loop = try_start(NULL, NULL))) {
        struct task *first = NEW(struct task);
        first->run = become_helper;
        post(&best->loop->executor, first);
    }
    return best;
}

static void compute(struct executor *executor, struct task *task) {
    struct loop *loop = CONTAINER_OF(executor, struct loop, executor);
    struct helper *helper = least_busy_helper(loop);
    if (!helper->loop) {
        post(executor, task);
        return;
    }
    struct computation *c = NEW(struct computation);
    *c = (struct computation){{run_computation}, task, loop, helper};
    c->helper->unfinished++;
    loop->offloaded++;
    post(&c->helper->loop->executor, &c->task);
}

static void *run_loop(void *argument) {
    struct loop *loop = argument;
    this_threads_loop = loop;
    pthread_setname_np(pthread_self(), "loop");
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    return NULL;
}

static struct loop *try_start(void (*before_wait)(void *), void *context) {
    struct loop *loop = NEW(struct loop);
    loop->executor = (struct executor){post, offload, compute};
    loop->before_wait = before_wait;
    loop->context = context;
    loop->may_linger = before_wait && uv_available_parallelism() > 1;
    if (uv_loop_init(&loop->uv) == 0) {
        int failure =
            uv_async_init(&loop->uv, &loop->wake, NULL) || uv_idle_init(&loop->uv, &loop->lingering) ||
            uv_prepare_init(&loop->uv, &loop->prepare) || uv_prepare_start(&loop->prepare, before_poll);
        ASSERT(!failure);
        if (pthread_create(&loop->thread, NULL, run_loop, loop) == 0) return loop;
        loop->before_wait = NULL;
        loop->stopping = true;
        uv_run(&loop->uv, UV_RUN_DEFAULT);
        uv_loop_close(&loop->uv);
    }
    free(loop);
    return NULL;
}

struct loop *loop_start(void (*before_wait)(void *), void *context) {
    struct loop *loop = try_start(before_wait, context);
    if (loop) return loop;
    log_error(
        "stopping: the system allows no more threads or open files. Raise its limits, or lower --threads.");
    _exit(EXIT_FAILURE);
}

void loop_stop(struct loop *loop) {
    loop->stopping = true;
    uv_async_send(&loop->wake);
    pthread_join(loop->thread, NULL);
    while (loop->posting) sched_yield();
    for (size_t i = 0; i < HELPERS; i++)
        if (loop->helpers[i].loop) loop_stop(loop->helpers[i].loop);
    int busy = uv_loop_close(&loop->uv);
    ASSERT(!busy);
    free(loop);
}

bool loop_input_is_ready(void) {
    return poll(&(struct pollfd){uv_backend_fd(&this_threads_loop->uv), POLLIN}, 1, 0) > 0;
}

struct executor *loop_executor(struct loop *loop) {
    return &loop->executor;
}
uv_loop_t *loop_uv(struct loop *loop) { return &loop->uv; }

struct awaited {
    struct task task;
    void (*run)(void *);
    void *context;
    uv_sem_t finished;
};

static void run_awaited(struct task *task) {
    struct awaited *awaited = CONTAINER_OF(task, struct awaited, task);
    awaited->run(awaited->context);
    uv_sem_post(&awaited->finished);
}

void loop_run_and_wait(struct loop *loop, void (*run)(void *), void *context) {
    struct awaited awaited = {{run_awaited}, run, context};
    uv_sem_init(&awaited.finished, 0);
    post(&loop->executor, &awaited.task);
    uv_sem_wait(&awaited.finished);
    uv_sem_destroy(&awaited.finished);
}
