/* How the server's own parts write to CloudWatch Logs. */
#pragma once

#include "base/slice.h"

struct monitor;

enum { LOG_LINE_BYTES_MAX = 256 * KIB };

/* One event, stamped now, from any thread that does not hold catalog_lock. Copies, and never waits for the
 * disk. The group and the stream are made if need be. Any bytes will do: a longer line is cut, and what is
 * not UTF-8 is replaced. A group that writes more than a few MiB a second loses the excess, and its log says
 * how much. */
void log_write(struct monitor *m, struct slice group, struct slice stream, struct slice line);
