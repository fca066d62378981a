#include "broker/hidden_queue.h"

enum { POLL_MS = 24 * 60 * 60 * 1000, PAUSE_S = 1 };

struct value *hidden_queue_new(struct broker *b, struct arena *a, int retention_s) {
    struct value *queue = value_new(a, VALUE_OBJECT);
    value_add_int(a, queue, "Id", catalog_new_id(b));
    value_add_int(a, queue, "Store", catalog_new_id(b));
    value_add_text(a, value_add(a, queue, "Attributes", VALUE_OBJECT), "MessageRetentionPeriod",
                   arena_int(a, retention_s));
    return queue;
}

const struct document *hidden_queue_get(struct broker *b, struct arena *holder, struct slice name) {
    return catalog_get(b, holder, HIDDEN_QUEUE_KIND, name);
}

struct consumer {
    struct consumer_options options;
    struct arena arena;
    const struct document *queue;
    bool ended; /* no more jobs will come */
    size_t jobs;
    struct task *stopped;
    uv_timer_t pause; /* after a receive that failed */

    /* From the start of a receive until its jobs are handed out. */
    bool receiving, abandoned, put_back;
    struct arena receive_arena;
    struct receive receive;
    struct commit_wait wait;
};

struct taken_job {
    struct job job;
    struct consumer *consumer;
    struct slice receipt_handle;
    struct commit_wait settled;
};

static void proceed(struct consumer *c);

static void hand_out(struct consumer *c, const struct delivery *d) {
    struct taken_job *taken = NEW(struct taken_job);
    struct job *job = &taken->job;
    taken->consumer = c;
    taken->receipt_handle = arena_copy(&job->arena, d->receipt_handle);
    job->content = arena_copy(&job->arena, d->content);
    job->sequence = d->sequence;
    job->attempt = d->receive_count;
    c->jobs++;
    if (c->stopped)
        job_retry(job, 0);
    else
        c->options.run(c->options.context, job);
}

static void end_pause(uv_timer_t *pause) { proceed(CONTAINER_OF(pause, struct consumer, pause)); }

static void on_durable(struct task *task) {
    struct consumer *c = CONTAINER_OF(task, struct consumer, wait.task);
    const struct receive *receive = &c->receive;
    bool cut_short = receive->status == BROKER_OK && !receive->count && !c->abandoned &&
                     broker_now_ms(c->options.broker) < receive->wait_until_ms;
    c->receive.in_progress = NULL;                                       /* too late to abandon */
    if (receive->status == BROKER_NO_QUEUE || cut_short || c->wait.lost) /* the last two: it is stopping */
        c->ended = true;
    else if (receive->status != BROKER_OK && receive->status != BROKER_RECHECK)
        uv_timer_start(&c->pause, end_pause, PAUSE_S * 1000UL, 0);
    else if (!c->put_back)
        for (size_t i = 0; i < receive->count; i++) hand_out(c, &receive->deliveries[i]);
    arena_free(&c->receive_arena);
    c->receiving = false;
    proceed(c);
}

static void on_received(struct receive *receive) {
    struct consumer *c = CONTAINER_OF(receive, struct consumer, receive);
    c->wait = (struct commit_wait){{on_durable}, receive->executor, receive->position};
    broker_await(c->options.broker, &c->wait);
}

static void start_receive(struct consumer *c) {
    struct broker *b = c->options.broker;
    c->receiving = true;
    c->abandoned = c->put_back = false;
    c->receive = (struct receive){.queue = c->queue,
                                  .max = (int)MIN(c->options.jobs_max - c->jobs, BATCH_MAX),
                                  .visibility_s = c->options.lease_s,
                                  .wait_until_ms = broker_now_ms(b) + POLL_MS,
                                  .catalog_version = catalog_version(b),
                                  .arena = &c->receive_arena,
                                  .executor = loop_executor(c->options.loop),
                                  .done = on_received};
    broker_receive(b, &c->receive);
}

static void abandon_receive(struct consumer *c) {
    if (!c->receive.in_progress || c->abandoned) return;
    c->abandoned = true;
    c->put_back = broker_abandon_receive(c->options.broker, &c->receive);
}

static void free_consumer(uv_handle_t *pause) {
    struct consumer *c = CONTAINER_OF(pause, struct consumer, pause);
    struct executor *executor = loop_executor(c->options.loop);
    executor->post(executor, c->stopped);
    arena_free(&c->arena);
    free(c);
}

static void proceed(struct consumer *c) {
    if (c->receiving) return;
    if (c->stopped && !c->jobs)
        uv_close((uv_handle_t *)&c->pause, free_consumer);
    else if (!c->stopped && !c->ended && c->jobs < c->options.jobs_max &&
             !uv_is_active((uv_handle_t *)&c->pause))
        start_receive(c);
}

struct consumer *consumer_start(const struct consumer_options *options) {
    struct consumer *c = NEW(struct consumer);
    c->options = *options;
    c->queue = hidden_queue_get(options->broker, &c->arena, options->queue);
    c->ended = !c->queue;
    uv_timer_init(loop_uv(options->loop), &c->pause);
    proceed(c);
    return c;
}

void consumer_set_jobs_max(struct consumer *c, size_t jobs_max) {
    if (jobs_max < c->options.jobs_max) abandon_receive(c);
    c->options.jobs_max = jobs_max;
    proceed(c);
}

void consumer_stop(struct consumer *c, struct task *stopped) {
    c->stopped = stopped;
    abandon_receive(c);
    proceed(c);
}

static void free_job(struct task *task) {
    struct taken_job *taken = CONTAINER_OF(task, struct taken_job, settled.task);
    struct consumer *c = taken->consumer;
    arena_free(&taken->job.arena);
    free(taken);
    c->jobs--;
    proceed(c);
}

typedef enum broker_status settler(struct broker *, const struct document *, struct settlement *, size_t);

static void settle(struct job *job, settler *how, int delay_s) {
    struct taken_job *taken = CONTAINER_OF(job, struct taken_job, job);
    struct consumer *c = taken->consumer;
    /* If this fails, the queue is gone or the lease will bring the job back. */
    UNUSED enum broker_status status =
        how(c->options.broker, c->queue, &(struct settlement){taken->receipt_handle, delay_s}, 1);
    /* Only what is awaited gets synced, and until then a crash would repeat the job. */
    taken->settled =
        (struct commit_wait){{free_job}, loop_executor(c->options.loop), broker_position(c->options.broker)};
    broker_await(c->options.broker, &taken->settled);
}

void job_finish(struct job *job) { settle(job, broker_delete, 0); }

void job_retry(struct job *job, int delay_s) { settle(job, broker_change_visibility, delay_s); }

void job_dead_letter(struct job *job, struct send *send) {
    struct broker *b = CONTAINER_OF(job, struct taken_job, job)->consumer->options.broker;
    if (broker_send(b, &job->arena, send, 1) == BROKER_DISK_FULL)
        job_retry(job, PAUSE_S);
    else
        job_finish(job);
}
