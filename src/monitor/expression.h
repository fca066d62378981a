/* Metric math, over series that are arrays of one length with NAN where a point is missing. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum { EXPRESSION_BYTES_MAX = 2048 };

struct expression_scope {
    size_t count; /* 0 only checks the text and visits its ids */
    int64_t period_s;
    /* The series of that id, borrowed; NULL with the error set. */
    const double *(*find)(void *context, struct slice id);
    void *context;
    const struct error_kind *invalid;
    struct error *error;
};

/* Fills `count` values. */
MUST_USE bool expression_evaluate(const struct expression_scope *scope, struct slice text, double *values);
