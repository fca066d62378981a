/* The commit rule: nothing leaves until the journal is durable up to what it reflects. All that arrives
 * during one sync shares the next. */
#include "broker/internal.h"

enum {
    /* With this few replies waiting the server is not busy, and the executor syncs by itself rather than pay
     * for two thread wake-ups. With more, or with much to write, it goes on reading requests while the sync
     * thread waits for the disk. */
    INLINE_SYNC_WAITS_MAX = 4,
    INLINE_SYNC_BYTES_MAX = 64 * KIB,
    /* A sync costs as much CPU as several requests, so a busy server lets this many share one. */
    GATHERED_WAITS = 24,
    /* Past this the executors wait for the disk, which holds their clients back. */
    UNSYNCED_BYTES_MAX = 16 * MIB,
};

uint64_t broker_position(const struct broker *b) { return journal_end(b->journal); }

static void release(struct commit_wait *wait) { wait->executor->post(wait->executor, &wait->task); }

void broker_await(struct broker *b, struct commit_wait *wait) {
    pthread_mutex_lock(&b->commit.guard);
    bool durable = !b->replica && wait->position <= journal_durable(b->journal);
    if (!durable) {
        list_push(&b->commit.waits, &wait->link);
        b->commit.wait_count++;
    }
    pthread_mutex_unlock(&b->commit.guard);
    if (durable) release(wait);
}

static void release_durable_waits(struct broker *b) {
    struct list ready = {0};
    pthread_mutex_lock(&b->commit.guard);
    uint64_t durable = journal_durable(b->journal);
    size_t count = 0;
    LIST_EACH(link, &b->commit.waits) {
        if (CONTAINER_OF(link, struct commit_wait, link)->position > durable) continue;
        list_remove(&b->commit.waits, link);
        list_push(&ready, link);
        count++;
    }
    b->commit.wait_count -= count;
    pthread_mutex_unlock(&b->commit.guard);
    LIST_EACH(link, &ready) release(CONTAINER_OF(link, struct commit_wait, link));
}

/* These four run under commit.syncing. */
static bool write_sealed(struct broker *b, struct error *error) {
    uint64_t durable = journal_durable(b->journal), started = latency_start();
    if (journal_sync(b->journal, error)) {
        if (journal_durable(b->journal) != durable) latency_end(&b->commit.latency, started);
        return true;
    }
    b->commit.failed = true;
    if (error->kind != &ERROR_UNAVAILABLE) b->runner->failed(b->runner, error);
    return false;
}

static bool seal_and_write(struct broker *b, struct error *error) {
    if (b->commit.failed) return refuse(error, &ERROR_INTERNAL, "The journal has already failed.");
    pthread_mutex_lock(&b->lock);
    journal_seal(b->journal);
    pthread_mutex_unlock(&b->lock);
    return write_sealed(b, error);
}

/* Another broker may have taken over, so that durable is not enough: a reply leaves only after the replica
 * has accepted something that was sent to it later than the reply was made. */
static bool sync_replicated_batch(struct broker *b, struct error *error) {
    pthread_mutex_lock(&b->commit.guard);
    struct list waits = b->commit.waits;
    b->commit.waits = (struct list){0};
    b->commit.wait_count = 0;
    pthread_mutex_unlock(&b->commit.guard);

    uint64_t before = journal_durable(b->journal);
    bool synced = seal_and_write(b, error);
    if (synced && waits.first && journal_durable(b->journal) == before)
        synced = b->replica->confirm(b->replica, error);
    LIST_EACH(link, &waits) {
        struct commit_wait *wait = CONTAINER_OF(link, struct commit_wait, link);
        wait->lost = !synced;
        release(wait);
    }
    return synced;
}

static bool sync_batch(struct broker *b, struct error *error) {
    if (b->replica) return sync_replicated_batch(b, error);
    if (!seal_and_write(b, error)) return false;
    release_durable_waits(b);
    return true;
}

bool sync_now(struct broker *b) {
    struct error reported;
    pthread_mutex_lock(&b->commit.syncing);
    bool synced = sync_batch(b, &reported);
    pthread_mutex_unlock(&b->commit.syncing);
    return synced;
}

bool broker_is_gathering(const struct broker *b) {
    size_t waiting = b->commit.wait_count;
    return waiting && waiting < GATHERED_WAITS;
}

void broker_flush(struct broker *b) {
    size_t waiting = b->commit.wait_count;
    if (waiting == 0) return;
    uint64_t durable = journal_durable(b->journal), unsynced = journal_end(b->journal) - durable;
    if (unsynced > UNSYNCED_BYTES_MAX) {
        sync_now(b);
    } else if (!b->replica && waiting <= INLINE_SYNC_WAITS_MAX && unsynced <= INLINE_SYNC_BYTES_MAX &&
               pthread_mutex_trylock(&b->commit.syncing) == 0) {
        struct error reported;
        sync_batch(b, &reported);
        pthread_mutex_unlock(&b->commit.syncing);
    } else {
        broker_wake(b, BROKER_SYNC);
    }
}

bool broker_checkpoint(struct broker *b, struct error *error) {
    broker_lock(b);
    UNUSED bool recorded = b->messages_by_payload.count && begin_records_with_clock(b, 0, JOURNAL_DRAIN);
    broker_unlock(b);
    pthread_mutex_lock(&b->commit.syncing);
    bool synced = sync_batch(b, error);
    if (synced) {
        pthread_mutex_lock(&b->lock);
        journal_mark_synced(b->journal, JOURNAL_DRAIN);
        journal_seal(b->journal);
        pthread_mutex_unlock(&b->lock);
        synced = write_sealed(b, error);
    }
    pthread_mutex_unlock(&b->commit.syncing);
    return synced;
}
