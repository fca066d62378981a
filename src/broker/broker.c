/* Opening and closing a broker, its lock and its time. */
#include "base/bytes.h"
#include "broker/internal.h"

static void ignore_wake(UNUSED struct broker_runner *runner, UNUSED enum broker_chore chore) {}
static void ignore_failure(UNUSED struct broker_runner *runner, UNUSED const struct error *error) {}
static const struct broker_runner NO_RUNNER = {ignore_wake, ignore_failure};

void broker_set_runner(struct broker *b, struct broker_runner *runner) {
    b->runner = runner ? runner : (struct broker_runner *)&NO_RUNNER;
}

void broker_wake(struct broker *b, enum broker_chore chore) { b->runner->wake(b->runner, chore); }

int64_t broker_wall_ms(const struct broker *b) { return MAX(b->clock->wall_ms(b->clock), 1); }
int64_t broker_now_ms(const struct broker *b) { return b->clock->steady_ms(b->clock) + b->steady_to_now_ms; }

void broker_derive_key(const struct broker *b, const char *purpose, uint8_t key[KEY_LEN]) {
    hmac_sign(&b->data_key, slice_of(purpose), key);
}

void broker_lock(struct broker *b) {
    pthread_mutex_lock(&b->lock);
    b->now_ms = broker_now_ms(b);
}

void broker_unlock(struct broker *b) {
    while (b->touched_queues.first) {
        struct live_queue *q = CONTAINER_OF(b->touched_queues.first, struct live_queue, touched);
        if (q->may_be_watched) tell_backlog_watches(b, q);
        serve_polls(b, q);
        schedule_queue(b, q);
        note_activity(b, q);
        list_remove(&b->touched_queues, &q->touched);
        q->is_touched = false;
        q->spent = (struct slices_spent){0};
    }
    pthread_mutex_unlock(&b->lock);
}

bool broker_has_stopped_waiting(struct broker *b) {
    broker_lock(b);
    bool stopped = b->no_waiting;
    broker_unlock(b);
    return stopped;
}

/* As much of `stopped_ms` as can count without a message expiring for it. */
static int64_t harmless_part(const struct broker *b, int64_t stopped_ms) {
    LIST_EACH(link, &b->all_stores) {
        const struct store *store = CONTAINER_OF(link, struct store, of_broker);
        const struct message *oldest = queue_oldest(&store->messages);
        if (!oldest) continue;
        int64_t age_ms = b->now_ms - (int64_t)oldest->enqueued_ms;
        stopped_ms = MIN(stopped_ms, (store->owner->settings->retention_s * 1000L - age_ms) / 2);
    }
    return MAX(MIN(stopped_ms, VISIBILITY_S_MAX * 1000L), 0);
}

/* The broker's time goes on from the last that it recorded. The time it was stopped counts towards delays and
 * timeouts only where the kernel vouches for it. Deduplication windows also take a believable wall clock's
 * word, since one that stayed open across a night's stop would swallow a new message. */
static void resume_time(struct broker *b, int64_t stopped_ms_max) {
    const int64_t believable_ms = 90L * 24 * 3600 * 1000;
    const struct record *last = &b->recorded_clock;
    int64_t steady_ms = b->clock->steady_ms(b->clock);
    bool same_boot = last->boot_id && last->boot_id == b->clock->boot_id;
    int64_t stopped_ms =
        same_boot ? steady_ms - (int64_t)last->steady_ms : broker_wall_ms(b) - (int64_t)last->wall_ms;
    if (stopped_ms < 0 || stopped_ms > believable_ms) stopped_ms = 0;
    if (stopped_ms_max)
        stopped_ms = MIN(stopped_ms, stopped_ms_max); /* another machine's clock may be behind */

    int64_t counted_ms = same_boot ? harmless_part(b, stopped_ms) : 0;
    b->dedup.lead_ms += MIN(stopped_ms - counted_ms, DEDUP_WINDOW_MS + 1000);
    b->steady_to_now_ms = (b->now_ms ? b->now_ms + counted_ms : FIRST_MS) - steady_ms;
    b->recorded_clock.time_ms = 0; /* so that the first write records all this */
}

/* Sequences leap ahead at each start, so that a server restored from a backup repeats no MessageId and
 * honours no receipt handle from the days that the backup lacks. */
static uint64_t first_sequence(const struct broker *b, const uint8_t salt[KEY_LEN]) {
    uint64_t from_wall = MIN((uint64_t)broker_wall_ms(b), (uint64_t)1 << 42) << 20;
    return MAX(b->next_sequence, from_wall) + load_uint(salt, 4) + 1;
}

static void finish_recovery(struct broker *b, const struct broker_options *options) {
    LIST_EACH(link, &b->all_stores) {
        struct store *store = CONTAINER_OF(link, struct store, of_broker);
        if (!store->owner && blob_recover(b, store)) continue;
        store->orphaned = !store->owner;
        if (store->orphaned) store_drop(b, store);
    }
    resume_time(b, options->stopped_ms_max);
    use_sequences_to(b, first_sequence(b, options->salt));
    start_own_epoch(b, options->salt);

    broker_lock(b);
    LIST_EACH(link, &b->all_stores) {
        struct store *store = CONTAINER_OF(link, struct store, of_broker);
        queue_advance(&store->messages, b->now_ms, SIZE_MAX);
        touch_queue(b, store->owner);
    }
    if (b->recorded_clock.window_ms) mark_once_quiet(b); /* a crash may have come before the last mark */
    broker_unlock(b);
}

static void wants_maintenance(void *broker) { broker_wake(broker, BROKER_MAINTAIN); }

struct broker *broker_open(const struct broker_options *options, struct error *error) {
    struct broker *b = NEW(struct broker);
    b->clock = options->clock;
    b->replica = options->replica;
    b->sharding = options->sharding;
    b->segment_bytes = options->segment_bytes ? options->segment_bytes : JOURNAL_SEGMENT_BYTES;
    b->queue_memory = queue_memory_empty();
    b->lowest_stamp = UINT64_MAX;
    b->shortage.stubborn_garbage = INT64_MIN;
    broker_set_runner(b, NULL);

    /* These two are held for microseconds, less than it takes to sleep and be woken. */
    b->lock = b->commit.guard = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    b->catalog_writer = b->commit.syncing = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;

    hmac_prepare(&b->data_key, slice_at(options->data_key, KEY_LEN));
    broker_derive_key(b, "catalog", b->catalog_key);
    broker_derive_key(b, "hash", b->hash_key);
    broker_derive_key(b, "receipt", b->receipt_key);
    broker_derive_key(b, "message id", b->id_key);

    struct journal_options journal = {
        .disk = options->disk,
        .replica = options->replica,
        .max_bytes = options->max_disk_bytes,
        .segment_bytes = options->segment_bytes,
        .random = load_uint(options->salt + 8, 8),
        .replay = replay_record,
        .wants_maintenance = wants_maintenance,
        .context = b,
    };
    b->journal = journal_open(&journal, error);
    if (!b->journal) {
        broker_close(b);
        return NULL;
    }
    finish_recovery(b, options);
    return b;
}

void broker_close(struct broker *b) {
    broker_set_runner(b, NULL);
    free_documents(b);
    LIST_EACH(link, &b->all_stores) store_drop(b, CONTAINER_OF(link, struct store, of_broker));
    LIST_EACH(link, &b->blob_stores) store_drop(b, CONTAINER_OF(link, struct store, of_broker));
    LIST_EACH(link, &b->outboxes.stores) store_drop(b, CONTAINER_OF(link, struct store, of_broker));
    free_watermarks(b);
    free_dropped_messages(b, SIZE_MAX);
    while (attempts_expire(b, NEVER) != NEVER) continue;
    dedup_free(b);
    free_epochs(b);
    ASSERT(b->live_bytes == 0);

    struct table *tables[] = {&b->documents, &b->queues, &b->stores, &b->source_names, &b->attempts};
    for (size_t i = 0; i < COUNT_OF(tables); i++) table_free(tables[i]);
    struct ordered *sets[] = {&b->documents_by_name, &b->pins, &b->messages_by_payload, &b->queue_timers,
                              &b->poll_timers};
    for (size_t i = 0; i < COUNT_OF(sets); i++) ordered_free(sets[i]);
    arena_free(&b->source_name_memory);
    queue_memory_free(&b->queue_memory);
    buffer_free(&b->encoded);
    if (b->journal) journal_close(b->journal);
    free(b);
}

int64_t broker_step(struct broker *b, enum broker_chore chore) {
    switch (chore) {
    case BROKER_SYNC: return sync_now(b) && b->commit.wait_count && !broker_is_gathering(b) ? 0 : BROKER_IDLE;
    case BROKER_TICK: return tick(b);
    default: return maintain(b);
    }
}
