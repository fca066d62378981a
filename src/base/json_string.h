/* What lies between a JSON string's quotes. */
#pragma once

#include "base/arena.h"

void json_escape(struct buffer *out, struct slice text);
/* A copy that is followed by a NUL. Absent if an escape is malformed or is half a surrogate pair. */
struct slice json_unescape(struct arena *a, struct slice escaped);
/* For a whole JSON text: a copy in which each half of a surrogate pair is the replacement character. */
struct slice json_mend_surrogates(struct arena *a, struct slice text);
