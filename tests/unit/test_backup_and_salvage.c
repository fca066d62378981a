/* Seeded properties of the two ways in which one journal is made from another. */
#include "base/bytes.h"
#include "broker/audit.h"
#include "broker/blob.h"
#include "broker/hidden_queue.h"
#include "journal/backup.h"
#include "journal/files.h"
#include "journal/salvage.h"
#include "support/ledger.h"
#include "support/scenario.h"

enum { SEEDS = 60 };

/* A queue that is filled and emptied in order, so that at any moment it holds an unbroken run of bodies. */
struct traffic {
    struct world *w;
    size_t sent, deleted, depth;
};

static void flow(struct traffic *t, size_t sends) {
    struct world *w = t->w;
    while (sends-- > 0) {
        struct send send = {world_queue(w, "q"), ledger_body(&w->arena, t->sent++)};
        assert_int_equal(broker_send(w->broker, &w->arena, &send, 1), BROKER_OK);
        if (rng_one_in(&w->rng, 2)) world_settle(w);
        if (t->sent - t->deleted <= t->depth) continue;
        const struct delivery *oldest = start_receive(w, "q", .max = 1)->receive.deliveries;
        assert_int_equal(delete_message(w, "q", oldest->receipt_handle), BROKER_OK);
        t->deleted++;
    }
    world_settle(w);
}

static struct traffic start_traffic(uint64_t seed) {
    struct traffic t = {world_new(seed)};
    restart(t.w);
    given_queue(t.w, "q", "");
    t.depth = 1 + rng_below(&t.w->rng, 300);
    flow(&t, 20 + rng_below(&t.w->rng, 300));
    return t;
}

struct held {
    size_t count, first, last;
};

/* Every body must be one that was sent, and come after the one before. */
static struct held take_all(struct world *w, const char *queue) {
    struct held held = {0};
    advance_s(w, 31);
    for (const struct receive *r; (r = &start_receive(w, queue)->receive)->count || r->status;) {
        assert_int_equal(r->status, BROKER_OK);
        for (const struct delivery *d = r->deliveries; d < r->deliveries + r->count; d++) {
            size_t body = load_uint(d->content.ptr, 8);
            assert_true(slice_equal(d->content, ledger_body(&w->arena, body)));
            assert_true(held.count == 0 || body > held.last);
            if (held.count++ == 0) held.first = body;
            held.last = body;
        }
    }
    return held;
}

/* Often by several segments, so that those not yet copied are recycled. */
static void outrun(void *context, uint64_t done_bytes, uint64_t total_bytes) {
    struct traffic *t = context;
    assert_true(done_bytes <= total_bytes);
    flow(t, rng_below(&t->w->rng, rng_one_in(&t->w->rng, 6) ? 100 : 5));
}

TEST(a_backup_is_one_moment_however_the_server_overtakes_it) {
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct traffic t = start_traffic(seed), before = t;
        struct world *copy = world_new(seed + SEEDS);
        struct error error;
        struct journal_backup backup = {&t.w->disk->disk, &copy->disk->disk, WORLD_SEGMENT_BYTES, outrun, &t};
        if (!journal_back_up(&backup, &error)) fail_msg("seed %lu: %s", seed, error.message);
        sim_disk_cut_power(copy->disk);
        restart(copy);
        struct held held = take_all(copy, "q");
        assert_int_equal(held.count, held.last + 1 - held.first);
        assert_true(held.first >= before.deleted && held.last + 1 >= before.sent);
        assert_true(held.first == 0 || held.count == t.depth || held.count == t.depth + 1);
        world_free(copy);
        world_free(t.w);
    }
}

static void count_finding(void *counts, enum damage_outcome outcome, UNUSED const char *text) {
    ((size_t *)counts)[outcome]++;
}

static void ignore_unreadable(UNUSED struct audit *audit, UNUSED struct slice what,
                              UNUSED const char *place) {}

enum harm { UNHARMED, FLIPPED_BIT, WIPED_BLOCKS, CUT_SHORT, REMOVED, HARMS };

static void harm_a_segment(struct world *w, enum harm harm) {
    static const char zeroes[3 * DISK_BLOCK];
    struct file_name name;
    do name = file_name(FILE_SEGMENT, 1 + rng_below(&w->rng, 100));
    while (!sim_disk_peek(w->disk, name.text).ptr);
    size_t offset = rng_below(&w->rng, WORLD_SEGMENT_BYTES - sizeof zeroes);
    if (harm == FLIPPED_BIT) sim_disk_flip_bit(w->disk, name.text, offset & ~(size_t)(DISK_BLOCK - 128));
    if (harm == WIPED_BLOCKS) sim_disk_overwrite(w->disk, name.text, offset, slice_at(zeroes, sizeof zeroes));
    if (harm == CUT_SHORT) sim_disk_truncate(w->disk, name.text, offset);
    if (harm == REMOVED) assert_int_equal(file_remove(&w->disk->disk, name), 0);
}

TEST(a_salvage_opens_has_no_wrong_body_and_loses_nothing_unreported) {
    size_t all_findings[DAMAGE_RECORDS + 1] = {0};
    for (uint64_t seed = 1; seed <= 2UL * SEEDS; seed++) {
        struct traffic t = start_traffic(seed);
        struct world *saved = world_new(seed + 1000);
        struct error error;
        enum harm harm = (enum harm)(seed % HARMS);
        assert_true(broker_checkpoint(t.w->broker, &error));
        world_cut_power(t.w);
        harm_a_segment(t.w, harm);

        size_t findings[DAMAGE_RECORDS + 1] = {0};
        struct journal_salvaging salvaging = {&t.w->disk->disk, &saved->disk->disk, WORLD_SEGMENT_BYTES,
                                              count_finding, findings};
        assert_true(journal_salvage(&salvaging, &error) && world_start(saved, &error));
        struct audit audit = {.remove = true, .unreadable = ignore_unreadable};
        assert_true(broker_audit(saved->broker, &audit, &error));
        size_t count = world_queue(saved, "q") ? take_all(saved, "q").count : 0;
        assert_int_equal(count, audit.readable_messages);
        if (!findings[DAMAGE_RECORDS] && count + audit.unreadable_messages != t.sent - t.deleted)
            fail_msg("seed %lu: a loss was not reported", seed);
        if (harm <= FLIPPED_BIT)
            assert_int_equal(findings[DAMAGE_PAYLOADS] + findings[DAMAGE_RECORDS] + audit.unreadable_messages,
                             0);
        for (size_t i = 0; i < COUNT_OF(findings); i++) all_findings[i] += findings[i];
        world_free(saved);
        world_free(t.w);
    }
    for (size_t i = 0; i < COUNT_OF(all_findings); i++) assert_true(all_findings[i] > 0);
}

static struct world *salvage_without_first_segment(struct world *w) {
    struct world *saved = world_new(2);
    struct error error;
    size_t findings[DAMAGE_RECORDS + 1] = {0};
    world_settle(w);
    world_cut_power(w);
    assert_int_equal(file_remove(&w->disk->disk, file_name(FILE_SEGMENT, 1)), 0);
    struct journal_salvaging salvaging = {&w->disk->disk, &saved->disk->disk, WORLD_SEGMENT_BYTES,
                                          count_finding, findings};
    assert_true(journal_salvage(&salvaging, &error) && world_start(saved, &error));
    return saved;
}

SCENARIO(a_salvage_makes_queues_of_long_delayed_messages_but_not_of_jobs_or_code) {
    static const char filler[WORLD_SEGMENT_BYTES / 2];
    struct arena upload = {0};
    struct error error;
    int64_t blob;
    given_queue(w, "q", "LongDelaysEnabled=true");
    assert_true(catalog_put(w->broker, HIDDEN_QUEUE_KIND, S("jobs"),
                            hidden_queue_new(w->broker, &w->arena, 60), &error));
    struct send job = {hidden_queue_get(w->broker, &w->arena, S("jobs")), slice_at(filler, sizeof filler)};
    for (int i = 0; i < 2; i++) assert_int_equal(broker_send(w->broker, &w->arena, &job, 1), BROKER_OK);
    assert_true(blob_write(w->broker, &upload, S("code"), &blob, &error));
    arena_free(&upload);
    send_bodies(w, "q", "later", .delay_s = 1000);

    struct world *saved = salvage_without_first_segment(w);
    struct slice name, next;
    assert_true(broker_adopt_orphans(saved->broker, &saved->arena, &name, &error) && name.ptr);
    assert_true(broker_adopt_orphans(saved->broker, &saved->arena, &next, &error) && !next.ptr);
    advance_s(saved, 1000);
    expect_receive(saved, name.ptr, "later");
    world_free(saved);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backup_is_one_moment_however_the_server_overtakes_it),
        cmocka_unit_test(a_salvage_opens_has_no_wrong_body_and_loses_nothing_unreported),
        scenario(a_salvage_makes_queues_of_long_delayed_messages_but_not_of_jobs_or_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
