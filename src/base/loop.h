/* An event loop on a thread of its own. */
#pragma once

#include <uv.h>

#include "base/core.h"
#include "base/task.h"

struct loop;

/* `before_wait` runs on the loop's thread each time it has nothing left to do, and may block.
 * Tasks that it posts run before the loop sleeps. A loop that has one serves clients, and puts its sleep off
 * for some microseconds while they are quick. */
struct loop *loop_start(void (*before_wait)(void *), void *context);
/* From another thread, once every handle on the loop is closing: runs what is still posted or offloaded, and
 * joins. */
void loop_stop(struct loop *loop);

/* For `before_wait`: whether this thread's loop would find input at once if it looked. */
bool loop_input_is_ready(void);

struct executor *loop_executor(struct loop *loop);
uv_loop_t *loop_uv(struct loop *loop); /* for use on the loop's thread only */
/* From another thread: runs the function on the loop's thread and waits for it. */
void loop_run_and_wait(struct loop *loop, void (*run)(void *), void *context);
