/* The journal on a real directory. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "journal/journal.h"
#include "support/test.h"

enum { SEGMENT = 256 * KIB, PAYLOAD = 3000, WRITERS = 3, RECORDS_EACH = 1500, WINDOW = 400 };

struct world {
    char path[256];
    struct disk *disk;
    struct journal *j;
    uint64_t count, replayed_from, replayed_to;
    uint64_t payload_at[WRITERS * RECORDS_EACH];
    pthread_mutex_t lock, sync_lock;
    sem_t wake;
    atomic_bool stopping;
};

static bool replay(void *context, const struct journal_record *record, UNUSED struct error *error) {
    struct world *w = context;
    uint64_t id = load_uint(record->meta.ptr, 8);
    if (w->replayed_to == 0) w->replayed_from = w->replayed_to = id;
    assert_int_equal(id, w->replayed_to++);
    assert_int_equal(record->payload_at, w->payload_at[id]);
    return true;
}

static void wake(void *context) { sem_post(&((struct world *)context)->wake); }

static void restart(struct world *w) {
    if (w->j) journal_close(w->j);
    struct error error = {0};
    struct journal_options options = {.disk = w->disk,
                                      .segment_bytes = SEGMENT,
                                      .random = w->count,
                                      .replay = replay,
                                      .wants_maintenance = wake,
                                      .context = w};
    w->replayed_to = 0;
    w->j = journal_open(&options, &error);
    assert_string_equal(error.message, "");
}

static int set_up(void **state) {
    struct world *w = *state = NEW(struct world);
    struct error error = {0};
    snprintf(w->path, sizeof w->path, "%s/sluice-journal-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(w->path));
    w->disk = system_disk_open(w->path, &error);
    pthread_mutex_init(&w->lock, NULL);
    pthread_mutex_init(&w->sync_lock, NULL);
    sem_init(&w->wake, 0, 0);
    restart(w);
    return 0;
}

static void remove_file(void *context, const char *name) { ((struct disk *)context)->remove(context, name); }

static int tear_down(void **state) {
    struct world *w = *state;
    journal_close(w->j);
    w->disk->list(w->disk, remove_file, w->disk);
    system_disk_close(w->disk);
    int rc = rmdir(w->path);
    free(w);
    return rc;
}

/* These also run on other threads, where cmocka's assertions cannot. */

static void append(struct world *w) {
    char meta[8], payload[PAYLOAD];
    put_uint(meta, w->count, 8);
    memset(payload, (char)w->count, sizeof payload);
    ASSERT(journal_begin(w->j, sizeof meta + PAYLOAD + JOURNAL_RECORD_OVERHEAD, JOURNAL_GROW));
    w->payload_at[w->count++] =
        journal_append(w->j, slice_at(meta, 8), slice_at(payload, PAYLOAD)).payload_at;
}

static void commit(struct world *w) {
    struct error error = {0};
    pthread_mutex_lock(&w->sync_lock);
    pthread_mutex_lock(&w->lock);
    uint64_t end = journal_end(w->j);
    journal_seal(w->j);
    pthread_mutex_unlock(&w->lock);
    ASSERT(journal_sync(w->j, &error) && journal_durable(w->j) == end);
    pthread_mutex_unlock(&w->sync_lock);
}

static void check_and_release(struct world *w, struct journal_hold hold, uint64_t id) {
    char payload[PAYLOAD], expected[PAYLOAD];
    int rc = journal_read(w->j, &hold, payload, PAYLOAD, false);
    if (rc == -EAGAIN) rc = journal_read(w->j, &hold, payload, PAYLOAD, true);
    ASSERT(rc == 0 && memcmp(payload, memset(expected, (char)id, PAYLOAD), PAYLOAD) == 0);
    journal_release(w->j, &hold);
}

static void records_survive_a_restart(void **state) {
    struct world *w = *state;
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 500; i++) {
            append(w);
            if (i % 7 == 0) commit(w);
            while (round == 1 && journal_maintain(w->j)) continue;
        }
        commit(w);
        restart(w);
        assert_int_equal(w->replayed_from, 0);
        assert_int_equal(w->replayed_to, w->count);
        for (uint64_t id = 0; id < w->count; id++)
            check_and_release(w, journal_hold(w->j, w->payload_at[id]), id);
    }
}

static void *write_read_and_trim(void *context) {
    struct world *w = context;
    for (int i = 0; i < RECORDS_EACH; i++) {
        pthread_mutex_lock(&w->lock);
        uint64_t oldest = w->count > WINDOW ? w->count - WINDOW : 0;
        journal_trim(w->j, w->payload_at[oldest]);
        append(w);
        uint64_t id = oldest + scramble(w->count) % (w->count - oldest);
        struct journal_hold hold = journal_hold(w->j, w->payload_at[id]);
        pthread_mutex_unlock(&w->lock);
        if (i % 4 == 0) commit(w);
        check_and_release(w, hold, id);
    }
    return NULL;
}

static void *maintain(void *context) {
    struct world *w = context;
    while (sem_wait(&w->wake) == 0 && !w->stopping) {
        while (journal_maintain(w->j)) continue;
    }
    return NULL;
}

static void appends_syncs_reads_and_maintenance_run_side_by_side(void **state) {
    struct world *w = *state;
    pthread_t writers[WRITERS], maintainer;
    pthread_create(&maintainer, NULL, maintain, w);
    for (int i = 0; i < WRITERS; i++) pthread_create(&writers[i], NULL, write_read_and_trim, w);
    for (int i = 0; i < WRITERS; i++) pthread_join(writers[i], NULL);
    w->stopping = true;
    wake(w);
    pthread_join(maintainer, NULL);

    commit(w);
    restart(w);
    assert_in_range(w->replayed_from, w->count - WINDOW - SEGMENT / PAYLOAD - 1, w->count - WINDOW);
    assert_int_equal(w->replayed_to, w->count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(records_survive_a_restart, set_up, tear_down),
        cmocka_unit_test_setup_teardown(appends_syncs_reads_and_maintenance_run_side_by_side, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
