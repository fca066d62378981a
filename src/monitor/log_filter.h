/* CloudWatch Logs' filter patterns: terms such as `ERROR -"timed out"` and `?a ?b`, or a test of JSON events
 * such as `{ $.user.id = 7 && $.level != "debug" }`. */
#pragma once

#include "base/arena.h"

enum { LOG_FILTER_BYTES_MAX = 1024 };

struct log_filter;

/* Borrows from `pattern`. NULL with *fault set. */
const struct log_filter *log_filter_parse(struct arena *a, struct slice pattern, const char **fault);
bool log_filter_matches(const struct log_filter *filter, struct slice message);
