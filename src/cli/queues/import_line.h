/* One line of an import file: a message as BrowseMessages or ReceiveMessage shows it, or as SendMessage takes
 * it. */
#pragma once

#include "cli/queues/sender.h"

/* The message lives in `a`. Leaves its number to the caller. */
MUST_USE bool import_line_read(struct arena *a, struct slice line, int64_t wall_ms,
                               struct outgoing_message *m, struct error *error);
