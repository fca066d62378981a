/* One subject's metrics over one stretch of time, as history stores them, and how rows read as a series.
 *
 * A row is written only when something changed. Between rows a continuous subject's levels hold and its
 * counters are zero, which is why a quiet queue costs nothing. */
#pragma once

#include "base/buffer.h"
#include "monitor/metrics.h"
#include "monitor/point.h"

enum { SLOT_S = 10 };

/* A row of one slot gives a continuous subject's levels from its start on. A longer row was folded from
 * shorter ones: its points for levels are weighted by seconds, and its `levels` hold from its end on. */
struct row {
    int64_t time_s, span_s;
    bool ended; /* the subject no longer exists */
    struct point points[SUBJECT_METRICS_MAX];
    double levels[SUBJECT_METRICS_MAX];
};

/* All but the time and the span. Decoding damaged bytes gives wrong numbers and no other harm. */
void row_encode(struct buffer *out, const struct row *row);
void row_decode(struct slice bytes, struct row *row);

/* One metric's way through a subject's rows. Set the first group, with the periods zeroed. */
struct walk {
    enum metric metric;
    int64_t from_s, period_s, now_ms;
    size_t count;
    struct point *periods;
    bool *covered; /* the subject existed during the period; may be NULL */

    int64_t at_s;
    bool exists;
    double level;
};

/* Rows come in order of time, starting with the last one that is not after from_s. */
void walk_row(struct walk *w, const struct row *row);
/* Nothing changed between the last row and then. */
void walk_until(struct walk *w, int64_t until_s);

static inline int64_t round_down(int64_t time, int64_t unit) { return time - (time % unit + unit) % unit; }
