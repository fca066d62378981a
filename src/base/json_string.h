/* What lies between a JSON string's quotes. */
#pragma once

#include "base/arena.h"

void json_escape(struct buffer *out, struct slice text);
/* A copy that is followed by a NUL. Absent if an escape is malformed or is half a surrogate pair. */
struct slice json_unescape(struct arena *a, struct slice escaped);
/* A whole JSON text, with the replacement character for each half of a surrogate pair. JavaScript writes
 * those for text that was cut in the middle of an emoji. */
struct slice json_mend_surrogates(struct arena *a, struct slice text);
