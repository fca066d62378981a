#include "support/simulation.h"

#include "broker/move_task.h"
#include "support/world.h"

enum { LIVES = 16, STEPS_PER_LIFE = 200, HANDLES = 32, POLLS = 4, HANDLE_CHARS_MAX = 64 };

/* Kept by a client, so only from acknowledged receives. */
struct handle {
    struct tracked *message;
    int queue;
    uint64_t delivered_by;
    char text[HANDLE_CHARS_MAX];
    size_t len;
};

struct simulation {
    struct world *w;
    struct rng *rng;
    struct ledger ledger;
    enum sabotage sabotage;
    uint64_t position_before_step;
    struct handle handles[HANDLES];
    size_t handles_issued;
    struct client_call *finished[POLLS + 1], *polls[POLLS];
    size_t finished_count;
    uint64_t attempts[LEDGER_QUEUES];
    uint64_t capacity_bytes; /* of the disk, when no other program is using it */
    bool found_full;         /* in this life */
    struct simulation_result result;
};

struct client_call {
    struct simulation *s;
    struct commit_wait wait;
    uint64_t number, attempt;
    int queue;
    bool done, abandoned;
    struct receive receive;
    struct tracked *found[BATCH_MAX];
};

static int pick(struct simulation *s, int limit) { return (int)rng_below(s->rng, (uint64_t)limit); }
static const struct document *document_of(struct simulation *s, int queue) {
    return world_queue(s->w, LEDGER_QUEUE[queue].name);
}

static void acknowledge(struct task *task) {
    struct client_call *call = CONTAINER_OF(task, struct client_call, wait.task);
    struct simulation *s = call->s;
    s->ledger.acknowledged = MAX(s->ledger.acknowledged, call->number);
    for (size_t i = 0; i < call->receive.count && call->found[i] && !call->abandoned; i++) {
        struct slice text = call->receive.deliveries[i].receipt_handle;
        struct handle *handle = &s->handles[s->handles_issued++ % HANDLES];
        *handle = (struct handle){call->found[i], call->queue, call->number, .len = text.len};
        memcpy(handle->text, text.ptr, text.len);
    }
}

static struct client_call *new_call(struct simulation *s) {
    struct client_call *call = ARENA_NEW(&s->w->arena, struct client_call);
    call->s = s;
    return call;
}

/* Numbers a call that has just run, and has it acknowledged as the server would. */
static void await_reply(struct client_call *call, uint64_t position) {
    struct simulation *s = call->s;
    call->number = ++s->ledger.calls;
    call->wait =
        (struct commit_wait){{acknowledge},
                             &s->w->executor,
                             s->sabotage == SABOTAGE_REPLY_EARLY ? s->position_before_step : position};
    broker_await(s->w->broker, &call->wait);
}

static void called(struct simulation *s) { await_reply(new_call(s), broker_position(s->w->broker)); }

static bool accepted(struct simulation *s, enum broker_status status) {
    s->result.refusals_for_space += status == BROKER_DISK_FULL;
    s->found_full |= status == BROKER_DISK_FULL;
    if (status == BROKER_OK) called(s);
    return status == BROKER_OK;
}

static void send(struct simulation *s) {
    struct ledger *l = &s->ledger;
    struct arena *a = &s->w->arena;
    struct send sends[BATCH_MAX];
    bool fan_out = rng_one_in(s->rng, 5);
    size_t count = 1 + (size_t)pick(s, fan_out ? 4 : 6);
    int first_family = pick(s, 5);
    if (l->count + count > LEDGER_MESSAGES_MAX) return;

    for (size_t i = 0; i < count; i++) {
        int family = fan_out ? (first_family + (int)i) % 5 : first_family;
        const struct ledger_queue *q = &LEDGER_QUEUE[family];
        struct tracked *m = &l->messages[l->count + i];
        *m = (struct tracked){family, q->has_groups ? 1 + pick(s, 3) : 0, q->fifo ? 1 + pick(s, 150) : 0,
                              l->count + (fan_out ? 0 : i), l->count};
        sends[i] = (struct send){
            .queue = document_of(s, family),
            .content = fan_out && i ? sends[0].content : ledger_body(a, m->body),
            .group = m->group ? arena_printf(a, "%d", m->group) : NO_SLICE,
            .deduplication_id = m->deduplication_id ? arena_printf(a, "%d", m->deduplication_id) : NO_SLICE,
            .delay_s =
                !q->fifo && rng_one_in(s->rng, 6) ? pick(s, q->expires ? LEDGER_SHORT_RETENTION_S : 20) : 0,
        };
        if (!sends[i].queue) return;
    }
    if (!accepted(s, broker_send(s->w->broker, a, sends, count))) return;
    for (size_t i = 0; i < count; i++) {
        l->messages[l->count].sequence = sends[i].sequence;
        ledger_sent(l, sends[i].delay_s);
        s->result.duplicates += l->messages[l->count - 1].stored.holds == NO;
    }
}

static void receive_done(struct receive *receive) {
    struct client_call *call = CONTAINER_OF(receive, struct client_call, receive);
    call->done = true;
    if (receive->count) call->s->finished[call->s->finished_count++] = call;
}

static int by_position(const void *a, const void *b) {
    return COMPARE((*(struct client_call *const *)a)->receive.position,
                   (*(struct client_call *const *)b)->receive.position);
}

/* A cold read can finish after a later receive, so they are reported in the order in which they took effect.
 */
static void finish_receives(struct simulation *s) {
    world_run_tasks(s->w);
    qsort(s->finished, s->finished_count, sizeof(void *), by_position);
    for (size_t i = 0; i < s->finished_count; i++) {
        struct client_call *call = s->finished[i];
        await_reply(call, call->receive.position);
        ledger_received(&s->ledger, call->queue, &call->receive, call->attempt, call->found);
        s->result.deliveries += call->receive.count;
        for (size_t n = 0; n < call->receive.count; n++) {
            s->result.dead_letters_delivered += call->receive.deliveries[n].dead_letter_source.len > 0;
            s->result.redriven_delivered += call->receive.deliveries[n].redriven_wall_ms > 0;
        }
    }
    s->finished_count = 0;
}

static struct client_call *start_receive(struct simulation *s, int queue, int visibility_s, int wait_s,
                                         uint64_t attempt) {
    struct client_call *call = new_call(s);
    struct world *w = s->w;
    call->queue = queue;
    call->attempt = attempt;
    call->receive = (struct receive){
        .queue = document_of(s, queue),
        .max = 1 + pick(s, BATCH_MAX),
        .visibility_s = visibility_s,
        .wait_until_ms = wait_s ? broker_now_ms(w->broker) + wait_s * 1000L : 0,
        .attempt_id = attempt ? arena_printf(&w->arena, "%lu", attempt) : NO_SLICE,
        .catalog_version = catalog_version(w->broker),
        .arena = &w->arena,
        .executor = &w->executor,
        .done = receive_done,
    };
    if (!call->receive.queue) return NULL;
    broker_receive(w->broker, &call->receive);
    /* Reclaiming may overtake a read. */
    for (int steps = pick(s, 8) - 4; steps > 0; steps--) world_step(w, BROKER_MAINTAIN);
    return call;
}

static void receive(struct simulation *s) {
    int queue = pick(s, LEDGER_QUEUES);
    bool has_attempt = LEDGER_QUEUE[queue].fifo && rng_one_in(s->rng, 2);
    if (has_attempt && !rng_one_in(s->rng, 3)) s->attempts[queue] = s->ledger.calls;
    start_receive(s, queue, pick(s, 20), 0, has_attempt ? s->attempts[queue] : 0);
}

static void long_poll(struct simulation *s) {
    struct client_call **slot = &s->polls[pick(s, POLLS)], *call = *slot;
    if (!call || (call->done && call->number <= s->ledger.acknowledged)) {
        *slot = start_receive(s, pick(s, LEDGER_QUEUES), pick(s, 20), 1 + pick(s, 20), 0);
        return;
    }
    *slot = NULL;
    call->abandoned = broker_abandon_receive(s->w->broker, &call->receive);
    if (!call->abandoned) return;
    s->ledger.calls++;
    for (size_t i = 0; i < call->receive.count; i++)
        if (call->found[i] && call->found[i]->delivered_by == call->number)
            ledger_hidden(&s->ledger, call->found[i], 0);
}

/* True if the broker carried it out. */
static bool settle(struct simulation *s, const struct handle *handle, bool deleting) {
    const struct document *queue = handle->message ? document_of(s, handle->queue) : NULL;
    struct settlement entry = {slice_at(handle->text, handle->len), pick(s, 3) * 10};
    if (!queue ||
        !accepted(s, (deleting ? broker_delete : broker_change_visibility)(s->w->broker, queue, &entry, 1)))
        return false;
    if (entry.status == BROKER_RECEIPT_MALFORMED)
        ledger_break(&s->ledger, "a receipt handle stopped being valid");
    if (entry.status == BROKER_OK && deleting)
        ledger_deleted(&s->ledger, handle->message, handle->delivered_by);
    if (entry.status == BROKER_OK && !deleting)
        ledger_hidden(&s->ledger, handle->message, entry.visibility_s);
    return true;
}

static void delete_some(struct simulation *s) {
    for (int n = 1 + pick(s, 8); n > 0; n--) {
        settle(s, &s->handles[pick(s, HANDLES)], true);
        finish_receives(s);
    }
}

static void change_visibility(struct simulation *s) { settle(s, &s->handles[pick(s, HANDLES)], false); }

static void put_queue(struct simulation *s, int queue) {
    const struct ledger_queue *q = &LEDGER_QUEUE[queue];
    struct slice attributes = arena_printf(&s->w->arena, "Version=%ld %s",
                                           s->ledger.queues[queue].version.value + 1, q->attributes);
    if (accepted(s, world_put_queue(s->w, q->name, attributes.ptr) ? BROKER_OK : BROKER_DISK_FULL))
        ledger_queue_changed(&s->ledger, queue, false);
}

static void administer(struct simulation *s) {
    int queue = pick(s, LEDGER_QUEUES), choice = document_of(s, queue) ? pick(s, 12) : 2;
    const char *name = LEDGER_QUEUE[queue].name;
    if (choice > 1) {
        put_queue(s, queue);
    } else if ((choice ? world_purge_queue : world_delete_queue)(s->w, name)) {
        called(s);
        ++*(choice ? &s->result.purges : &s->result.queue_deletions);
        choice ? ledger_purged(&s->ledger, queue) : ledger_queue_changed(&s->ledger, queue, true);
    }
}

static void redrive(struct simulation *s) {
    struct broker *b = s->w->broker;
    const struct document *dead = document_of(s, 5 + pick(s, 2));
    struct move_task tasks[MOVE_TASKS_KEPT];
    struct error error;
    if (!dead) return;
    size_t count = move_task_list(b, &s->w->arena, dead, tasks);
    if (count && tasks[0].moved > tasks[0].to_move)
        ledger_break(&s->ledger, "a task moved more than it set out to");
    bool running = count && tasks[0].status == MOVE_RUNNING;
    if (running ? move_task_cancel(b, dead, &error)
                : move_task_start(b, dead, &(struct move_task){.rate = pick(s, 2) * 20}, &error))
        called(s);
}

static void pass_time(struct simulation *s) {
    s->w->now_ms += pick(s, rng_one_in(s->rng, 30) ? 100000 : 4000);
}
static void flush(struct simulation *s) { broker_flush(s->w->broker); }
static void sync_chore(struct simulation *s) { world_step(s->w, BROKER_SYNC); }
static void tick_chore(struct simulation *s) { world_step(s->w, BROKER_TICK); }

/* Faults are aimed here too, since carrying and trimming make few of the disk's calls. */
static void maintain_chore(struct simulation *s) {
    struct sim_disk *disk = s->w->disk;
    bool aimed = !disk->die_in && !disk->dead && rng_one_in(s->rng, 40);
    if (aimed) disk->die_in = 1 + (uint64_t)pick(s, 12);
    uint64_t position = broker_position(s->w->broker);
    for (int steps = 1 + pick(s, 12); steps > 0; steps--) world_step(s->w, BROKER_MAINTAIN);
    s->result.crashes_in_reclaiming += disk->dead && broker_position(s->w->broker) != position;
    if (aimed) disk->die_in = 0;
}

/* Large messages that the ledger does not follow fill the disk, and must be carried past the others. */
static void shift_ballast(struct simulation *s) {
    static const char bytes[12000];
    struct world *w = s->w;
    struct send send = {world_queue(w, "ballast"), slice_at(bytes, 1 + (size_t)pick(s, sizeof bytes))};
    if (!send.queue || rng_one_in(s->rng, 12)) {
        UNUSED bool done = send.queue ? world_purge_queue(w, "ballast") : world_put_queue(w, "ballast", "");
        return;
    }
    for (int n = pick(s, 16); n > 0 && broker_send(w->broker, &w->arena, &send, 1) == BROKER_OK; n--)
        continue;
}

static void share_disk(struct simulation *s) {
    struct sim_disk *disk = s->w->disk;
    bool takes_all = rng_one_in(s->rng, 4) && s->result.crashes > 0;
    disk->capacity_bytes = takes_all ? sim_disk_used_bytes(disk) : s->capacity_bytes;
}

static const struct {
    void (*run)(struct simulation *);
    int weight;
} STEPS[] = {
    {send, 12},      {receive, 16},        {long_poll, 4},     {delete_some, 10}, {change_visibility, 3},
    {administer, 3}, {redrive, 1},         {pass_time, 8},     {flush, 14},       {sync_chore, 8},
    {tick_chore, 7}, {maintain_chore, 12}, {shift_ballast, 1}, {share_disk, 1},
};

static void step(struct simulation *s) {
    struct sim_disk *disk = s->w->disk;
    bool failure_armed = disk->fail_in;
    size_t chosen = 0;
    for (int roll = pick(s, 100); roll >= STEPS[chosen].weight; chosen++) roll -= STEPS[chosen].weight;
    s->position_before_step = broker_position(s->w->broker);
    STEPS[chosen].run(s);
    world_run_tasks(s->w);
    if (disk->dead || (failure_armed && !disk->fail_in)) ledger_unseen_receive(&s->ledger);
    finish_receives(s);
    if (disk->dead || (failure_armed && !disk->fail_in)) ledger_unseen_receive(&s->ledger);
}

/* Returns how many messages there are. */
static uint64_t check_counts(struct simulation *s) {
    uint64_t counts[LEDGER_QUEUES] = {0}, total = 0;
    for (int queue = 0; queue < LEDGER_QUEUES; queue++) {
        const struct document *document = document_of(s, queue);
        struct queue_stats stats;
        if (document && broker_queue_stats(s->w->broker, document, &stats) == BROKER_OK)
            counts[LEDGER_QUEUE[queue].family] += stats.available + stats.in_flight + stats.delayed;
    }
    for (int family = 0; family < LEDGER_QUEUES; family++) {
        ledger_check_count(&s->ledger, family, counts[family]);
        total += counts[family];
    }
    return total;
}

static void crash(struct simulation *s) {
    const int64_t ten_years_ms = 3650L * 24 * 3600 * 1000;
    if (rng_one_in(s->rng, 4))
        world_kill(s->w);
    else
        world_cut_power(s->w);
    sim_disk_kill(s->w->disk);
    memset(s->polls, 0, sizeof s->polls);
    pass_time(s);
    if (rng_one_in(s->rng, 10)) s->w->wall_error_ms = (pick(s, 3) - 1) * ten_years_ms;
    s->result.crashes++;
}

static bool recover(struct simulation *s) {
    struct error error;
    for (;; crash(s), s->result.crashes_in_recovery++) {
        bool faulty = rng_one_in(s->rng, 3);
        if (faulty)
            *(rng_one_in(s->rng, 2) ? &s->w->disk->die_in : &s->w->disk->fail_in) = 1 + (uint64_t)pick(s, 50);
        if (world_start(s->w, &error) && !s->w->disk->dead) break;
        if (faulty) continue;
        ledger_break(&s->ledger, "recovery failed: %.150s", error.message);
        return false;
    }
    s->w->disk->die_in = s->w->disk->fail_in = 0;
    for (int queue = 0; queue < LEDGER_QUEUES; queue++) {
        const struct document *document = document_of(s, queue);
        int64_t version = -1;
        if (document)
            ASSERT(slice_to_int(value_text(value_get(document->value, "Attributes"), "Version"), &version));
        ledger_check_queue(&s->ledger, queue, version);
    }
    check_counts(s);
    for (int queue = 0; queue < LEDGER_QUEUES; queue++)
        if (!document_of(s, queue)) put_queue(s, queue);
    return true;
}

static void live(struct simulation *s) {
    struct world *w = s->w;
    int fault = pick(s, 4);
    if (fault < 2) *(fault ? &w->disk->die_in : &w->disk->fail_in) = 1 + (uint64_t)pick(s, 150);
    for (int n = pick(s, STEPS_PER_LIFE); n > 0 && !w->disk->dead && !w->journal_failed; n--) step(s);
    s->result.failed_syncs += w->journal_failed && !w->disk->dead;
    s->result.crashes_on_a_full_disk += s->found_full;
    s->found_full = false;
    struct error error;
    if (rng_one_in(s->rng, 10)) s->result.clean_stops += broker_checkpoint(w->broker, &error);
    world_run_tasks(w);
    ledger_crashed(&s->ledger);
    crash(s);
}

/* With the faults over, but the disk no larger, every message that is owed must come out. */
static void drain(struct simulation *s) {
    for (int round = 0; check_counts(s) > 0 && !s->ledger.broken[0]; round++) {
        if (round == 2000) ledger_break(&s->ledger, "the queues cannot be drained");
        world_advance(s->w, 1000);
        for (int queue = 0; queue < LEDGER_QUEUES; queue++) {
            size_t first = s->handles_issued;
            start_receive(s, queue, 20, 0, 0);
            finish_receives(s);
            world_settle(s->w);
            for (size_t i = first; i < s->handles_issued; i++) settle(s, &s->handles[i % HANDLES], true);
        }
    }
}

struct simulation_result simulate(uint64_t seed, enum sabotage sabotage) {
    struct simulation *s = NEW(struct simulation);
    struct world *w = s->w = world_new(seed);
    s->rng = &w->rng;
    s->sabotage = sabotage;
    s->ledger.now_ms = &w->now_ms;
    w->disk->skip_syncs = sabotage == SABOTAGE_SKIP_SYNCS;
    uint64_t tight_bytes = (uint64_t)(7 + pick(s, 6)) * WORLD_SEGMENT_BYTES;
    if (seed % 3 == 1) w->max_disk_bytes = tight_bytes;
    if (seed % 3 == 2) w->disk->capacity_bytes = tight_bytes;
    s->capacity_bytes = w->disk->capacity_bytes;

    for (int life = 0; life < LIVES && !s->ledger.broken[0] && recover(s); life++) live(s);
    w->disk->capacity_bytes = s->capacity_bytes;
    if (!s->ledger.broken[0] && recover(s)) drain(s);

    struct simulation_result result = s->result;
    memcpy(result.broken, s->ledger.broken, sizeof result.broken);
    world_free(w);
    free(s);
    return result;
}
