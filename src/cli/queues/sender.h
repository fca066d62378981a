/* Sends a stream of messages in batches, over several connections where their order allows. */
#pragma once

#include "cli/queues/remote.h"

enum { NO_DELAY = -1 };

/* An entry of SendMessageBatch, less its id. */
struct outgoing_message {
    int64_t number; /* its line or argument, for errors */
    struct slice body, group, deduplication_id, trace_header;
    const struct value *attributes; /* may be NULL */
    int64_t delay_s;                /* or NO_DELAY */
};

struct sender;

/* Lives in the command's arena. A FIFO group always keeps its order, and with `ordered` so does a standard
 * queue. `noun` is what numbers count: "Line". NULL on failure. */
struct sender *sender_open(const struct remote_queue *q, bool ordered, const char *noun);
/* Whether a FIFO queue's own rule drops a repeated body that comes with no deduplication id. */
bool sender_deduplicates_by_content(const struct sender *s);
/* An id that no other message of any run has. Valid until the next. */
struct slice sender_unique_id(struct sender *s, int64_t number);
/* For the progress line. */
void sender_expect(struct sender *s, int64_t total);

/* Says why the queue would refuse the message, without asking it. */
MUST_USE bool sender_check(const struct sender *s, const struct outgoing_message *m);
/* Copies a checked message, and may wait for room. False once any message has failed. */
MUST_USE bool sender_add(struct sender *s, const struct outgoing_message *m);
/* Waits until `fd` is readable, meanwhile sending what it holds. */
MUST_USE bool sender_wait_for(struct sender *s, int fd);
/* Sends the rest and prints how many were sent, or the id of a lone one. `ok` is false if the input has
 * failed, with cli->error set. */
MUST_USE bool sender_finish(struct sender *s, bool ok);
