#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Expands *bytes into the arena. Fails with ERROR_MALFORMED, also as soon as it would pass `max`. */
MUST_USE bool gunzip(struct arena *a, struct slice *bytes, size_t max, struct error *error);
