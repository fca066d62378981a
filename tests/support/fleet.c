#include "support/fleet.h"

#include "broker/reshard.h"
#include "journal/copy.h"
#include "support/scenario.h"

enum { FRAMES_MAX = 20000 };

static bool is_shared(const char *kind) { return strcmp(kind, FLEET_SHARED_KIND) == 0; }

static void read_content(UNUSED struct arena *a, struct parcel *parcel) {
    struct slice words = parcel->content, *fields[] = {&parcel->group, &parcel->deduplication_id};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!slice_next(&words, ' ', fields[i]) || slice_is(*fields[i], "-")) *fields[i] = NO_SLICE;
}

static bool keep_frame(struct replica *replica, struct slice frame, UNUSED struct error *error) {
    struct frame_log *log = CONTAINER_OF(replica, struct frame_log, replica);
    assert_true(log->count < FRAMES_MAX);
    log->frames[log->count++] = arena_copy(&log->arena, frame);
    return true;
}

static bool confirm(UNUSED struct replica *replica, UNUSED struct error *error) { return true; }

static struct fleet *fleet_stopped(uint64_t seed, uint32_t count) {
    struct fleet *f = NEW(struct fleet);
    f->count = count;
    for (uint32_t shard = 0; shard < count; shard++) {
        f->shards[shard] = world_new(seed * FLEET_SHARDS_MAX + shard);
        f->shards[shard]->sharding = (struct sharding){shard, count, is_shared};
    }
    return f;
}

struct fleet *fleet_new(uint64_t seed, uint32_t count, bool keeps_frames) {
    struct fleet *f = fleet_stopped(seed, count);
    for (uint32_t shard = 0; shard < count; shard++) {
        struct world *w = f->shards[shard];
        struct frame_log *log = &f->logs[shard];
        if (keeps_frames) {
            log->replica = (struct replica){keep_frame, confirm};
            log->frames = ARENA_ARRAY(&log->arena, struct slice, FRAMES_MAX);
            w->replica = &log->replica;
        }
        /* Each broker has already run for a time of its own. */
        w->now_ms = w->booted_ms = -(int64_t)rng_below(&w->rng, 3600 * 1000);
        restart(w);
        world_advance(w, -w->now_ms);
    }
    return f;
}

void fleet_free(struct fleet *f) {
    for (uint32_t shard = 0; shard < f->count; shard++) {
        world_free(f->shards[shard]);
        arena_free(&f->logs[shard].arena);
    }
    free(f);
}

struct world *fleet_world_of(const struct fleet *f, const char *queue) {
    return f->shards[shard_of_queue(slice_of(queue), f->count)];
}

void fleet_crash(struct fleet *f, uint32_t shard, bool cuts_power) {
    (cuts_power ? world_cut_power : world_kill)(f->shards[shard]);
    restart(f->shards[shard]);
    f->starts[shard]++;
    memset(f->delivered[shard], 0, sizeof f->delivered[shard]);
}

void fleet_advance(struct fleet *f, int64_t ms) {
    for (uint32_t shard = 0; shard < f->count; shard++) world_advance(f->shards[shard], ms);
}

void fleet_load(struct fleet *f, struct trip *trip, size_t max) {
    struct world *sender = f->shards[trip->from];
    struct consignment *load = &trip->consignment;
    struct error error;
    arena_free(&trip->arena);
    world_settle(sender);
    trip->senders_start = f->starts[trip->from];
    assert_true(outbox_read(sender->broker, &trip->arena, trip->to, trip->lane,
                            f->delivered[trip->from][trip->to][trip->lane], load, &error));
    load->count = MIN(load->count, max);
    for (struct parcel *p = load->parcels; p < load->parcels + load->count; p++) {
        p->past.source = arena_copy(&trip->arena, p->past.source);
        if (trip->lane == LANE_MESSAGES) read_content(&trip->arena, p);
    }
}

bool fleet_deliver(struct fleet *f, const struct trip *trip, bool is_answered) {
    struct world *receiver = f->shards[trip->to];
    const struct consignment *load = &trip->consignment;
    struct error error;
    if (load->count == 0) return true;
    if (!inbox_accept(receiver->broker, &receiver->arena, trip->from, trip->lane, load->parcels, load->count,
                      &error))
        return false;
    if (is_answered) world_settle(receiver);
    uint64_t *delivered = &f->delivered[trip->from][trip->to][trip->lane];
    if (is_answered && trip->senders_start == f->starts[trip->from])
        *delivered = MAX(*delivered, load->parcels[load->count - 1].sequence);
    return true;
}

void fleet_release(struct fleet *f, uint32_t from, uint32_t to, enum lane lane) {
    while (!outbox_release(f->shards[from]->broker, to, lane, f->delivered[from][to][lane])) continue;
}

void fleet_flush(struct fleet *f, enum lane lane) {
    for (uint32_t pair = 0; pair < f->count * f->count; pair++) {
        struct trip trip = {pair / f->count, pair % f->count, lane};
        do {
            fleet_load(f, &trip, SIZE_MAX);
            assert_true(fleet_deliver(f, &trip, true));
        } while (trip.consignment.count);
        arena_free(&trip.arena);
        fleet_release(f, trip.from, trip.to, lane);
        world_settle(f->shards[trip.from]);
    }
}

static struct broker *open_offline(struct world *w, const struct clock *clock) {
    struct broker_options options = {.disk = &w->disk->disk,
                                     .sharding = w->sharding,
                                     .segment_bytes = WORLD_SEGMENT_BYTES,
                                     .clock = clock,
                                     .data_key = {1}};
    struct error error;
    rng_fill(&w->rng, options.salt, sizeof options.salt);
    struct broker *b = broker_open(&options, &error);
    if (!b) fail_msg("%s", error.message);
    return b;
}

struct fleet *fleet_reshard(struct fleet *f, uint32_t count, struct audit *salvage) {
    struct world *home = f->shards[HOME_SHARD];
    struct fleet *next = fleet_stopped(rng_next(&home->rng), count);
    struct broker *old[FLEET_SHARDS_MAX];
    struct error error;
    /* On another machine, so that no stopped time counts and every age stays as it was recorded. */
    for (uint32_t shard = 0; shard < f->count; shard++) world_kill(f->shards[shard]);
    home->clock.boot_id = 0;
    for (uint32_t shard = 0; shard < f->count; shard++) {
        f->shards[shard]->disk->disk.read_only = true;
        old[shard] = open_offline(f->shards[shard], &home->clock);
    }
    struct reshard *r = reshard_new(&(struct reshard_options){old, f->count, count, read_content, salvage});
    while (salvage && reshard_adopt_orphans(r).ptr) continue;
    for (uint32_t shard = 0; shard < count; shard++) {
        struct world *w = next->shards[shard];
        struct broker *b = open_offline(w, &home->clock);
        if (!reshard_fill(r, b, &error)) fail_msg("%s", error.message);
        broker_close(b);
        w->now_ms = home->now_ms;
        world_cut_power(w);
        restart(w);
    }
    reshard_free(r);
    for (uint32_t shard = 0; shard < f->count; shard++) broker_close(old[shard]);
    fleet_free(f);
    return next;
}

void fleet_rewind(struct fleet *f, uint32_t shard, size_t frame_count) {
    struct world *w = f->shards[shard];
    struct error error;
    world_kill(w);
    sim_disk_free(w->disk);
    w->disk = sim_disk_new(1);
    struct journal_copy *copy = copy_open(&w->disk->disk, WORLD_SEGMENT_BYTES, &error);
    for (size_t i = 0; i < frame_count; i++)
        assert_int_equal(copy_add(copy, f->logs[shard].frames[i], &error), COPY_OK);
    assert_true(copy_flush(copy, &error));
    copy_close(copy);
}
