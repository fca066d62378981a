/* The wildcards of policies: * for any run of characters and ? for one. */
#pragma once

#include "base/slice.h"

/* In a pattern, makes the next byte stand for itself. It is in no UTF-8 text, so users cannot write it. */
#define WILDCARD_ESCAPE '\xff'

/* Takes at most pattern.len * text.len steps. */
bool wildcard_matches(struct slice pattern, struct slice text);
