#include <sys/stat.h>

#include "broker/activity.h"
#include "monitor/internal.h"

/* For each of the two histories. */
enum { ON_DISK_BYTES = 256 * MIB, IN_MEMORY_BYTES = 32 * MIB, LOG_DELAY_MS = 500 };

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

struct monitor *monitor_new(struct broker *broker) {
    struct monitor *m = NEW(struct monitor);
    m->broker = broker;
    m->live.lock = m->intake.lock = m->report.lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    broker_derive_key(broker, "history", m->seal_key);
    random_bytes(m->hash_key, sizeof m->hash_key);
    /* Until there is a loop, a chore that counts as asked for is not posted. */
    m->store_metrics = (struct chore){m, plan_metrics, store_metrics, true, {arm_chore}};
    m->store_logs = (struct chore){m, plan_logs, store_logs, true, {arm_chore}};
    m->metrics = (struct database){NULL, METRICS_SCHEMA, IN_MEMORY_BYTES};
    m->logs = (struct database){NULL, LOGS_SCHEMA, IN_MEMORY_BYTES};
    return m;
}

static void begin(void *monitor) {
    struct monitor *m = monitor;
    uv_timer_init(loop_uv(m->loop), &m->store_metrics.timer);
    uv_timer_init(loop_uv(m->loop), &m->store_logs.timer);
    m->store_metrics.asked = m->store_logs.asked = false;
    watch_queues(m);
}

static void before_wait(void *broker) { broker_flush(broker); }

const char *history_place(struct arena *a, const char *data_path, struct database *metrics,
                          struct database *logs) {
    const char *folder = arena_printf(a, "%s/history", data_path).ptr;
    mkdir(folder, 0700); /* a failure shows, and is logged, at first use */
    *metrics = (struct database){arena_printf(a, "%s/metrics.db", folder).ptr, METRICS_SCHEMA, ON_DISK_BYTES};
    *logs = (struct database){arena_printf(a, "%s/logs.db", folder).ptr, LOGS_SCHEMA, ON_DISK_BYTES};
    return folder;
}

void monitor_start(struct monitor *m, const char *data_path, struct mirror *mirror) {
    if (data_path) m->folder = history_place(&m->arena, data_path, &m->metrics, &m->logs);
    m->mirror = mirror;
    if (mirror) mirror_lend(mirror, m);
    m->loop = loop_start(before_wait, m->broker);
    loop_run_and_wait(m->loop, begin, m);
    if (mirror) mirror_set_answering(mirror, true);
}

static void store_all(void *monitor) {
    store_metrics(monitor);
    store_logs(monitor);
}

void monitor_hand_over(struct monitor *m) {
    if (!m->loop || !m->mirror) return;
    loop_run_and_wait(m->loop, store_all, m);
    mirror_await_followers(m->mirror);
}

static void end(void *monitor) {
    struct monitor *m = monitor;
    m->store_metrics.asked = m->store_logs.asked = true;
    store_all(m);
    broker_watch_queues(m->broker, NULL, NULL);
    uv_close((uv_handle_t *)&m->store_metrics.timer, NULL);
    uv_close((uv_handle_t *)&m->store_logs.timer, NULL);
}

void monitor_stop(struct monitor *m) {
    if (!m->loop) return;
    if (m->mirror) mirror_set_answering(m->mirror, false);
    loop_run_and_wait(m->loop, end, m);
    loop_stop(m->loop);
    m->loop = NULL;
    if (m->mirror) mirror_take_back(m->mirror);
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
