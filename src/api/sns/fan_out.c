#include "api/sns/plan.h"
#include "api/sqs/handlers.h"
#include "monitor/metrics.h"

struct fanning {
    struct request *request;
    struct sns *sns;
    struct publication *publications;
    size_t count, published;
    void (*done)(struct request *, const struct publication *, size_t, size_t);
    struct task task;
    /* The signing thread's own: the request's thread may use its arena meanwhile. */
    struct arena signatures;
};

static void set_fifo_ids(struct request *r, struct publication *p, uint64_t sequence) {
    p->notification.id = broker_message_id(r->broker, r->arena, sequence);
    p->notification.sequence_number = sequence_number(r->arena, sequence);
    p->renditions = NULL; /* they hold copies */
}

static struct plan plan_behind_gate(struct planner *planner, struct publication *p) {
    struct request *r = planner->request;
    const struct topic *topic = topic_of(r->resource);
    struct slice scope = topic->deduplicate_per_group ? p->notification.group : NO_SLICE;
    struct send gate = {.deduplication_id =
                            arena_printf(r->arena, "topic %ld %.*s %.*s", topic->id, SLICE_ARG(scope),
                                         SLICE_ARG(p->notification.deduplication_id)),
                        .sequence = (uint64_t)catalog_new_id(r->broker)};
    set_fifo_ids(r, p, gate.sequence);
    return plan_publication(planner, p, &gate);
}

/* What a request did to the topic's metrics, recorded in one go. */
struct tally {
    size_t delivered, filtered[FILTER_REASONS];
    struct measurement measurements[BATCH_MAX + FILTER_REASONS + 3];
    size_t count;
};

static void measure(struct tally *tally, enum metric metric, size_t amount) {
    if (amount) tally->measurements[tally->count++] = (struct measurement){metric, (double)amount};
}

static void record_tally(struct request *r, struct tally *tally) {
    static const enum metric BY_REASON[FILTER_REASONS] = {
        METRIC_TOPIC_FILTERED_BY_ATTRIBUTES, METRIC_TOPIC_FILTERED_BY_BODY,
        METRIC_TOPIC_FILTERED_NO_ATTRIBUTES, METRIC_TOPIC_FILTERED_INVALID_ATTRIBUTES,
        METRIC_TOPIC_FILTERED_INVALID_BODY};
    size_t filtered = 0;
    measure(tally, METRIC_TOPIC_PUBLISHED, tally->count); /* so far there is one size for each */
    measure(tally, METRIC_TOPIC_DELIVERED, tally->delivered);
    for (size_t i = 0; i < FILTER_REASONS; i++) {
        measure(tally, BY_REASON[i], tally->filtered[i]);
        filtered += tally->filtered[i];
    }
    measure(tally, METRIC_TOPIC_FILTERED_OUT, filtered);
    if (tally->count)
        metrics_record(api_monitor(r->api), r->resource_name, tally->measurements, tally->count);
}

static void note_published(struct fanning *f, const struct plan *plan, const struct send *sends,
                           struct tally *tally) {
    struct publication *p = &f->publications[f->published++];
    if (topic_of(f->request->resource)->fifo && sends[plan->first_send].duplicate) {
        set_fifo_ids(f->request, p, sends[plan->first_send].sequence);
        return;
    }
    measure(tally, METRIC_TOPIC_PUBLISH_SIZE, p->size);
    tally->delivered += plan->delivered;
    for (size_t i = 0; i < FILTER_REASONS; i++) tally->filtered[i] += plan->filtered[i];
    for (const struct mishap *m = plan->mishaps; m; m = m->next)
        failures_add(f->sns->failures, m->subscription, m->reason, m->fate);
}

/* All in one append if they fit it, as nearly always; else one append for each. */
static enum broker_status send_planned(struct fanning *f, const struct plan *plans, size_t count,
                                       struct send *sends) {
    struct request *r = f->request;
    size_t step =
        broker_send_fits(r->broker, sends, plans[count - 1].first_send + plans[count - 1].send_count) ? count
                                                                                                      : 1;
    enum broker_status status = BROKER_OK;
    struct tally tally = {0};
    for (const struct plan *first = plans; status == BROKER_OK && first < plans + count; first += step) {
        size_t send_count = first[step - 1].first_send + first[step - 1].send_count - first->first_send;
        if (send_count) status = broker_send(r->broker, r->arena, sends + first->first_send, send_count);
        for (size_t i = 0; status == BROKER_OK && i < step; i++) note_published(f, &first[i], sends, &tally);
    }
    record_tally(r, &tally);
    return status;
}

/* Publishes what is left, as far as it can. False if something must be signed first. */
static bool try_publishing(struct fanning *f) {
    struct request *r = f->request;
    struct planner planner;
    struct plan plans[BATCH_MAX];
    size_t count = f->count - f->published;
    bool lacks_signature = false;
    ASSERT(count >= 1 && count <= BATCH_MAX);
    planner_init(&planner, r);
    for (size_t i = 0; i < count; i++) {
        struct publication *p = &f->publications[f->published + i];
        plans[i] =
            topic_of(r->resource)->fifo ? plan_behind_gate(&planner, p) : plan_publication(&planner, p, NULL);
        lacks_signature |= plans[i].lacks_signature;
    }
    struct send *sends = (struct send *)planner.sends.ptr;
    /* After BROKER_NO_QUEUE the next try finds new routes. */
    if (!lacks_signature && send_planned(f, plans, count, sends) == BROKER_DISK_FULL)
        error_set(r->error, &ERROR_UNAVAILABLE, DISK_FULL_MESSAGE);
    buffer_free(&planner.sends);
    return !lacks_signature;
}

static void proceed(struct task *task);
static void free_signatures(void *arena) { arena_free(arena); }

static void sign(struct task *task) {
    struct fanning *f = CONTAINER_OF(task, struct fanning, task);
    struct request *r = f->request;
    for (size_t i = f->published; i < f->count; i++)
        for (struct rendition *one = f->publications[i].renditions; one && !r->error->kind; one = one->next)
            if (one->needs_signature)
                one->needs_signature =
                    !signer_sign(f->sns->signer, &f->signatures, &one->notification, r->error);
    task->run = proceed;
    r->call->executor->post(r->call->executor, task);
}

static void proceed(struct task *task) {
    struct fanning *f = CONTAINER_OF(task, struct fanning, task);
    struct request *r = f->request;
    const struct topic *topic = topic_of(r->resource);
    pthread_mutex_t *turn = topic->fifo ? &f->sns->fifo_turns[topic->id % FIFO_TURNS] : NULL;
    bool is_signed = true;
    if (turn) pthread_mutex_lock(turn);
    while (is_signed && f->published < f->count && !r->error->kind) is_signed = try_publishing(f);
    if (turn) pthread_mutex_unlock(turn);
    if (is_signed) {
        f->done(r, f->publications, f->count, f->published);
        return;
    }
    arena_defer(r->arena, free_signatures, &f->signatures);
    task->run = sign;
    r->call->executor->compute(r->call->executor, task);
}

void fan_out(struct sns *sns, struct request *r, struct publication *publications, size_t count,
             void (*done)(struct request *, const struct publication *, size_t, size_t)) {
    struct fanning *f = ARENA_NEW(r->arena, struct fanning);
    *f = (struct fanning){r, sns, publications, count, .done = done};
    proceed(&f->task);
}
