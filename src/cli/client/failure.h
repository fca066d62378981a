/* The kinds of failure that a script can tell apart. Each one's `status` is the command's exit status. */
#pragma once

#include "base/error.h"

extern const struct error_kind CLI_USAGE;       /* 2 */
extern const struct error_kind CLI_NOT_FOUND;   /* 3 */
extern const struct error_kind CLI_DENIED;      /* 4 */
extern const struct error_kind CLI_UNREACHABLE; /* 5: no answer, or still failing after retries */
extern const struct error_kind CLI_NO_MESSAGE;  /* 6 */
extern const struct error_kind CLI_UNSUPPORTED; /* 7: the server lacks the action */

/* Any other kind gives 1. */
int failure_exit_status(const struct error *error);
