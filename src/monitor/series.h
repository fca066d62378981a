/* Reading and adding to the history of metrics. All of it runs on the monitor's loop, between series_begin
 * and series_end. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "monitor/row.h"

enum { HISTORY_S = 15 * 24 * 3600 };

/* For METRIC_CUSTOM the subject is the namespace, the name and the sorted dimensions, joined by NULs. */
struct series_key {
    enum metric metric;
    struct slice subject;
};

struct series {
    struct point *periods; /* a count of 0 where there is no data */
    struct slice unit;
};

void series_begin(struct monitor *m);
/* False if history failed. Then nothing was added, and what was read has only the latest levels. */
bool series_end(struct monitor *m, struct error *error);

/* `count` periods, up to the present moment. Times are multiples of SLOT_S. */
struct series series_read(struct monitor *m, struct arena *a, struct series_key key, int64_t from_s,
                          int64_t period_s, size_t count);
void series_add_custom(struct monitor *m, struct slice subject, struct slice unit, int64_t time_s,
                       struct point point);

/* When the history of that kind of subject begins; 0 if it has none. */
int64_t series_first_s(struct monitor *m, enum subject_kind kind);

/* Visits the subjects of a kind in order of name, from `first` on, that have had data since `since_s`.
 * `metrics` has a bit for the place of each metric that has. Stops when `visit` returns false. */
typedef bool subject_visitor(void *context, struct slice subject, uint32_t metrics);
void series_list(struct monitor *m, enum subject_kind kind, struct slice first, int64_t since_s,
                 subject_visitor *visit, void *context);
