/* A full disk, by each way of being full, must drain by each way of draining. */
#include "broker/blob.h"
#include "broker/hidden_queue.h"
#include "support/scenario.h"

enum { SEGMENTS = 16, PATIENCE_MS = 3000 };

static const char DEAD[] = "a-dead-letter-queue";
/* The longest name, since a dead letter bears its source's. */
static const char QUEUE[] =
    "q123456789q123456789q123456789q123456789q123456789q123456789q123456789q123456789";

enum fullness { LIMIT_REACHED, DISK_FILLED, QUOTA_REACHED, FULLNESSES };

struct trial {
    struct world *w;
    size_t body_len, held;
};

static void note_woken(struct task *task) { task->run = NULL; }

/* As the API does after a refusal for space. */
static void await_room(struct world *w, int64_t since_ms) {
    if (w->now_ms - since_ms > PATIENCE_MS) fail_msg("the disk stays too full to drain");
    struct commit_wait wait = {{note_woken}, &w->executor};
    assert_true(broker_await_room(w->broker, &wait));
    for (world_settle(w); wait.task.run;) world_advance(w, 100);
}

/* One message, and one sync. */
static struct slice receive_one(struct world *w, const char *queue) {
    for (int64_t since_ms = w->now_ms;; await_room(w, since_ms)) {
        const struct receive *receive = &start_receive(w, queue, .max = 1)->receive;
        if (receive->status == BROKER_DISK_FULL) continue;
        assert_int_equal(receive->status, BROKER_OK);
        return receive->count ? receive->deliveries->receipt_handle : NO_SLICE;
    }
}

static void delete_one(struct world *w, const char *queue, struct slice handle) {
    enum broker_status status;
    for (int64_t since_ms = w->now_ms; (status = delete_message(w, queue, handle)) == BROKER_DISK_FULL;)
        await_room(w, since_ms);
    assert_int_equal(status, BROKER_OK);
}

static bool try_send(struct trial *t) {
    static const char body[20000];
    struct send send = {world_queue(t->w, QUEUE), slice_at(body, t->body_len)};
    return broker_send(t->w->broker, &t->w->arena, &send, 1) == BROKER_OK;
}

/* Until sends stay refused, with all the padding squeezed out. */
static void fill(struct trial *t) {
    for (size_t before = SIZE_MAX; before != t->held; advance_s(t->w, 2)) {
        for (before = t->held; try_send(t);)
            if (++t->held % (1 + 10000 / t->body_len) == 0) world_settle(t->w);
    }
    assert_true(t->held * (t->body_len + 180) > SEGMENTS * WORLD_SEGMENT_BYTES / 3);
}

static void drain(struct trial *t, const char *queue) {
    for (size_t left = t->held; left > 0; left--) {
        if (rng_one_in(&t->w->rng, t->held / 3)) cut_power_and_restart(t->w);
        delete_one(t->w, queue, receive_one(t->w, queue));
    }
    expect_counts(t->w, queue, 0, 0, 0);
}

static void receive_all_without_deleting(struct trial *t) {
    for (size_t i = 0; i < t->held; i++) assert_non_null(receive_one(t->w, QUEUE).ptr);
    advance_s(t->w, 3600);
}

static void by_deleting(struct trial *t) { drain(t, QUEUE); }

static void by_purging_after_failed_receives(struct trial *t) {
    receive_all_without_deleting(t);
    cut_power_and_restart(t->w);
    assert_true(world_purge_queue(t->w, QUEUE));
}

static void by_way_of_dead_letters(struct trial *t) {
    receive_all_without_deleting(t);
    while (stats_of(t->w, QUEUE).available) assert_null(receive_one(t->w, QUEUE).ptr);
    drain(t, DEAD);
}

static void by_expiry(struct trial *t) {
    advance_s(t->w, 7300);
    expect_counts(t->w, QUEUE, 0, 0, 0);
}

static void try_every_fullness(void (*empty)(struct trial *)) {
    static const size_t BODY_LENS[] = {43, 1000, 15000};
    for (size_t i = 0; i < FULLNESSES * COUNT_OF(BODY_LENS); i++) {
        struct world *w = world_new(i);
        uint64_t *limits[] = {[LIMIT_REACHED] = &w->max_disk_bytes,
                              [DISK_FILLED] = &w->disk->capacity_bytes,
                              [QUOTA_REACHED] = &w->disk->quota_bytes};
        *limits[i % FULLNESSES] = (uint64_t)SEGMENTS * WORLD_SEGMENT_BYTES;
        restart(w);
        given_queue(w, "old", "");
        given_queue(w, DEAD, "");
        given_queue(w, QUEUE,
                    "VisibilityTimeout=3000 MessageRetentionPeriod=7200 RedrivePolicy="
                    "{\"deadLetterTargetArn\":\"a-dead-letter-queue\",\"maxReceiveCount\":1}");
        send_bodies(w, "old", "pinned");

        struct trial t = {w, BODY_LENS[i / FULLNESSES]};
        fill(&t);
        cut_power_and_restart(w);
        empty(&t);
        advance_s(w, 2);
        t.held = 0;
        fill(&t);
        expect_counts(w, "old", 1, 0, 0);
        world_free(w);
    }
}

TEST(it_drains_one_message_at_a_time) { try_every_fullness(by_deleting); }
TEST(it_can_be_purged_after_every_receive_failed) { try_every_fullness(by_purging_after_failed_receives); }
TEST(it_drains_after_every_message_became_a_dead_letter) { try_every_fullness(by_way_of_dead_letters); }
TEST(it_drains_by_expiry) { try_every_fullness(by_expiry); }

/* Clients that are quicker than the reclaimer must not spend all the room at the start of a long rotation. */
TEST(on_a_large_disk_room_is_given_out_evenly_over_a_rotation) {
    const int segments = 400;
    struct world *w = world_new(1);
    w->max_disk_bytes = (uint64_t)segments * WORLD_SEGMENT_BYTES;
    restart(w);
    given_queue(w, QUEUE, "VisibilityTimeout=0");
    fill(&(struct trial){w, 4000});

    size_t served[10] = {0}, total = 0;
    uint64_t start = broker_position(w->broker), tenth = w->max_disk_bytes / 10;
    for (size_t part; (part = (broker_position(w->broker) - start) / tenth) < COUNT_OF(served);) {
        struct pending_receive *r = begin_receive(w, QUEUE, (struct receive_options){.max = 1});
        world_run_tasks(w);
        if (r->receive.status == BROKER_OK) {
            served[part]++;
            total++;
            broker_step(w->broker, BROKER_SYNC);
        }
        broker_step(w->broker, BROKER_MAINTAIN);
    }
    for (size_t part = 0; part < COUNT_OF(served); part++)
        assert_in_range(served[part], total / 20, total / 5);
    world_free(w);
}

/* How many the last attempt got before the disk was full. */
static size_t attempt_until_full(int max) {
    struct world *w = world_new(1);
    w->max_disk_bytes = 6UL * WORLD_SEGMENT_BYTES;
    restart(w);
    given_queue(w, "q.fifo", "VisibilityTimeout=0");
    send_bodies(w, "q.fifo", "0 1 2 3 4 5 6 7 8 9", .group = "g");
    size_t count;
    do {
        const struct receive *receive =
            &begin_receive(w, "q.fifo", (struct receive_options){max, .attempt = "a"})->receive;
        world_run_tasks(w);
        count = receive->count;
    } while (count == (size_t)max);
    world_free(w);
    return count;
}

/* Where room runs out depends on the sizes of records, so it is tried with each size of batch. */
TEST(room_that_runs_out_in_the_middle_of_an_attempt_ends_it_early) {
    size_t ended_early = 0;
    for (int max = 2; max <= BATCH_MAX; max++) ended_early += attempt_until_full(max) > 0;
    assert_true(ended_early > 0);
}

SCENARIO(a_hidden_queue_or_a_blob_can_be_deleted_when_draining_is_refused) {
    struct error error;
    struct arena upload = {0};
    int64_t blob;
    world_kill(w);
    w->max_disk_bytes = 6UL * WORLD_SEGMENT_BYTES;
    restart(w);
    given_queue(w, "q", "");
    assert_true(blob_write(w->broker, &upload, S("code"), &blob, &error));
    struct change made[] = {{HIDDEN_QUEUE_KIND, S("jobs"), hidden_queue_new(w->broker, &w->arena, 60)},
                            blob_keeping(&w->arena, blob, S("code"))};
    assert_true(catalog_commit(w->broker, made, COUNT_OF(made), &error));
    arena_free(&upload);
    struct send job = {hidden_queue_get(w->broker, &w->arena, S("jobs")), S("job")};
    assert_int_equal(broker_send(w->broker, &w->arena, &job, 1), BROKER_OK);

    for (; broker_delete(w->broker, world_queue(w, "q"), NULL, 0) == BROKER_OK; w->now_ms++) continue;
    for (size_t i = 0; i < COUNT_OF(made); i++)
        assert_true(catalog_put(w->broker, made[i].kind, made[i].name, NULL, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_drains_one_message_at_a_time),
        cmocka_unit_test(it_can_be_purged_after_every_receive_failed),
        cmocka_unit_test(it_drains_after_every_message_became_a_dead_letter),
        cmocka_unit_test(it_drains_by_expiry),
        cmocka_unit_test(on_a_large_disk_room_is_given_out_evenly_over_a_rotation),
        cmocka_unit_test(room_that_runs_out_in_the_middle_of_an_attempt_ends_it_early),
        scenario(a_hidden_queue_or_a_blob_can_be_deleted_when_draining_is_refused),
    };
    world_hush_log();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
