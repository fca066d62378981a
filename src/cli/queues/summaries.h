/* The state of a server's queues, in the form of ListQueueSummaries, from any SQS. */
#pragma once

#include "cli/client/cli.h"

/* A list in cli->arena, in order of name. Another SQS gives no ages or counters. NULL on failure. */
struct value *summaries_fetch(struct cli *cli, const char *prefix);
/* The same with names and URLs only. */
struct value *summaries_fetch_names(struct cli *cli, const char *prefix);
