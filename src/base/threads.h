/* The threads that a server cannot do without. If the system refuses one, the process says so and exits. */
#pragma once

#include <pthread.h>

#include "base/loop.h"

pthread_t thread_start(void *(*run)(void *), void *argument);
/* Starts the pool that all loops offload to, with this loop's signal mask. Left alone, libuv does that at the
 * first use, in the midst of serving, and aborts if it cannot. */
void thread_pool_start(struct loop *loop);
