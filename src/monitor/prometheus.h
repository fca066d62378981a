/* Prometheus's text format. */
#pragma once

#include "base/arena.h"
#include "base/latency.h"

struct monitor;

/* Every metric of the table that has a Prometheus name. On the monitor's loop. */
void prometheus_write_table(struct monitor *m, struct buffer *out);

/* For other figures. Names leave out "sluice_". `labels` is the text between the braces, perhaps empty. */
struct slice prometheus_label(struct arena *a, const char *name, struct slice value);
void prometheus_begin(struct buffer *out, const char *name, const char *type, const char *help);
void prometheus_sample(struct buffer *out, const char *name, const char *suffix, struct slice labels,
                       double value);
void prometheus_histogram(struct buffer *out, const char *name, struct slice labels,
                          const struct latency *latency);
