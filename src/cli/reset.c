#include "cli/reset.h"

#include <signal.h>
#include <unistd.h>

#include "api/gateway.h"
#include "base/threads.h"

/* A function or worker that has to finish first may itself be waiting at the door, so nobody waits longer
 * than this. */
enum { PATIENCE_MS = 1000 };

/* Lives in its exchange's arena. */
struct held_request {
    struct task task;
    struct link link;
    struct reset_door *door;
    struct http_exchange *exchange;
};

static void close_door(struct resetter *resetter) {
    CONTAINER_OF(resetter, struct reset_door, resetter)->closed = true;
    kill(getpid(), RESET_SIGNAL);
}

void reset_door_init(struct reset_door *door, void (*handle)(void *, struct http_exchange *), void *context) {
    *door = (struct reset_door){{close_door}, handle, context, .guard = PTHREAD_MUTEX_INITIALIZER};
}

bool reset_door_enter(struct reset_door *door) {
    door->unanswered++;
    if (!door->closed) return true;
    door->unanswered--;
    return false;
}

static void try_again(struct task *task) {
    const struct held_request *held = CONTAINER_OF(task, struct held_request, task);
    held->door->handle(held->door->context, held->exchange);
}

static void turn_away(struct task *task) {
    gateway_reject(NULL, CONTAINER_OF(task, struct held_request, task)->exchange, 503,
                   "The server is being reset. Try again.");
}

bool reset_door_admit(struct reset_door *door, struct http_exchange *x) {
    if (reset_door_enter(door)) {
        x->unanswered = &door->unanswered;
        return true;
    }
    struct held_request *held = ARENA_NEW(x->arena, struct held_request);
    *held = (struct held_request){.door = door, .exchange = x};
    pthread_mutex_lock(&door->guard);
    held->task.run = door->shut_down ? turn_away : try_again;
    if (door->closed && !door->shut_down)
        list_push(&door->held, &held->link);
    else
        x->executor->post(x->executor, &held->task);
    pthread_mutex_unlock(&door->guard);
    return false;
}

static void release(struct reset_door *door, bool opening) {
    pthread_mutex_lock(&door->guard);
    if (opening) door->closed = false;
    LIST_EACH(link, &door->held) {
        struct held_request *held = CONTAINER_OF(link, struct held_request, link);
        if (!opening) held->task.run = turn_away;
        held->exchange->executor->post(held->exchange->executor, &held->task);
    }
    door->held = (struct list){0};
    pthread_mutex_unlock(&door->guard);
}

void reset_door_open(struct reset_door *door) { release(door, true); }

void reset_door_shut_down(struct reset_door *door) {
    pthread_mutex_lock(&door->guard);
    door->shut_down = true;
    pthread_mutex_unlock(&door->guard);
    release(door, false);
}

void reset_door_keep(struct reset_door *door, void *(*take_down)(void *context)) {
    pthread_t thread = thread_start(take_down, door->context);
    for (int waited_ms = 0; pthread_tryjoin_np(thread, NULL) != 0; waited_ms++) {
        if (waited_ms >= PATIENCE_MS) release(door, false);
        uv_sleep(1);
    }
}
