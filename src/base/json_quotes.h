/* Most bodies are JSON themselves, so one byte in ten is a quote and other escapes are rare. These two do
 * sixteen bytes in a step, however many quotes there are, for as long as there is nothing harder.
 *
 * Each takes what it can from the front of *text, which on some processors is nothing, and returns the end of
 * what it wrote. */
#pragma once

#include "base/slice.h"

enum { QUOTES_STEP = 16 };

/* Puts a backslash before each quote and backslash. `out` has room for twice the text. */
char *quotes_escape(char *out, struct slice *text);
/* Drops the backslash before each quote. `out` has room for the text. Leaves at least a byte. */
char *quotes_unescape(char *out, struct slice *text);
