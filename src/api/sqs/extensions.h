/* The actions that Sluice adds to SQS. docs/extensions.md describes them. */
#pragma once

#include "api/sqs/handlers.h"

/* browse.c */
bool sqs_browse_messages(struct request *r);
bool sqs_list_blocked_groups(struct request *r);

/* matching.c */
bool sqs_delete_matching_messages(struct request *r);
bool sqs_redrive_matching_messages(struct request *r);

/* queue_state.c */
bool sqs_list_queue_summaries(struct request *r);
bool sqs_count_queues(struct request *r); /* a shard's part in that */
bool sqs_pause_queue(struct request *r);
bool sqs_resume_queue(struct request *r);

/* For a page size or the like. Leaves *number as it is if the request has no such member. */
MUST_USE bool read_limit(struct request *r, const char *name, int64_t max, int64_t *number);
/* move_tasks.c. Whether messages of the located queue can go there; NULL is a queue that does not exist. */
MUST_USE bool check_move_destination(struct request *r, const struct document *destination);
