#include <sys/stat.h>

#include "base/log.h"
#include "broker/activity.h"
#include "monitor/internal.h"

/* For each of the two histories. */
enum { ON_DISK_BYTES = 256 * MIB, IN_MEMORY_BYTES = 32 * MIB, LOG_DELAY_MS = 500 };
/* Changes wait to share an entry, and a snapshot pauses to leave NATS to the journals. */
enum { ARCHIVE_DELAY_MS = 250, SNAPSHOT_PAUSE_MS = 20, HAND_OVER_MS = 600 };

static void run_chore(uv_timer_t *timer) {
    struct chore *chore = CONTAINER_OF(timer, struct chore, timer);
    chore->asked = false;
    chore->run(chore->monitor);
}

static void arm_chore(struct task *task) {
    struct chore *chore = CONTAINER_OF(task, struct chore, arm);
    if (uv_is_closing((uv_handle_t *)&chore->timer)) return;
    uv_update_time(chore->timer.loop);
    uv_timer_start(&chore->timer, run_chore, (uint64_t)chore->plan(chore->monitor), 0);
}

void chore_ask(struct chore *chore) {
    if (chore->asked || atomic_exchange(&chore->asked, true)) return;
    struct loop *loop = chore->monitor->loop;
    if (!loop) {
        report_wake(chore->monitor);
        return;
    }
    struct executor *executor = loop_executor(loop);
    executor->post(executor, &chore->arm);
}

static int64_t plan_logs(UNUSED struct monitor *m) { return LOG_DELAY_MS; }

static bool has_archives(const struct monitor *m) { return m->logs_archive.store != NULL; }

static int64_t plan_archives(struct monitor *m) {
    bool uploading = m->metrics_archive.state.uploading || m->logs_archive.state.uploading;
    return uploading ? SNAPSHOT_PAUSE_MS : ARCHIVE_DELAY_MS;
}

static void store_archives(struct monitor *m) {
    struct archive *metrics = &m->metrics_archive;
    bool metrics_have_more = archive_take_turn(metrics), logs_have_more = archive_take_turn(&m->logs_archive);
    if (metrics_have_more || logs_have_more) chore_ask(&m->store_archives);
    if (metrics_have_more || !metrics->refused_writes) return;
    /* A level is stored only when it changes, so one that was lost would stay wrong. */
    metrics->refused_writes = false;
    live_store_anew(m);
}

static void wake_archives(void *chore) { chore_ask(chore); }

struct monitor *monitor_new(struct broker *broker) {
    struct monitor *m = NEW(struct monitor);
    m->broker = broker;
    m->live.lock = m->intake.lock = m->report.lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    broker_derive_key(broker, "history", m->seal_key);
    random_bytes(m->hash_key, sizeof m->hash_key);
    /* Until there is a loop, a chore that counts as asked for is not posted. */
    m->store_metrics = (struct chore){m, plan_metrics, store_metrics, true, {arm_chore}};
    m->store_logs = (struct chore){m, plan_logs, store_logs, true, {arm_chore}};
    m->store_archives = (struct chore){m, plan_archives, store_archives, true, {arm_chore}};
    m->metrics = (struct database){NULL, METRICS_SCHEMA, IN_MEMORY_BYTES};
    m->logs = (struct database){NULL, LOGS_SCHEMA, IN_MEMORY_BYTES};
    return m;
}

static void begin(void *monitor) {
    struct monitor *m = monitor;
    uv_timer_init(loop_uv(m->loop), &m->store_metrics.timer);
    uv_timer_init(loop_uv(m->loop), &m->store_logs.timer);
    uv_timer_init(loop_uv(m->loop), &m->store_archives.timer);
    m->store_metrics.asked = m->store_logs.asked = m->store_archives.asked = false;
    if (has_archives(m)) chore_ask(&m->store_archives);
    watch_queues(m);
}

static void before_wait(void *broker) { broker_flush(broker); }

static void place_on_disk(struct monitor *m, const char *data_path) {
    struct arena *a = &m->arena;
    m->folder = arena_printf(a, "%s/history", data_path).ptr;
    mkdir(m->folder, 0700); /* a failure shows, and is logged, at first use */
    m->metrics =
        (struct database){arena_printf(a, "%s/metrics.db", m->folder).ptr, METRICS_SCHEMA, ON_DISK_BYTES};
    m->logs = (struct database){arena_printf(a, "%s/logs.db", m->folder).ptr, LOGS_SCHEMA, ON_DISK_BYTES};
}

static void open_archives(struct monitor *m, const struct archive_stores *stores) {
    m->clock = system_clock();
    archive_open(&m->metrics_archive, &m->metrics, stores->metrics, &m->clock, wake_archives,
                 &m->store_archives);
    archive_open(&m->logs_archive, &m->logs, stores->logs, &m->clock, wake_archives, &m->store_archives);
    if (m->logs.max_bytes < ON_DISK_BYTES)
        log_info("Metrics and logs each keep %.1f MiB of history, not %d, for lack of room in JetStream.",
                 (double)m->logs.max_bytes / MIB, ON_DISK_BYTES / MIB);
}

void monitor_start(struct monitor *m, const char *data_path, const struct archive_stores *stores) {
    if (data_path) place_on_disk(m, data_path);
    if (stores) open_archives(m, stores);
    m->loop = loop_start(before_wait, m->broker);
    loop_run_and_wait(m->loop, begin, m);
}

static void store_all(void *monitor) {
    struct monitor *m = monitor;
    store_metrics(m);
    store_logs(m);
    if (!has_archives(m)) return;
    archive_flush(&m->metrics_archive);
    archive_flush(&m->logs_archive);
}

void monitor_hand_over(struct monitor *m) {
    if (!m->loop || !has_archives(m)) return;
    archive_hurry(&m->metrics_archive, HAND_OVER_MS);
    archive_hurry(&m->logs_archive, HAND_OVER_MS);
    loop_run_and_wait(m->loop, store_all, m);
}

static void end(void *monitor) {
    struct monitor *m = monitor;
    m->store_metrics.asked = m->store_logs.asked = m->store_archives.asked = true;
    store_all(m);
    broker_watch_queues(m->broker, NULL, NULL);
    uv_close((uv_handle_t *)&m->store_metrics.timer, NULL);
    uv_close((uv_handle_t *)&m->store_logs.timer, NULL);
    uv_close((uv_handle_t *)&m->store_archives.timer, NULL);
}

void monitor_stop(struct monitor *m) {
    if (!m->loop) return;
    loop_run_and_wait(m->loop, end, m);
    loop_stop(m->loop);
    m->loop = NULL;
    if (!has_archives(m)) return;
    archive_close(&m->metrics_archive);
    archive_close(&m->logs_archive);
}

void monitor_free(struct monitor *m) {
    if (m->report.asker) broker_watch_queues(m->broker, NULL, NULL);
    database_close(&m->metrics);
    database_close(&m->logs);
    live_free(m);
    intake_free(&m->intake.waiting);
    arena_free(&m->arena);
    free(m);
}

struct loop *monitor_loop(const struct monitor *m) {
    return m->loop;
}

bool monitor_disk_bytes(const struct monitor *m, uint64_t *bytes) {
    static const char *const FILES[] = {"metrics.db", "metrics.db-wal", "logs.db", "logs.db-wal"};
    if (!m->folder) return false;
    *bytes = 0;
    struct arena a = {0};
    struct stat file;
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        if (stat(arena_printf(&a, "%s/%s", m->folder, FILES[i]).ptr, &file) == 0)
            *bytes += (uint64_t)file.st_size;
    arena_free(&a);
    return true;
}
