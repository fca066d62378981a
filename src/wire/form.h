/* Query strings and form bodies: name=value pairs, percent-encoded, with + for a space. */
#pragma once

#include "base/error.h"
#include "base/value.h"

enum { FORM_PARAMETERS_MAX = 30000, FORM_DEPTH_MAX = 12 };

/* The value of the first pair of that name, still encoded; absent if there is none. */
struct slice form_find(struct slice form, struct slice name);

/* The parameters of both forms as one tree of objects and UTF-8 text, split at the dots of their names. It
 * may borrow from the forms. Members are sorted, shorter names first, which puts indexes in numeric order.
 * A=1&A.B=2 gives two members named A. NULL with ERROR_MALFORMED for a bad escape, bad UTF-8, a passed limit,
 * or a name given two different values: a signature does not cover which of those comes first. */
struct value *form_parse(struct arena *a, struct slice query, struct slice body, struct error *error);
