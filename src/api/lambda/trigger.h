/* A trigger at work, shared by trigger.c, which decides when to receive, and batch.c, which sees one batch
 * through. */
#pragma once

#include "api/lambda/runner.h"
#include "base/pattern.h"

/* Lives as long as the trigger's document. */
struct trigger_settings {
    struct slice queue, queue_arn;
    bool enabled, reports_failures;
    size_t batch_size, concurrency;
    int window_s;
    const struct pattern *filters[FILTERS_MAX + 1];
};

struct trigger {
    struct runner *runner;
    struct link link;
    struct slice uuid;
    struct arena holder;
    const struct trigger_settings *settings;
    bool retired;
    uv_timer_t timer;

    struct list gathering; /* the batches that are not yet with the function */
    size_t batches;        /* all of them, until their deletes are done */
    size_t asking;         /* those that have no message yet, and so no slot */
    size_t busy;           /* those that hold a slot */

    size_t eagerness, allowed; /* the most that may be asking, and asking or busy */
    uint64_t grew_at_ms, finished_at_ms, rest_until_ms;
    double last_duration_ms;
    const struct error_kind *problem; /* the last that was logged */
};

enum { TRIGGER_FIRST_ALLOWANCE = 5 };

/* trigger.c */
void trigger_review(struct trigger *t);
/* What a receive came to: a failure, or so many messages of those asked for. */
void trigger_note_receive(struct trigger *t, const struct error *error, size_t received, size_t asked);
void trigger_note_invocation(struct trigger *t, const struct invocation *invocation);

/* batch.c */
void batch_start(struct trigger *t);
/* Abandons the receives that must not go on. Returns when the next batching window ends, or UINT64_MAX. */
uint64_t batches_review(struct trigger *t, bool may_receive);
