/* The process that `sluice work` runs for one message. */
#pragma once

#include <sys/types.h>

#include "cli/queues/remote.h"

/* Runs the command, which ends with NULL, with the body on its standard input and the rest of the message in
 * SQS_* variables. It leads a process group of its own, so Ctrl-C does not reach it, and that group is killed
 * if this process dies before `a` is freed. -1 if it could not be run. */
pid_t job_process_start(struct arena *a, const char *const *command, const struct remote_queue *q,
                        const struct value *message, struct error *error);
