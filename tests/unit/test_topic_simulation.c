/* Publishes through crashes and disk faults. A message must reach every queue that it is for or none, and an
 * acknowledged one all of them. */
#include "api/sns/fan_out.h"
#include "api/sqs/handlers.h"
#include "base/json.h"
#include "support/world.h"

enum { SEEDS = 40, LIVES = 8, STEPS_PER_LIFE = 40, MESSAGES_MAX = LIVES * STEPS_PER_LIFE * BATCH_MAX };

static const char *const TOPICS[] = {"plain", "ordered.fifo"};

/* The standard topic's subscribers are all raw, since an RSA key for each seed would take most of the time.
 */
static const struct subscriber {
    int topic;
    const char *queue, *endpoint, *attributes;
    bool enveloped;
} SUBSCRIBERS[] = {
    {0, "a", "a", "\"RawMessageDelivery\":\"true\""},
    {0, "b", "b", "\"RawMessageDelivery\":\"true\""},
    {0, "dead", "missing",
     "\"RawMessageDelivery\":\"true\",\"RedrivePolicy\":\"{\\\"deadLetterTargetArn\\\":\\\"arn:aws:sqs:r:1:"
     "dead\\\"}\""},
    {1, "c.fifo", "c.fifo", "\"RawMessageDelivery\":\"true\""},
    {1, "d.fifo", "d.fifo", "", true},
    {1, "e", "e", "", true},
    {1, "f", "f", "", true},
};

struct published {
    int topic;
    bool acknowledged;
    uint8_t copies[COUNT_OF(SUBSCRIBERS)];
};

struct run {
    struct world *w;
    uint64_t seed;
    struct api *api;
    struct sns sns;
    char subscription_ids[COUNT_OF(SUBSCRIBERS)][UUID_TEXT_LEN];
    struct published messages[MESSAGES_MAX];
    size_t count;
};

struct publish {
    struct run *run;
    struct request request;
    struct call call;
    struct commit_wait wait;
    size_t numbers[BATCH_MAX], published;
};

static size_t pick(struct run *run, size_t limit) { return rng_below(&run->w->rng, limit); }

static void ignore_call(UNUSED struct call *call) {}
static void ignore_receive(UNUSED struct receive *receive) {}

static const struct value *call_sns(struct run *run, const char *action, struct slice input) {
    struct world *w = run->w;
    struct call *call = ARENA_NEW(&w->arena, struct call);
    *call = (struct call){&w->arena, &w->executor,     api_self(run->api),
                          S("sns"),  slice_of(action), .done = ignore_call};
    call->input = json_parse(&w->arena, input, &call->error);
    api_dispatcher(run->api)->call(api_dispatcher(run->api), call);
    world_settle(w);
    if (!call->output) fail_msg("%s: %s", action, call->error.message);
    return call->output;
}

static void set_up(struct run *run) {
    struct arena *a = &run->w->arena;
    call_sns(run, "CreateTopic", S("{\"Name\":\"plain\"}"));
    call_sns(run, "CreateTopic", S("{\"Name\":\"ordered.fifo\",\"Attributes\":{\"FifoTopic\":\"true\"}}"));
    assert_true(world_put_queue(run->w, "ballast", ""));
    for (size_t i = 0; i < COUNT_OF(SUBSCRIBERS); i++) {
        const struct subscriber *s = &SUBSCRIBERS[i];
        assert_true(world_put_queue(run->w, s->queue, "MaximumMessageSize=1048576"));
        struct slice input = arena_printf(a,
                                          "{\"TopicArn\":\"arn:aws:sns:r:1:%s\",\"Protocol\":\"sqs\","
                                          "\"Endpoint\":\"arn:aws:sqs:r:1:%s\",\"Attributes\":{%s}}",
                                          TOPICS[s->topic], s->endpoint, s->attributes);
        struct slice arn = value_text(call_sns(run, "Subscribe", input), "SubscriptionArn");
        memcpy(run->subscription_ids[i], slice_after_last(arn, ':').ptr, UUID_TEXT_LEN);
    }
}

/* The service's state without its background part, which needs a real loop. */
static void start(struct run *run) {
    struct error error;
    if (!world_start(run->w, &error)) fail_msg("seed %lu: %s", run->seed, error.message);
    run->api = api_new(&(struct api_options){run->w->broker, "000000000000", "us-east-1", .no_auth = true});
    run->sns = (struct sns){run->api, run->w->broker, .failures = failures_new(run->api)};
    for (size_t i = 0; i < FIFO_TURNS; i++) pthread_mutex_init(&run->sns.fifo_turns[i], NULL);
}

static void crash(struct run *run) {
    failures_free(run->sns.failures);
    api_free(run->api);
    (pick(run, 4) ? world_cut_power : world_kill)(run->w);
    sim_disk_kill(run->w->disk);
}

static void acknowledge(struct task *task) {
    struct publish *p = CONTAINER_OF(task, struct publish, wait.task);
    for (size_t i = 0; i < p->published; i++) p->run->messages[p->numbers[i]].acknowledged = true;
}

static void await_reply(struct request *r, UNUSED const struct publication *all, UNUSED size_t count,
                        size_t published) {
    struct publish *p = CONTAINER_OF(r, struct publish, request);
    p->published = published;
    p->wait = (struct commit_wait){{acknowledge}, r->call->executor, broker_position(r->broker)};
    broker_await(r->broker, &p->wait);
}

/* On the FIFO topic it is at times an earlier message again, as from a client that got no reply. */
static size_t choose_message(struct run *run, int topic) {
    size_t earlier = run->count ? pick(run, run->count) : 0;
    if (topic == 1 && run->count && run->messages[earlier].topic == 1 && pick(run, 2)) return earlier;
    run->messages[run->count].topic = topic;
    return run->count++;
}

/* A batch of large messages passes one append, which is a small segment here. */
static void publish(struct run *run) {
    struct world *w = run->w;
    struct arena *a = &w->arena;
    int topic = (int)pick(run, 2), size = pick(run, 8) ? 20 : 4000;
    size_t count = 1 + pick(run, BATCH_MAX);
    struct publish *p = ARENA_NEW(a, struct publish);
    struct publication *all = ARENA_ARRAY(a, struct publication, count);
    for (size_t i = 0; i < count; i++) {
        size_t number = p->numbers[i] = choose_message(run, topic);
        all[i].notification =
            (struct notification){.topic_arn = S("arn"),
                                  .message = arena_printf(a, "#%zu%*s", number, size, ""),
                                  .group = S("g"),
                                  .deduplication_id = topic ? arena_int(a, (int64_t)number) : NO_SLICE};
    }
    p->run = run;
    p->call.executor = &w->executor;
    p->request = (struct request){run->api,
                                  api_options(run->api),
                                  w->broker,
                                  .call = &p->call,
                                  .arena = a,
                                  .error = &p->call.error,
                                  .resource_name = slice_of(TOPICS[topic])};
    p->request.resource = catalog_get(w->broker, a, TOPIC_KIND, p->request.resource_name);
    fan_out(&run->sns, &p->request, all, count, await_reply);
}

/* Garbage, so that messages which share a payload get carried forward. */
static void churn(struct run *run) {
    static const char BYTES[30000];
    struct world *w = run->w;
    struct send send = {world_queue(w, "ballast"), slice_at(BYTES, sizeof BYTES)};
    for (int n = 0; n < 4 && broker_send(w->broker, &w->arena, &send, 1) == BROKER_OK; n++) continue;
    UNUSED bool purged = world_purge_queue(w, "ballast");
    for (int n = 0; n < 20; n++) world_step(w, BROKER_MAINTAIN);
}

static void live(struct run *run) {
    struct world *w = run->w;
    if (pick(run, 2)) *(pick(run, 2) ? &w->disk->die_in : &w->disk->fail_in) = 1 + pick(run, 40);
    for (size_t n = pick(run, STEPS_PER_LIFE); n > 0 && !w->disk->dead && !w->journal_failed; n--) {
        size_t roll = pick(run, 10);
        if (roll < 6)
            publish(run);
        else if (roll < 9)
            broker_flush(w->broker);
        else
            churn(run);
        world_run_tasks(w);
    }
}

static void note_copy(struct run *run, size_t subscriber, struct slice packed) {
    struct slice body = content_unpack(packed).body;
    run->messages[strtoul((const char *)memchr(body.ptr, '#', body.len) + 1, NULL, 10)].copies[subscriber]++;
    assert_int_equal(slice_contains(body, slice_at(run->subscription_ids[subscriber], UUID_TEXT_LEN)),
                     SUBSCRIBERS[subscriber].enveloped);
}

static void drain(struct run *run, size_t subscriber) {
    struct world *w = run->w;
    const struct document *queue = world_queue(w, SUBSCRIBERS[subscriber].queue);
    for (size_t count = 1; count;) {
        struct arena arena = {0};
        struct receive receive = {
            queue, BATCH_MAX, 600, .arena = &arena, .executor = &w->executor, .done = ignore_receive};
        broker_receive(w->broker, &receive);
        world_run_tasks(w);
        assert_int_equal(receive.status, BROKER_OK);
        count = receive.count;
        for (const struct delivery *d = receive.deliveries; d < receive.deliveries + count; d++) {
            note_copy(run, subscriber, d->content);
            assert_int_equal(broker_delete(w->broker, queue, &(struct settlement){d->receipt_handle}, 1),
                             BROKER_OK);
        }
        arena_free(&arena);
    }
}

struct totals {
    size_t acknowledged, lost_whole, kept_unacknowledged, broken;
};

static void judge(const struct published *m, struct totals *totals) {
    size_t reached = 0, wanted = 0, repeated = 0;
    for (size_t i = 0; i < COUNT_OF(SUBSCRIBERS); i++) {
        wanted += SUBSCRIBERS[i].topic == m->topic;
        reached += m->copies[i] > 0;
        repeated += m->copies[i] > 1;
    }
    totals->broken += repeated || (reached != wanted && (reached || m->acknowledged));
    ++*(m->acknowledged ? &totals->acknowledged
        : reached       ? &totals->kept_unacknowledged
                        : &totals->lost_whole);
}

static void simulate(uint64_t seed, struct totals *totals) {
    struct run *run = NEW(struct run);
    run->w = world_new(run->seed = seed);
    start(run);
    set_up(run);
    for (int life = 0; life < LIVES; life++) {
        live(run);
        crash(run);
        start(run);
    }
    for (size_t i = 0; i < COUNT_OF(SUBSCRIBERS); i++) drain(run, i);
    for (size_t i = 0; i < run->count; i++) judge(&run->messages[i], totals);
    crash(run);
    world_free(run->w);
    free(run);
}

TEST(a_publish_reaches_all_of_its_queues_or_none) {
    struct totals totals = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        simulate(seed, &totals);
        if (totals.broken)
            fail_msg("seed %lu: %zu messages are lost, partial or repeated", seed, totals.broken);
    }
    print_message("%zu acknowledged; of the others %zu lost whole and %zu kept whole\n", totals.acknowledged,
                  totals.lost_whole, totals.kept_unacknowledged);
    assert_true(totals.acknowledged > 1000 && totals.lost_whole > 100 && totals.kept_unacknowledged > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_publish_reaches_all_of_its_queues_or_none)};
    world_hush_log();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
