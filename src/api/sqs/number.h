/* The values of message attributes of type Number. */
#pragma once

#include "base/arena.h"

enum number_fault { NUMBER_OK, NUMBER_MALFORMED, NUMBER_TOO_PRECISE, NUMBER_OUT_OF_RANGE };

/* Gives plain decimal with no needless zeros, as Amazon returns it: 1e3 is 1000, and 01.50 is 1.5. */
enum number_fault number_normalise(struct arena *a, struct slice text, struct slice *normal);
