/* How the metrics of one shard's queues reach the monitor of the home shard. The shard's own monitor is never
 * started: it only counts, until a report takes what has changed. All of this is for any thread. */
#pragma once

#include "base/buffer.h"
#include "base/task.h"

struct monitor;

struct report_wait {
    struct task task;
    struct executor *executor;
    bool superseded; /* the result: a later wait has taken its place */
};

/* `asker` stands for one that has had every report since it was drawn. Any other is told of all queues. */

/* Posts the task as soon as there is something to report, or the broker stops waiting. */
void report_await(struct monitor *m, uint64_t asker, struct report_wait *wait);
/* Posts it now, unless that has been done. */
void report_end_wait(struct monitor *m, struct report_wait *wait);
/* Of a bounded number of queues. */
void report_take(struct monitor *m, uint64_t asker, struct buffer *out);

/* On the home shard. True if the shard has more to report. */
bool report_merge(struct monitor *m, uint32_t shard, uint32_t shard_count, struct slice report);
