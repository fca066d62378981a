/* One call's share of a search through a queue. Its steps go back and forth between a thread that may block,
 * which reads and matches bodies, and the call's own, which uses the matches. Each step is short, so other
 * requests get their turn on both. */
#pragma once

#include "api/sqs/extensions.h"
#include "base/pattern.h"
#include "broker/search.h"

struct scan {
    struct request *request;
    struct search search;
    size_t wanted; /* the call ends once `use` has brought this to 0 */

    /* On the call's thread, with a step's matches. Returns how many it dealt with; fewer ends the call, and
     * the next begins with the first of the rest. On failure it sets the request's error. */
    size_t (*use)(struct scan *, const struct sighting *matches, size_t count);
    /* Adds the counts to the output. May be NULL. */
    void (*describe)(struct scan *);
    /* Messages that `use` changed. Once there are any, a failure is left for the next call to report. */
    int64_t changed;

    /* The rest is scan.c's. */
    struct slice text, attribute_name, attribute_value;
    const struct pattern *pattern;
    struct task task;
    struct arena step_memory;
    enum broker_status status;
    int64_t stop_at_ms, scanned, unreadable;
};

extern const char *const MESSAGE_STATE_NAMES[];

/* Reads the located queue, the conditions and the token into a zeroed scan. */
MUST_USE bool scan_prepare(struct scan *scan, struct request *r);
bool scan_has_conditions(const struct scan *scan);
/* Runs the scan, and then finishes its request, whose action is ACTION_DEFERRED. */
void scan_start(struct scan *scan);
