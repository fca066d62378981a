#include "api/sns/pusher.h"

#include "api/sns/consent.h"
#include "api/sns/protocols.h"
#include "base/ordered.h"
#include "broker/hidden_queue.h"
#include "http/client.h"
#include "monitor/metrics.h"

enum { PUSHES_AT_ONCE = 16, LEASE_S = 25, US_PER_S = 1000000 };

/* Each open request holds a socket and a message. So that endpoints which hang cannot use those up, only so
 * many subscriptions have several requests open at a time; any other has one. */
enum { WIDE_OUTLETS_MAX = 32 };

struct pusher {
    struct sns *sns;
    struct executor *executor;
    struct http_client *client;
    struct ordered outlets; /* by name; without those that are closing */
    size_t open_outlets;
    struct outlet *wide[WIDE_OUTLETS_MAX]; /* NULL where there is room */
    struct list attempts;
    bool stopping;
    uv_sem_t stopped;
};

/* One subscription's deliveries. */
struct outlet {
    struct slice name;
    struct pusher *pusher;
    struct arena arena;
    struct consumer *consumer; /* NULL once it is closing */
    size_t attempt_count;
    struct outlet **wide; /* its place among the wide ones, if it has one */
    int64_t next_turn_us; /* under a throttle */
    struct task task;
};

struct attempt {
    struct push push;
    struct job *job;
    struct outlet *outlet;
    struct link link;
    struct task task;
    struct commit_wait signed_wait;
    struct error error; /* of the signing */
};

struct http_client *pusher_http_client(struct pusher *pusher) {
    if (!pusher->client) pusher->client = http_client_new(pusher->sns->surroundings->loop);
    return pusher->client;
}

/* A free place, or else that of an outlet with no request open. */
static struct outlet **find_wide_place(struct pusher *pusher) {
    struct outlet **idle = NULL;
    for (struct outlet **place = pusher->wide; place < pusher->wide + WIDE_OUTLETS_MAX; place++) {
        if (!*place) return place;
        if (!(*place)->attempt_count) idle = place;
    }
    if (idle) {
        (*idle)->wide = NULL;
        consumer_set_jobs_max((*idle)->consumer, 1);
    }
    return idle;
}

static void widen(struct outlet *outlet, int jobs_max) {
    if (!outlet->consumer) return;
    if (!outlet->wide) outlet->wide = find_wide_place(outlet->pusher);
    if (!outlet->wide) return;
    *outlet->wide = outlet;
    consumer_set_jobs_max(outlet->consumer, jobs_max);
}

/* The end of a try. */

/* What the endpoint would have got, or the envelope if no queue can take that. */
static struct queue_message dead_letter_of(const struct push *push) {
    const struct notification *n = &push->notification;
    struct queue_message bare = notification_for_queue(n, NO_SLICE, false);
    if (!n->signature.ptr && !bare.fault) return bare;
    return notification_for_queue(n, notification_envelope(push->arena, n, push->subscription->id).text,
                                  false);
}

static void give_up(struct push *push, struct job *job, struct slice reason) {
    struct sns *sns = push->sns;
    const struct subscription *s = push->subscription;
    if (!s->dead_letter_queue.ptr || push->notification.token.ptr) {
        failures_add(sns->failures, s, reason, FATE_DROPPED);
        job_finish(job);
        return;
    }
    const struct document *queue = catalog_get(sns->broker, push->arena, QUEUE_KIND, s->dead_letter_queue);
    struct queue_message m = dead_letter_of(push);
    struct slice refusal =
        queue_refuses_topic(sns->api, push->arena, push->notification.topic_arn, s->dead_letter_queue, queue);
    if (!refusal.ptr) refusal = queue_refuses_message(push->arena, queue, &m);
    if (refusal.ptr) {
        failures_add(sns->failures, s, both_refusals(push->arena, reason, refusal), FATE_DEAD_LETTER_REFUSED);
        job_finish(job);
        return;
    }
    failures_add(sns->failures, s, reason, FATE_DEAD_LETTERED);
    md5(m.content.body, m.content.body_md5);
    m.content.sent_wall_ms = broker_wall_ms(sns->broker);
    job_dead_letter(job, &(struct send){queue, content_pack(push->arena, &m.content), m.content.group,
                                        .delay_s = USE_QUEUE_SETTING});
}

void push_done(struct push *push, enum push_result result, struct slice reason) {
    struct attempt *attempt = CONTAINER_OF(push, struct attempt, push);
    struct job *job = attempt->job;
    int delay_s = result == PUSH_FAILED ? retry_delay_s(push->policy.retry, job->attempt) : NO_MORE_RETRIES;
    list_remove(&attempt->outlet->pusher->attempts, &attempt->link);
    attempt->outlet->attempt_count--;
    if (result == PUSH_DELIVERED) {
        if (!push->notification.token.ptr)
            metric_record(api_monitor(push->sns->api), METRIC_TOPIC_DELIVERED, push->subscription->topic_name,
                          1);
        job_finish(job);
    } else if (result == PUSH_CANCELLED) {
        job_retry(job, 0);
    } else if (delay_s != NO_MORE_RETRIES) {
        failures_add(push->sns->failures, push->subscription, reason, FATE_RETRIED);
        job_retry(job, delay_s);
    } else {
        give_up(push, job, reason);
    }
}

/* The way to a try: wait for the subscription's turn, and sign a confirmation. */

static void try_now(struct attempt *attempt) {
    attempt->push.cancel = NULL;
    if (!attempt->outlet->consumer)
        push_done(&attempt->push, PUSH_CANCELLED, NO_SLICE);
    else if (attempt->error.kind)
        push_done(&attempt->push, PUSH_FAILED, slice_of(attempt->error.message));
    else
        attempt->push.subscription->protocol->attempt(&attempt->push);
}

static void on_turn_closed(uv_handle_t *timer) { try_now(timer->data); }
static void on_turn(uv_timer_t *timer) { uv_close((uv_handle_t *)timer, on_turn_closed); }

static void await_turn(struct attempt *attempt) {
    struct outlet *outlet = attempt->outlet;
    int rate = attempt->push.policy.receives_per_second;
    int64_t now_us = broker_now_ms(attempt->push.sns->broker) * 1000,
            turn_us = MAX(outlet->next_turn_us, now_us);
    /* No more are taken than a second has turns for, so none waits long. */
    widen(outlet, rate ? MIN(rate, PUSHES_AT_ONCE) : PUSHES_AT_ONCE);
    outlet->next_turn_us = rate ? turn_us + US_PER_S / rate : 0;
    if (!rate || turn_us - now_us < 1000) {
        try_now(attempt);
        return;
    }
    uv_timer_t *timer = ARENA_NEW(attempt->push.arena, uv_timer_t);
    uv_timer_init(loop_uv(attempt->push.sns->surroundings->loop), timer);
    timer->data = attempt;
    uv_timer_start(timer, on_turn, (uint64_t)(turn_us - now_us) / 1000, 0);
}

static void on_signed(struct task *task) {
    struct attempt *attempt = CONTAINER_OF(task, struct attempt, signed_wait.task);
    if (attempt->signed_wait.lost)
        push_done(&attempt->push, PUSH_CANCELLED, NO_SLICE);
    else
        await_turn(attempt);
}

/* The key may be new, and nothing that it signs may leave before it is durable. */
static void await_key(struct task *task) {
    struct attempt *attempt = CONTAINER_OF(task, struct attempt, task);
    struct broker *b = attempt->push.sns->broker;
    attempt->signed_wait =
        (struct commit_wait){{on_signed}, attempt->outlet->pusher->executor, broker_position(b)};
    broker_await(b, &attempt->signed_wait);
}

static void sign_confirmation(struct task *task) {
    struct attempt *attempt = CONTAINER_OF(task, struct attempt, task);
    struct push *push = &attempt->push;
    struct executor *executor = attempt->outlet->pusher->executor;
    UNUSED bool kept_in_error =
        signer_sign(push->sns->signer, push->arena, &push->notification, &attempt->error);
    task->run = await_key;
    executor->post(executor, task);
}

static void run_job(void *context, struct job *job) {
    struct outlet *outlet = context;
    struct pusher *pusher = outlet->pusher;
    struct sns *sns = pusher->sns;
    struct notification n = notification_unpack(job->content);
    const struct document *document = catalog_get(sns->broker, &job->arena, SUBSCRIPTION_KIND, outlet->name);
    const struct subscription *s = document ? subscription_of(document) : NULL;
    const struct document *topic =
        s ? catalog_get(sns->broker, &job->arena, TOPIC_KIND, s->topic_name) : NULL;
    if (!topic || (s->status != SUBSCRIPTION_CONFIRMED && !n.token.ptr)) {
        job_finish(job);
        return;
    }
    if (!n.base_url.ptr) n.base_url = slice_of(sns->surroundings->public_endpoint);
    struct attempt *attempt = ARENA_NEW(&job->arena, struct attempt);
    attempt->push = (struct push){sns, &job->arena, s, n,
                                  delivery_policy_effective(&topic_of(topic)->delivery, &s->delivery)};
    attempt->job = job;
    attempt->outlet = outlet;
    attempt->task.run = sign_confirmation;
    list_push(&pusher->attempts, &attempt->link);
    outlet->attempt_count++;
    if (n.token.ptr)
        pusher->executor->compute(pusher->executor, &attempt->task);
    else
        await_turn(attempt);
}

/* Outlets come and go with their hidden queues. */

static int by_name(const void *key, const void *item) {
    return slice_compare(((const struct outlet *)key)->name, ((const struct outlet *)item)->name);
}

static void free_outlet(struct outlet *outlet) {
    arena_free(&outlet->arena);
    free(outlet);
}

static void stop_if_idle(struct pusher *pusher) {
    if (!pusher->stopping || pusher->open_outlets) return;
    if (pusher->client) http_client_free(pusher->client);
    uv_sem_post(&pusher->stopped);
}

static void on_outlet_closed(struct task *task) {
    struct outlet *outlet = CONTAINER_OF(task, struct outlet, task);
    struct pusher *pusher = outlet->pusher;
    free_outlet(outlet);
    pusher->open_outlets--;
    stop_if_idle(pusher);
}

static void close_outlet(struct outlet *outlet) {
    struct consumer *consumer = outlet->consumer;
    ordered_remove(&outlet->pusher->outlets, outlet, by_name);
    outlet->consumer = NULL;
    if (outlet->wide) *outlet->wide = NULL;
    outlet->task.run = on_outlet_closed;
    consumer_stop(consumer, &outlet->task);
}

/* Takes an outlet that has only its name, and opens it if that is needed. */
static void refresh(struct task *task) {
    struct outlet *named = CONTAINER_OF(task, struct outlet, task);
    struct pusher *pusher = named->pusher;
    struct outlet *open = ordered_find(&pusher->outlets, named, by_name);
    struct slice queue = outbox_name(&named->arena, named->name);
    bool wanted = !pusher->stopping && hidden_queue_get(pusher->sns->broker, &named->arena, queue);
    if (open && !wanted) close_outlet(open);
    if (open || !wanted) {
        free_outlet(named);
        return;
    }
    ordered_add(&pusher->outlets, named, by_name);
    pusher->open_outlets++;
    /* One at first: only a job tells whether the subscription is throttled. */
    named->consumer = consumer_start(&(struct consumer_options){
        pusher->sns->broker, pusher->sns->surroundings->loop, queue, 1, LEASE_S, run_job, named});
}

void pusher_refresh(struct pusher *pusher, struct slice subscription_name) {
    struct outlet *outlet = NEW(struct outlet);
    outlet->pusher = pusher;
    outlet->name = arena_copy(&outlet->arena, subscription_name);
    outlet->task.run = refresh;
    pusher->executor->post(pusher->executor, &outlet->task);
}

void pusher_start(struct sns *sns) {
    struct pusher *pusher = sns->pusher = NEW(struct pusher);
    pusher->sns = sns;
    pusher->executor = loop_executor(sns->surroundings->loop);
    struct arena holder = {0};
    struct document_page queues =
        catalog_list(sns->broker, &holder, HIDDEN_QUEUE_KIND, S(OUTBOX_PREFIX), NO_SLICE, SIZE_MAX);
    for (size_t i = 0; i < queues.count; i++)
        pusher_refresh(pusher, slice_skip(queues.documents[i]->name, strlen(OUTBOX_PREFIX)));
    arena_free(&holder);
}

static void begin_stopping(void *context) {
    struct pusher *pusher = context;
    pusher->stopping = true;
    for (struct outlet *outlet; (outlet = ordered_first(&pusher->outlets));) close_outlet(outlet);
    LIST_EACH(link, &pusher->attempts) {
        struct push *push = &CONTAINER_OF(link, struct attempt, link)->push;
        if (push->cancel) push->cancel(push);
    }
    stop_if_idle(pusher);
}

void pusher_stop(struct pusher *pusher) {
    uv_sem_init(&pusher->stopped, 0);
    loop_run_and_wait(pusher->sns->surroundings->loop, begin_stopping, pusher);
    uv_sem_wait(&pusher->stopped);
    uv_sem_destroy(&pusher->stopped);
    ordered_free(&pusher->outlets);
    free(pusher);
}
