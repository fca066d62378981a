/* Denials of the server's own parts recur with every message. The first of a kind is logged at once, and
 * those of the next ten seconds as one line with their count. That line has no timer: a later denial brings
 * it out, or the server's stop. Safe on any thread. */
#pragma once

#include "base/slice.h"

struct repeats;

struct repeats *repeats_new(void);
void repeats_free(struct repeats *repeats);
/* `facts` is a JSON object without its closing brace. */
void repeats_log_denial(struct repeats *repeats, struct slice facts, int64_t now_ms);
