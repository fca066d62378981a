/* Which characters Amazon allows in users' text. The text is already valid UTF-8. */
#pragma once

#include "base/slice.h"

/* Each returns the first character that is not allowed, or ALL_ALLOWED. */
enum { ALL_ALLOWED = -1 };

#define ALLOWED_IN_MESSAGES                                                                 \
    "the set of allowed characters is #x9 | #xA | #xD | [#x20-#xD7FF] | [#xE000-#xFFFD] | " \
    "[#x10000-#x10FFFF]."

/* Messages may hold what XML can. */
int32_t first_forbidden_in_message(struct slice text);
/* Letters and digits of any script, and the characters of `punctuation`, where a space stands for any. */
int32_t first_forbidden_in_name(struct slice text, const char *punctuation);
