/* Work that needs retries waits in a hidden queue: a standard queue whose document is of another kind, so
 * that no SQS action can name or list it. broker_send fills it, and a consumer hands its messages out as
 * jobs, each at least once.
 *
 * Commit {HIDDEN_QUEUE_KIND, name, hidden_queue_new(...)} along with its owner's document, and delete it the
 * same way. A name starts with the owner's service: "sns/...". */
#pragma once

#include "base/loop.h"
#include "broker/messages.h"

/* The document of a new, empty queue, which drops a message that has waited for `retention_s`. */
struct value *hidden_queue_new(struct broker *b, struct arena *a, int retention_s);
/* NULL if there is none. */
const struct document *hidden_queue_get(struct broker *b, struct arena *holder, struct slice name);

/* Everything below is for the loop's thread. */

struct consumer;

/* Lives until it is settled by one of the three job_ functions. */
struct job {
    struct slice content;
    uint64_t sequence; /* as broker_send gave it */
    uint32_t attempt;  /* from 1; one that a restart cut short counts */
    struct arena arena;
};

struct consumer_options {
    struct broker *broker;
    struct loop *loop;
    struct slice queue; /* its name; copied. If the queue is deleted, no more jobs come */
    size_t jobs_max;    /* unsettled at once */
    int lease_s;        /* a job that is not settled by then, as after a crash, is handed out again */
    /* The job's message is durable, so this may act on the outside world. */
    void (*run)(void *context, struct job *job);
    void *context;
};

/* Costs no CPU while the queue has nothing due. */
struct consumer *consumer_start(const struct consumer_options *options);
/* 0 pauses. */
void consumer_set_jobs_max(struct consumer *c, size_t jobs_max);
/* `run` is not called again. Once every job is settled, frees the consumer and posts `stopped` to the loop.
 */
void consumer_stop(struct consumer *c, struct task *stopped);

void job_finish(struct job *job);
/* The delay and the time that the job took must together stay below VISIBILITY_S_MAX. */
void job_retry(struct job *job, int delay_s);
/* Sends, then finishes; a crash between the two repeats the job and loses nothing. On a full disk the job is
 * retried instead. */
void job_dead_letter(struct job *job, struct send *send);
