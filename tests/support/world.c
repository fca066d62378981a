#include "support/world.h"

#include <stdio.h>
#include <unistd.h>

#define NOT_DUE INT64_MAX
#define YEAR_2027_MS 1798761600000

static int64_t steady_ms(const struct clock *clock) {
    const struct world *w = CONTAINER_OF(clock, struct world, clock);
    return w->now_ms - w->booted_ms;
}

static int64_t wall_ms(const struct clock *clock) {
    const struct world *w = CONTAINER_OF(clock, struct world, clock);
    return YEAR_2027_MS + w->now_ms + w->wall_error_ms;
}

static void push_task(struct task **list, struct task *task) {
    while (*list) list = &(*list)->next;
    task->next = NULL;
    *list = task;
}

static void post(struct executor *executor, struct task *task) {
    push_task(&CONTAINER_OF(executor, struct world, executor)->posted, task);
}

static void offload(struct executor *executor, struct task *task) {
    push_task(&CONTAINER_OF(executor, struct world, executor)->offloaded, task);
}

static void wake(struct broker_runner *runner, enum broker_chore chore) {
    CONTAINER_OF(runner, struct world, runner)->due_ms[chore] = 0;
}

static void failed(struct broker_runner *runner, UNUSED const struct error *error) {
    CONTAINER_OF(runner, struct world, runner)->journal_failed = true;
}

static ssize_t write_unexpected(UNUSED void *cookie, const char *text, size_t len) {
    static const char *const EXPECTED[] = {" warning ", " error cannot reclaim", " error sim/",
                                           " error queue "};
    for (size_t i = 0; i < COUNT_OF(EXPECTED); i++)
        if (memmem(text, len, EXPECTED[i], strlen(EXPECTED[i]))) return (ssize_t)len;
    return write(STDERR_FILENO, text, len);
}

void world_hush_log(void) {
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_unexpected});
    setbuf(stderr, NULL);
}

struct world *world_new(uint64_t seed) {
    struct world *w = NEW(struct world);
    w->rng = (struct rng){seed};
    w->disk = sim_disk_new(rng_next(&w->rng));
    w->clock = (struct clock){steady_ms, wall_ms, .boot_id = 1};
    w->executor = (struct executor){post, offload, offload};
    w->runner = (struct broker_runner){wake, failed};
    return w;
}

void world_free(struct world *w) {
    world_kill(w);
    sim_disk_free(w->disk);
    free(w);
}

bool world_start(struct world *w, struct error *error) {
    struct broker_options options = {.disk = &w->disk->disk,
                                     .replica = w->replica,
                                     .sharding = w->sharding,
                                     .max_disk_bytes = w->max_disk_bytes,
                                     .segment_bytes = WORLD_SEGMENT_BYTES,
                                     .clock = &w->clock,
                                     .data_key = {1}};
    rng_fill(&w->rng, options.salt, sizeof options.salt);
    w->journal_failed = false;
    memset(w->due_ms, 0, sizeof w->due_ms);
    w->broker = broker_open(&options, error);
    if (w->broker) broker_set_runner(w->broker, &w->runner);
    return w->broker;
}

void world_kill(struct world *w) {
    if (!w->broker) return;
    broker_stop_waiting(w->broker);
    world_run_tasks(w);
    arena_free(&w->arena);
    broker_close(w->broker);
    w->broker = NULL;
    sim_disk_kill(w->disk);
}

void world_cut_power(struct world *w) {
    world_kill(w);
    sim_disk_cut_power(w->disk);
    w->clock.boot_id++;
    w->booted_ms = w->now_ms;
}

void world_run_tasks(struct world *w) {
    while (w->posted || w->offloaded) {
        struct task **list = w->posted ? &w->posted : &w->offloaded, *task = *list;
        *list = task->next;
        task->run(task);
    }
}

bool world_step(struct world *w, enum broker_chore chore) {
    if (w->due_ms[chore] > w->now_ms || w->journal_failed) return false;
    w->due_ms[chore] = NOT_DUE;
    int64_t pause_ms = broker_step(w->broker, chore);
    if (pause_ms != BROKER_IDLE) w->due_ms[chore] = MIN(w->due_ms[chore], w->now_ms + pause_ms);
    return true;
}

void world_settle(struct world *w) {
    w->due_ms[BROKER_SYNC] = 0;
    for (int rounds = 0, stepped = 1; stepped; rounds++) {
        if (rounds == 100000) fail_msg("the broker's background work never ends");
        stepped = 0;
        for (enum broker_chore chore = 0; chore < BROKER_CHORES; chore++) stepped += world_step(w, chore);
        world_run_tasks(w);
    }
}

void world_advance(struct world *w, int64_t ms) {
    int64_t until_ms = w->now_ms + ms;
    for (world_settle(w); w->now_ms < until_ms && !w->journal_failed; world_settle(w))
        w->now_ms = MIN(until_ms, MIN(w->due_ms[BROKER_TICK], w->due_ms[BROKER_MAINTAIN]));
}

const struct document *world_queue(struct world *w, const char *name) {
    return catalog_get(w->broker, &w->arena, QUEUE_KIND, slice_of(name));
}

static bool commit_queue(struct world *w, const char *name, const struct value *value) {
    struct error error;
    catalog_lock(w->broker);
    bool committed = catalog_put(w->broker, QUEUE_KIND, slice_of(name), value, &error);
    catalog_unlock(w->broker);
    return committed;
}

static void set_attributes(struct arena *a, struct value *queue, const char *attributes) {
    struct slice words = slice_of(attributes), word, name;
    while (slice_next(&words, ' ', &word) && slice_next(&word, '=', &name) && name.len)
        value_set(value_ensure(a, queue, "Attributes", VALUE_OBJECT), name, value_new_text(a, word));
}

bool world_put_queue(struct world *w, const char *name, const char *attributes) {
    const struct document *existing = world_queue(w, name);
    struct value *queue =
        existing ? value_copy(&w->arena, existing->value) : value_new(&w->arena, VALUE_OBJECT);
    if (!existing) {
        value_add_int(&w->arena, queue, "Id", catalog_new_id(w->broker));
        value_add_int(&w->arena, queue, "Store", catalog_new_id(w->broker));
        set_attributes(&w->arena, queue, "VisibilityTimeout=30 MessageRetentionPeriod=1209600");
        if (slice_ends_with(slice_of(name), S(".fifo"))) set_attributes(&w->arena, queue, "FifoQueue=true");
    }
    set_attributes(&w->arena, queue, attributes);
    return commit_queue(w, name, queue);
}

bool world_purge_queue(struct world *w, const char *name) {
    struct value *queue = value_copy(&w->arena, world_queue(w, name)->value);
    value_set_int(&w->arena, queue, "Store", catalog_new_id(w->broker));
    return commit_queue(w, name, queue);
}

bool world_delete_queue(struct world *w, const char *name) { return commit_queue(w, name, NULL); }
