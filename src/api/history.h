/* For actions that use the history of metrics or logs, which only the monitor's loop may touch. */
#pragma once

#include "api/action.h"

/* Ends an ACTION_DEFERRED handler: runs `work` on the monitor's loop and finishes the request with its
 * result. Permissions must have been checked by then. */
MUST_USE bool finish_on_monitor(struct request *r, bool (*work)(struct request *));
