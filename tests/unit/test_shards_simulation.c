/* Several shards under random work, crashes, and deliveries that are late, repeated or unanswered. They are
 * also resharded, and backed up while they work. A model that knows only the promises judges what comes out.
 * With two arguments, runs that many seeds from that first one. */
#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/json.h"
#include "broker/cut.h"
#include "broker/move_task.h"
#include "broker/search.h"
#include "support/fleet.h"
#include "support/scenario.h"

enum {
    STEPS = 400,
    MESSAGES_MAX = 4 * STEPS,
    TRIPS = 6,
    GROUPS = 4,
    PADDING_MAX = 3000,
    VISIBILITY_MS = 30 * 1000
};

/* Each queue's messages go on to the next as dead letters, or by a move task. */
enum { WORK, DEAD, AGAIN, WORK_FIFO, DEAD_FIFO, AGAIN_FIFO, SINK_FIFO, PASSING, QUEUES };
static const char *const NAMES[QUEUES] = {"orders",    "dead",       "events",    "jobs.fifo",
                                          "dead.fifo", "again.fifo", "sink.fifo", "passing"};

enum fate { MAYBE_THERE, OWED, CONDEMNED /* by a purge that not every shard has had */, GONE };

struct model {
    struct {
        enum fate fate;
        uint8_t first_queue, group;
    } messages[MESSAGES_MAX];
    size_t count;
    size_t last_deleted[QUEUES][GROUPS];
    bool purge_is_unshared;
    struct {
        size_t first;
        int64_t at_ms;
    } latest_fifo_fan_out;
};

struct run {
    struct rng rng;
    struct fleet *fleet;
    struct trip trips[TRIPS];
    struct model model;
    bool keeps_frames;
    const char *broken; /* the first promise that was */
};

static struct {
    uint64_t seeds, first_seed;
    uint64_t crashes, dead_letters, redrives, reshards;
} totals = {40};

static void expect(struct run *r, bool truth, const char *promise) {
    if (!truth && !r->broken) r->broken = promise;
}

static bool is_fifo(size_t queue) { return queue >= WORK_FIFO && queue <= SINK_FIFO; }
static struct world *home(const struct run *r) { return r->fleet->shards[HOME_SHARD]; }
static struct world *world_of(const struct run *r, size_t queue) {
    return fleet_world_of(r->fleet, NAMES[queue]);
}
static uint32_t any_shard(struct run *r) { return (uint32_t)rng_below(&r->rng, r->fleet->count); }

static void crash(struct run *r, uint32_t shard) {
    fleet_crash(r->fleet, shard, !r->keeps_frames && rng_one_in(&r->rng, 2));
    totals.crashes++;
}

/* False if the shard crashes first. */
static bool is_acknowledged(struct run *r, struct world *w) {
    bool crashes = rng_one_in(&r->rng, 25);
    if (crashes) crash(r, w->sharding.index);
    world_settle(w);
    return !crashes;
}

/* Clients. A message's number is the one in its content, plus its variant. */

static size_t number_of(struct slice content) {
    struct slice words = content, word;
    int64_t first = 0;
    for (int i = 0; i < 3; i++) assert_true(slice_next(&words, ' ', &word));
    assert_true(slice_to_int(word, &first));
    return (size_t)first + load_uint(content.ptr + content.len - VARIANT_WIDTH, VARIANT_WIDTH) - 1;
}

static void send_from(struct run *r, struct world *w, const size_t *queues, size_t count, size_t first,
                      int group) {
    struct send sends[QUEUES];
    struct slice group_id = arena_int(&w->arena, group), id = arena_int(&w->arena, (int64_t)first);
    struct slice content = arena_printf(&w->arena, "%d %zu %zu %*s", group, first, first,
                                        VARIANT_WIDTH + (int)rng_below(&r->rng, PADDING_MAX), "");
    for (size_t i = 0; i < count; i++)
        sends[i] = (struct send){
            world_queue(w, NAMES[queues[i]]),   content,           group_id,
            is_fifo(queues[i]) ? id : NO_SLICE, USE_QUEUE_SETTING, .variant = (uint16_t)(i + 1)};
    assert_int_equal(broker_send(w->broker, &w->arena, sends, count), BROKER_OK);
}

static bool send_new(struct run *r, struct world *w, const size_t *queues, size_t count, int group) {
    struct model *m = &r->model;
    send_from(r, w, queues, count, m->count, group);
    bool acknowledged = is_acknowledged(r, w);
    for (size_t i = 0; i < count; i++, m->count++) {
        bool owed = acknowledged && !(queues[i] == PASSING && m->purge_is_unshared);
        m->messages[m->count] = (typeof(m->messages[0])){owed ? OWED : MAYBE_THERE, queues[i], group};
    }
    return acknowledged;
}

/* The lower half of the groups are sent to directly, and the upper half through the home shard, as by a
 * topic. */

static void send_directly(struct run *r) {
    size_t queue = (const size_t[]){WORK, WORK_FIFO, PASSING}[rng_below(&r->rng, 3)];
    struct world *w = world_of(r, queue);
    if (world_queue(w, NAMES[queue])) send_new(r, w, &queue, 1, (int)rng_below(&r->rng, GROUPS / 2));
}

static const size_t FIFO_SUBSCRIBERS[] = {WORK_FIFO, SINK_FIFO};

static void fan_out(struct run *r) {
    int group = GROUPS / 2 + (int)rng_below(&r->rng, GROUPS / 2);
    size_t first = r->model.count;
    if (rng_one_in(&r->rng, 2))
        send_new(r, home(r), (const size_t[]){WORK, AGAIN, PASSING},
                 2 + !!world_queue(home(r), NAMES[PASSING]), group);
    else if (send_new(r, home(r), FIFO_SUBSCRIBERS, 2, group))
        r->model.latest_fifo_fan_out = (typeof(r->model.latest_fifo_fan_out)){first, home(r)->now_ms};
}

/* It is delivered at once, since the window is measured where the queue is. Had it no effect, nothing is
 * doubled. */
static void repeat_fan_out(struct run *r) {
    size_t first = r->model.latest_fifo_fan_out.first;
    if (!first || home(r)->now_ms - r->model.latest_fifo_fan_out.at_ms > 290 * 1000) return;
    send_from(r, home(r), FIFO_SUBSCRIBERS, 2, first, r->model.messages[first].group);
    fleet_flush(r->fleet, LANE_CATALOG);
    fleet_flush(r->fleet, LANE_MESSAGES);
}

static void judge(struct run *r, size_t queue, const struct delivery *delivery) {
    size_t number = number_of(delivery->content);
    assert_in_range(number, 1, r->model.count - 1);
    size_t first_queue = r->model.messages[number].first_queue;
    bool may_move = first_queue == WORK || first_queue == WORK_FIFO;
    expect(r, queue >= first_queue && queue <= first_queue + (may_move ? 2 : 0),
           "a message keeps to its route");
    expect(r, r->model.messages[number].fate != GONE, "nothing is doubled, and nothing deleted returns");
    expect(r, !is_fifo(queue) || number > r->model.last_deleted[queue][r->model.messages[number].group],
           "a FIFO group keeps its order");
    bool is_dead = queue == DEAD || queue == DEAD_FIFO;
    expect(r, !is_dead || slice_is(delivery->dead_letter_source, NAMES[first_queue]),
           "a dead letter names its source");
    totals.dead_letters += is_dead;
    totals.redrives += delivery->redriven_wall_ms != 0;
}

/* Returns how many it got. */
static size_t consume(struct run *r, size_t queue, bool is_draining) {
    struct world *w = world_of(r, queue);
    if (!world_queue(w, NAMES[queue])) return 0;
    int max = is_draining ? BATCH_MAX : 1 + (int)rng_below(&r->rng, 4);
    const struct receive *got = &start_receive(w, NAMES[queue], .max = max)->receive;
    assert_int_equal(got->status, BROKER_OK);
    size_t count = got->count, numbers[BATCH_MAX];
    size_t deleted = is_draining ? count : rng_one_in(&r->rng, 4) ? rng_below(&r->rng, count + 1) : 0;
    struct settlement entries[BATCH_MAX];
    for (size_t i = 0; i < count; i++) {
        judge(r, queue, &got->deliveries[i]);
        numbers[i] = number_of(got->deliveries[i].content);
        entries[i] = (struct settlement){got->deliveries[i].receipt_handle};
        for (size_t k = 0; k < i; k++) expect(r, numbers[k] != numbers[i], "nothing is doubled");
    }
    if (deleted == 0) return count;
    assert_int_equal(broker_delete(w->broker, world_queue(w, NAMES[queue]), entries, deleted), BROKER_OK);
    bool acknowledged = is_draining || is_acknowledged(r, w);
    for (size_t i = 0; i < deleted; i++) {
        size_t *last = &r->model.last_deleted[queue][r->model.messages[numbers[i]].group];
        expect(r, entries[i].status == BROKER_OK, "a receipt handle deletes");
        expect(r, !is_fifo(queue) || numbers[i] > *last, "a FIFO group keeps its order");
        r->model.messages[numbers[i]].fate = acknowledged ? GONE : MAYBE_THERE;
        if (acknowledged) *last = numbers[i];
    }
    return count;
}

static void consume_some(struct run *r) {
    size_t queue = rng_one_in(&r->rng, 3)   ? rng_below(&r->rng, QUEUES)
                   : rng_one_in(&r->rng, 2) ? WORK
                                            : WORK_FIFO;
    consume(r, queue, false);
}

static void start_redrive(struct run *r) {
    size_t queue = rng_one_in(&r->rng, 2) ? DEAD : DEAD_FIFO;
    struct world *w = world_of(r, queue);
    const struct document *source = world_queue(w, NAMES[queue]);
    struct move_task tasks[MOVE_TASKS_KEPT], task = {.destination = slice_of(NAMES[queue + 1]), .rate = 1};
    struct error error;
    catalog_lock(w->broker);
    if (move_task_list(w->broker, &w->arena, source, tasks) == 0 || tasks[0].status != MOVE_RUNNING)
        assert_true(move_task_start(w->broker, source, &task, &error));
    catalog_unlock(w->broker);
    is_acknowledged(r, w);
}

/* The catalog. */

static void edit_document(struct run *r) {
    struct world *w = home(r);
    struct value *value = value_new(&w->arena, VALUE_OBJECT);
    struct error error;
    value_add_int(&w->arena, value, "Version", (int64_t)rng_below(&r->rng, 1000000));
    catalog_lock(w->broker);
    assert_true(catalog_put(w->broker, FLEET_SHARED_KIND,
                            arena_int(&w->arena, (int64_t)rng_below(&r->rng, 4)),
                            rng_one_in(&r->rng, 4) ? NULL : value, &error));
    catalog_unlock(w->broker);
    is_acknowledged(r, w);
}

static void edit_passing_queue(struct run *r) {
    struct model *m = &r->model;
    if (!world_queue(home(r), NAMES[PASSING])) {
        given_queue(home(r), NAMES[PASSING], "");
        return;
    }
    assert_true((rng_one_in(&r->rng, 2) ? world_purge_queue : world_delete_queue)(home(r), NAMES[PASSING]));
    world_settle(home(r));
    m->purge_is_unshared = true;
    for (size_t n = 1; n < m->count; n++)
        if (m->messages[n].first_queue == PASSING && m->messages[n].fate == OWED)
            m->messages[n].fate = CONDEMNED;
}

static struct slice shared_documents(struct world *w) {
    static const char *const KINDS[] = {QUEUE_KIND, FLEET_SHARED_KIND};
    struct buffer text = {0};
    for (size_t k = 0; k < COUNT_OF(KINDS); k++) {
        struct document_page page =
            catalog_list(w->broker, &w->arena, KINDS[k], NO_SLICE, NO_SLICE, SIZE_MAX);
        for (size_t i = 0; i < page.count; i++) {
            buffer_add(&text, page.documents[i]->name);
            json_write(&text, page.documents[i]->value);
        }
    }
    return arena_take_buffer(&w->arena, &text);
}

static void share_catalog(struct run *r) {
    fleet_flush(r->fleet, LANE_CATALOG);
    for (uint32_t shard = 0; shard < r->fleet->count; shard++)
        expect(r, slice_equal(shared_documents(home(r)), shared_documents(r->fleet->shards[shard])),
               "catalogs converge");
    r->model.purge_is_unshared = false;
    for (size_t n = 1; n < r->model.count; n++)
        if (r->model.messages[n].fate == CONDEMNED) r->model.messages[n].fate = GONE;
}

/* Couriers and faults. */

static void load_trip(struct run *r) {
    struct trip *trip = &r->trips[rng_below(&r->rng, TRIPS)];
    trip->lane = rng_one_in(&r->rng, 4) ? LANE_CATALOG : LANE_MESSAGES;
    trip->from = trip->lane == LANE_CATALOG || rng_one_in(&r->rng, 3) ? HOME_SHARD : any_shard(r);
    trip->to = any_shard(r);
    fleet_load(r->fleet, trip, 1 + rng_below(&r->rng, 12));
}

static void deliver_trip(struct run *r) {
    const struct trip *trip = &r->trips[rng_below(&r->rng, TRIPS)];
    if (trip->consignment.count == 0) return;
    fleet_deliver(r->fleet, trip, !rng_one_in(&r->rng, 3));
    if (rng_one_in(&r->rng, 2)) fleet_release(r->fleet, trip->from, trip->to, trip->lane);
    if (rng_one_in(&r->rng, 12)) crash(r, rng_one_in(&r->rng, 2) ? trip->from : trip->to);
}

static void drop_trips(struct run *r) {
    for (size_t i = 0; i < TRIPS; i++) {
        arena_free(&r->trips[i].arena);
        r->trips[i] = (struct trip){0};
    }
}

static void pass_time(struct run *r) { fleet_advance(r->fleet, (int64_t)rng_below(&r->rng, VISIBILITY_MS)); }

/* Resharding. */

/* All that a client could learn of each message, a line each, in the queue's order. */
static struct slice portray_queue(struct run *r, size_t queue, struct arena *a) {
    struct world *w = world_of(r, queue);
    struct search search = {world_queue(w, NAMES[queue]), .wants_content = true};
    struct buffer text = {0};
    while (!search.finished) {
        assert_int_equal(broker_search(w->broker, &w->arena, &search, 100), BROKER_OK);
        for (const struct sighting *s = search.sightings; s < search.sightings + search.count; s++) {
            const struct delivery *d = &s->delivery;
            buffer_printf(&text, "%zu %s %lu %u %ld %ld %.*s %d %ld %ld %ld\n", number_of(d->content),
                          broker_message_id(w->broker, a, d->identity).ptr, d->sequence, d->receive_count,
                          d->first_received_wall_ms, d->redriven_wall_ms, SLICE_ARG(d->dead_letter_source),
                          s->state, s->visible_wall_ms, s->received_wall_ms, s->expires_wall_ms);
        }
    }
    return arena_take_buffer(a, &text);
}

static void replace_fleet(struct run *r) {
    drop_trips(r);
    r->fleet = fleet_reshard(r->fleet, 1 + (uint32_t)rng_below(&r->rng, FLEET_SHARDS_MAX), NULL);
    r->keeps_frames = false;
    share_catalog(r);
    totals.reshards++;
}

/* What was on its way comes behind what each queue held. */
static void reshard(struct run *r) {
    if (r->keeps_frames) return;
    struct arena a = {0};
    struct slice before[PASSING];
    struct error error;
    for (uint32_t shard = 0; shard < r->fleet->count; shard++) {
        world_settle(r->fleet->shards[shard]);
        assert_true(broker_checkpoint(r->fleet->shards[shard]->broker, &error));
    }
    for (size_t queue = 0; queue < PASSING; queue++) before[queue] = portray_queue(r, queue, &a);
    replace_fleet(r);
    for (size_t queue = 0; queue < PASSING; queue++)
        expect(r, slice_starts_with(portray_queue(r, queue, &a), before[queue]),
               "resharding changes no message");
    arena_free(&a);
}

/* A run. */

static const struct {
    void (*run)(struct run *);
    uint64_t per_mille;
} ACTIONS[] = {{send_directly, 100}, {fan_out, 90},       {repeat_fan_out, 10},     {consume_some, 250},
               {start_redrive, 20},  {edit_document, 30}, {edit_passing_queue, 20}, {share_catalog, 15},
               {load_trip, 200},     {deliver_trip, 180}, {pass_time, 80},          {reshard, 5}};

static void take_steps(struct run *r, int count) {
    for (; count > 0 && !r->broken; count--) {
        size_t i = 0;
        for (uint64_t roll = rng_below(&r->rng, 1000); roll >= ACTIONS[i].per_mille; i++)
            roll -= ACTIONS[i].per_mille;
        ACTIONS[i].run(r);
    }
}

static struct run *run_begin(uint64_t seed, bool keeps_frames) {
    struct run *r = NEW(struct run);
    *r = (struct run){{seed}, .model.count = 1, .keeps_frames = keeps_frames};
    r->fleet = fleet_new(seed, 2 + (uint32_t)(seed % (FLEET_SHARDS_MAX - 1)), keeps_frames);
    for (size_t queue = 0; queue < QUEUES; queue++) {
        const char *attributes =
            queue == WORK || queue == WORK_FIFO
                ? arena_printf(&home(r)->arena,
                               "RedrivePolicy={\"deadLetterTargetArn\":\"%s\",\"maxReceiveCount\":1}",
                               NAMES[queue + 1])
                      .ptr
            : queue == SINK_FIFO ? "DelaySeconds=20"
                                 : "";
        given_queue(home(r), NAMES[queue], attributes);
    }
    share_catalog(r);
    return r;
}

/* Drains every queue, and frees the run. Returns the first promise that was broken. */
static const char *run_end(struct run *r) {
    share_catalog(r);
    for (int quiet_rounds = 0; quiet_rounds < 3 && !r->broken; quiet_rounds++) {
        fleet_flush(r->fleet, LANE_MESSAGES);
        fleet_advance(r->fleet, VISIBILITY_MS);
        for (size_t queue = 0; queue < QUEUES; queue++) {
            if (world_queue(home(r), NAMES[queue]) && stats_of(world_of(r, queue), NAMES[queue]).available)
                quiet_rounds = 0;
            while (consume(r, queue, true)) continue;
        }
    }
    for (size_t n = 1; n < r->model.count; n++)
        expect(r, r->model.messages[n].fate != OWED, "nothing is lost");
    const char *broken = r->broken;
    drop_trips(r);
    fleet_free(r->fleet);
    free(r);
    return broken;
}

TEST(shards_lose_nothing_double_nothing_and_keep_order) {
    for (uint64_t seed = totals.first_seed; seed < totals.first_seed + totals.seeds; seed++) {
        struct run *r = run_begin(seed, false);
        take_steps(r, STEPS);
        const char *broken = run_end(r);
        if (broken) fail_msg("seed %" PRIu64 " broke \"%s\"", seed, broken);
    }
    print_message("%lu crashes, %lu reshardings; %lu dead letters and %lu redriven messages came out\n",
                  totals.crashes, totals.reshards, totals.dead_letters, totals.redrives);
    assert_true(totals.crashes && totals.dead_letters &&
                (totals.seeds < 10 || (totals.redrives && totals.reshards)));
}

/* Backups. */

/* A backup owes what was owed before it began and still was when it ended. */
static void loosen_model(struct model *m, const struct model *before) {
    for (size_t n = 1; n < m->count; n++) {
        bool unchanged = n < before->count && m->messages[n].fate == before->messages[n].fate;
        if (!unchanged || m->messages[n].fate == CONDEMNED) m->messages[n].fate = MAYBE_THERE;
    }
    memcpy(m->last_deleted, before->last_deleted, sizeof m->last_deleted);
    m->latest_fifo_fan_out.first = 0;
}

static void roll_forward(struct run *r, size_t cut[]) {
    const struct frame_log *logs = r->fleet->logs;
    uint32_t count = r->fleet->count;
    struct cut_marks marks[FLEET_SHARDS_MAX] = {0};
    for (uint32_t shard = 0; shard < count; shard++)
        for (size_t i = 0; i < cut[shard]; i++) cut_note_frame(&marks[shard], logs[shard].frames[i]);
    for (uint32_t shard = 0; shard < count;) {
        if (!cut_is_behind(marks, count, shard)) {
            shard++;
            continue;
        }
        assert_true(cut[shard] < logs[shard].count);
        cut_note_frame(&marks[shard], logs[shard].frames[cut[shard]++]);
        shard = 0;
    }
}

static const char *back_up_and_restore(uint64_t seed, bool rolls_forward) {
    struct run *r = run_begin(seed, true);
    size_t cut[FLEET_SHARDS_MAX] = {0};
    take_steps(r, STEPS / 2);
    fleet_advance(r->fleet, 0);
    struct model before = r->model;
    for (uint32_t shard = 0; shard < r->fleet->count; shard++) {
        cut[shard] = r->fleet->logs[shard].count;
        take_steps(r, STEPS / 16);
    }
    if (rolls_forward) roll_forward(r, cut);
    for (uint32_t shard = 0; shard < r->fleet->count; shard++) fleet_rewind(r->fleet, shard, cut[shard]);
    loosen_model(&r->model, &before);
    replace_fleet(r);
    return run_end(r);
}

TEST(journals_that_are_copied_at_different_times_and_rolled_forward_restore_whole) {
    for (uint64_t seed = totals.first_seed; seed < totals.first_seed + totals.seeds; seed++) {
        const char *broken = back_up_and_restore(seed, true);
        if (broken) fail_msg("seed %" PRIu64 " broke \"%s\"", seed, broken);
    }
}

TEST(without_rolling_forward_the_model_finds_a_message_lost_and_one_doubled) {
    bool lost = false, doubled = false;
    for (uint64_t seed = 0; !(lost && doubled); seed++) {
        assert_true(seed < 200);
        const char *broken = back_up_and_restore(seed, false);
        lost |= broken && strstr(broken, "lost");
        doubled |= broken && strstr(broken, "doubled");
    }
}

int main(int argc, char **argv) {
    world_hush_log();
    if (argc == 3) {
        totals.seeds = strtoull(argv[1], NULL, 10);
        totals.first_seed = strtoull(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_lose_nothing_double_nothing_and_keep_order),
        cmocka_unit_test(journals_that_are_copied_at_different_times_and_rolled_forward_restore_whole),
        cmocka_unit_test(without_rolling_forward_the_model_finds_a_message_lost_and_one_doubled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
