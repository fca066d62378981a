/* Amazon's JSON patterns, as in topic filters, trigger filters and message search. docs/topics.md lists the
 * operators. A pattern is compiled once, never changes, and may be matched on any thread. */
#pragma once

#include "base/error.h"
#include "base/value.h"

enum { PATTERN_BYTES_MAX = 256 * KIB };

struct pattern;

/* Lives in the arena and borrows nothing. NULL with ERROR_INVALID_PARAMETER and Amazon's words for the fault,
 * such as "Empty arrays are not allowed", which the caller puts in its own error. */
const struct pattern *pattern_compile(struct arena *a, struct slice json, struct error *error);

/* A subject that is NULL or no object matches only the empty pattern. The caller parses any JSON that is held
 * as text, such as a record's body. */
bool pattern_matches(const struct pattern *pattern, const struct value *subject);

/* What the services set their limits on. */
struct pattern_size {
    size_t keys;         /* different ones that hold values */
    uint64_t complexity; /* the product of each key's values and depth; alternatives add up */
    bool nested;
};

struct pattern_size pattern_size(const struct pattern *pattern);
