/* An action's results, page by page, holding one page in memory at a time. */
#pragma once

#include "cli/client/cli.h"

/* Set the first four, and zero the rest. */
struct pages {
    struct cli *cli;
    const struct client_service *service;
    const char *action;
    struct value *input; /* may be changed between pages */

    bool failed; /* with cli->error set */
    bool more;
    struct arena *memory;
};

/* Valid until the next. NULL after the last, or on failure. */
struct value *pages_next(struct pages *p);
