/* One line an event on standard error: time, level, text. Control characters in the text are escaped,
 * so a client's words cannot forge a line. Never pass a body or a secret. */
#pragma once

#include "base/core.h"

PRINTF_LIKE(2) void log_line(const char *level, const char *format, ...);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)
