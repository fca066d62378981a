#include "cluster/couriers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "api/sqs/parcels.h"
#include "base/clock.h"
#include "base/log.h"

enum { RETRY_MS = 100, REREAD_MS = 1000, RELEASE_STEP_MS = 2, COMPLAINT_MS = 10 * 1000, SETTLE_MS = 3000 };

struct courier {
    struct couriers *all;
    uint32_t shard;
    enum lane lane;
    _Atomic uint64_t delivered;
    uv_timer_t retry, releasing;
    _Atomic bool is_woken;
    struct task waking;
    int64_t complain_at_ms; /* 0 while deliveries succeed */
    /* While a damaged message holds the lane up: its queue's store, and the lane's latest parcel with it. */
    struct {
        uint64_t queue_id, store, latest;
    } blockage;

    /* From the start of a read to the end of its delivery. */
    bool is_busy, is_calling, is_blocked;
    struct arena arena;
    struct task reading;
    uint64_t latest; /* as it was before the read; what an empty delivery settles */
    struct consignment consignment;
    struct commit_wait wait;
    struct call call;
};

struct couriers {
    struct broker *broker;
    struct sharding sharding;
    struct loop *loop;
    struct dispatcher *dispatcher;
    bool is_stopping;
    _Atomic size_t unfinished; /* deliveries, and timers that are not closed */
    pthread_mutex_t guard;     /* of the two below */
    struct list waits;
    uint32_t failed_for_good; /* at this shard, unless 0 */
    struct courier all[];
};

#define EACH_COURIER(c, couriers)             \
    for (struct courier *c = (couriers)->all; \
         c < (couriers)->all + (size_t)(couriers)->sharding.count * LANES; c++)

static uint64_t latest_of(const struct courier *c) {
    return outbox_latest(c->all->broker, c->shard, c->lane);
}

/* Waiting for the catalog to be shared. */

static bool is_awaited(const struct courier *c, const struct sharing_wait *wait) {
    return c->lane == LANE_CATALOG && wait->shards & shard_bit(c->shard) &&
           c->delivered < MIN(latest_of(c), wait->sequence);
}

/* 0 if there is none: the home shard has no lane to itself. */
static uint32_t awaited_shard(struct couriers *all, const struct sharing_wait *wait) {
    EACH_COURIER(c, all) {
        if (is_awaited(c, wait)) return c->shard;
    }
    return 0;
}

static uint64_t latest_change(struct couriers *all) {
    uint64_t latest = 0;
    EACH_COURIER(c, all) {
        if (c->lane == LANE_CATALOG) latest = MAX(latest, latest_of(c));
    }
    return latest;
}

bool couriers_await_sharing(struct couriers *all, struct sharing_wait *wait) {
    wait->sequence = latest_change(all);
    pthread_mutex_lock(&all->guard);
    bool is_shared = !awaited_shard(all, wait);
    wait->unreached_shard = is_shared ? 0 : all->failed_for_good;
    if (wait->unreached_shard)
        wait->executor->post(wait->executor, &wait->task);
    else if (!is_shared)
        list_push(&all->waits, &wait->link);
    pthread_mutex_unlock(&all->guard);
    return !is_shared;
}

static void review_waits(const struct courier *c, bool has_failed) {
    struct couriers *all = c->all;
    if (c->lane != LANE_CATALOG) return;
    pthread_mutex_lock(&all->guard);
    if (c->wait.lost) all->failed_for_good = c->shard;
    LIST_EACH(link, &all->waits) {
        struct sharing_wait *wait = CONTAINER_OF(link, struct sharing_wait, link);
        bool is_shared = !awaited_shard(all, wait);
        if (!is_shared && !(has_failed && is_awaited(c, wait))) continue;
        wait->unreached_shard = is_shared ? 0 : c->shard;
        list_remove(&all->waits, link);
        wait->executor->post(wait->executor, &wait->task);
    }
    pthread_mutex_unlock(&all->guard);
}

uint32_t couriers_settle(struct couriers *all) {
    const struct sharing_wait wait = {.shards = ALL_SHARDS, .sequence = latest_change(all)};
    for (int waited_ms = 0; waited_ms < SETTLE_MS && awaited_shard(all, &wait); waited_ms++) uv_sleep(1);
    return awaited_shard(all, &wait);
}

/* Removing what has been delivered. */

static void release_delivered(uv_timer_t *timer) {
    struct courier *c = CONTAINER_OF(timer, struct courier, releasing);
    if (!c->all->is_stopping && !outbox_release(c->all->broker, c->shard, c->lane, c->delivered))
        uv_timer_start(timer, release_delivered, RELEASE_STEP_MS, 0);
}

/* Damage. Nothing passes a damaged parcel, since it may belong to any FIFO group, and the stream may have it
 * whole. Only what would have removed the message from its queue removes it here. */

static bool is_given_up(struct courier *c) {
    const struct parcel *damaged = c->consignment.parcels;
    uint64_t store = c->consignment.damaged_ones_store;
    if (c->lane != LANE_MESSAGES) return false;
    bool was_purged = damaged->queue_id == c->blockage.queue_id && store != c->blockage.store &&
                      damaged->sequence <= c->blockage.latest;
    if (!store || was_purged) return true;
    c->blockage = (typeof(c->blockage)){damaged->queue_id, store, c->latest};
    return false;
}

static void stop_at_damage(struct courier *c) {
    struct consignment *read = &c->consignment;
    read->count = read->sound_count;
    c->is_blocked = !read->count && !is_given_up(c);
    if (c->is_blocked) return;
    c->call.error.kind = NULL;
    if (read->count) return;
    c->latest = read->parcels->sequence;
    log_warning("Shard %u drops a message whose queue has been purged or deleted: %s.",
                c->all->sharding.index, c->call.error.message);
}

static void report_damage(const struct courier *c) {
    log_error(
        "Shard %u can pass no more to shard %u: %s. To fetch it from NATS again, restart this node with an "
        "empty --data. If it is damaged there too, %s.",
        c->all->sharding.index, c->shard, c->call.error.message,
        c->lane == LANE_MESSAGES ? "drain that queue and then purge it, which gives up what waits here for it"
                                 : "back the cluster up and run 'sluice check --salvage' on that");
}

/* One delivery: read, wait until that is durable, and call. */

static void proceed(struct courier *c);
static void on_retry(uv_timer_t *retry) { proceed(CONTAINER_OF(retry, struct courier, retry)); }

static void complain_if_lasting(struct courier *c) {
    int64_t now_ms = system_steady_ms();
    if (c->complain_at_ms && now_ms < c->complain_at_ms) return;
    if (c->is_blocked)
        report_damage(c);
    else if (c->complain_at_ms)
        log_warning("Shard %u keeps what it has for shard %u, and will try again: %s", c->all->sharding.index,
                    c->shard, c->call.error.message);
    c->complain_at_ms = now_ms + COMPLAINT_MS;
}

static void end_delivery(struct call *call) {
    struct courier *c = CONTAINER_OF(call, struct courier, call);
    struct couriers *all = c->all;
    const struct consignment *sent = &c->consignment;
    bool has_failed = call->error.kind || c->wait.lost || all->is_stopping;
    if (!has_failed) {
        c->delivered = sent->count ? sent->parcels[sent->count - 1].sequence : c->latest;
        c->complain_at_ms = 0;
        release_delivered(&c->releasing);
    } else if (!c->wait.lost && !all->is_stopping) {
        complain_if_lasting(c);
        uv_timer_start(&c->retry, on_retry, c->is_blocked ? REREAD_MS : RETRY_MS, 0);
    }
    review_waits(c, has_failed);
    arena_free(&c->arena);
    c->is_busy = c->is_calling = c->is_blocked = false;
    proceed(c);
    all->unfinished--;
}

static void on_durable(struct task *task) {
    struct courier *c = CONTAINER_OF(task, struct courier, wait.task);
    struct couriers *all = c->all;
    if (c->call.error.kind && !c->wait.lost) stop_at_damage(c);
    c->is_calling = !c->call.error.kind && !c->wait.lost && !all->is_stopping && c->consignment.count;
    if (!c->is_calling) {
        end_delivery(&c->call);
        return;
    }
    c->call = parcels_call(&c->arena, all->sharding.index, c->shard, c->lane, &c->consignment);
    c->call.executor = c->wait.executor;
    c->call.done = end_delivery;
    all->dispatcher->call(all->dispatcher, &c->call);
}

static void on_read(struct task *task) {
    struct courier *c = CONTAINER_OF(task, struct courier, reading);
    c->wait = (struct commit_wait){{on_durable}, loop_executor(c->all->loop), c->consignment.position};
    broker_await(c->all->broker, &c->wait);
}

static void read_outbox(struct task *task) {
    struct courier *c = CONTAINER_OF(task, struct courier, reading);
    struct executor *executor = loop_executor(c->all->loop);
    UNUSED bool shown_by_error = outbox_read(c->all->broker, &c->arena, c->shard, c->lane, c->delivered,
                                             &c->consignment, &c->call.error);
    task->run = on_read;
    executor->post(executor, task);
}

static void proceed(struct courier *c) {
    struct executor *executor = loop_executor(c->all->loop);
    if (c->is_busy || c->wait.lost || c->all->is_stopping || uv_is_active((uv_handle_t *)&c->retry)) return;
    c->latest = latest_of(c);
    if (c->latest <= c->delivered) return;
    c->is_busy = true;
    c->all->unfinished++;
    c->call.error.kind = NULL;
    c->reading.run = read_outbox;
    executor->offload(executor, &c->reading);
}

static void on_woken(struct task *task) {
    struct courier *c = CONTAINER_OF(task, struct courier, waking);
    c->is_woken = false;
    proceed(c);
}

static void wake(void *couriers, uint32_t shard, enum lane lane) {
    struct courier *c = &((struct couriers *)couriers)->all[shard * LANES + lane];
    struct executor *executor = loop_executor(c->all->loop);
    if (!atomic_exchange(&c->is_woken, true)) executor->post(executor, &c->waking);
}

/* Starting and stopping. */

static void start_on_loop(void *couriers) {
    struct couriers *all = couriers;
    outbox_watch(all->broker, wake, all);
    EACH_COURIER(c, all) {
        uv_timer_init(loop_uv(all->loop), &c->retry);
        uv_timer_init(loop_uv(all->loop), &c->releasing);
        c->retry.data = c->releasing.data = all;
        all->unfinished += 2;
        proceed(c);
    }
}

struct couriers *couriers_start(struct broker *b, struct sharding sharding, struct loop *loop,
                                struct dispatcher *dispatcher) {
    size_t count = (size_t)sharding.count * LANES;
    struct couriers *all = allocate_zeroed(sizeof *all + count * sizeof(struct courier));
    *all = (struct couriers){b, sharding, loop, dispatcher, .guard = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < count; i++)
        all->all[i] =
            (struct courier){all, (uint32_t)(i / LANES), (enum lane)(i % LANES), .waking = {on_woken}};
    loop_run_and_wait(loop, start_on_loop, all);
    return all;
}

static void count_closed(uv_handle_t *timer) { ((struct couriers *)timer->data)->unfinished--; }

static void stop_on_loop(void *couriers) {
    struct couriers *all = couriers;
    all->is_stopping = true;
    EACH_COURIER(c, all) {
        uv_close((uv_handle_t *)&c->retry, count_closed);
        uv_close((uv_handle_t *)&c->releasing, count_closed);
        if (c->is_calling) all->dispatcher->abandon(all->dispatcher, &c->call);
    }
}

void couriers_stop(struct couriers *all) {
    outbox_watch(all->broker, NULL, NULL); /* so every wake-up is ahead of the next task */
    loop_run_and_wait(all->loop, stop_on_loop, all);
    while (all->unfinished) uv_sleep(1);
    pthread_mutex_destroy(&all->guard);
    free(all);
}
