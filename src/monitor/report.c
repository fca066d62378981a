/* A report is the sender's wall time (8 bytes), its flags (1), and for each queue a name and a row, each
 * behind its length (2). */
#include "monitor/report.h"

#include "base/bytes.h"
#include "broker/activity.h"
#include "broker/shards.h"
#include "monitor/internal.h"

enum { QUEUES_MAX = 5000, TIME_WIDTH = 8, LENGTH_WIDTH = 2 };
enum { BEGINS_ANEW = 1, HAS_MORE = 2 };

static void post(struct report_wait *wait) {
    if (wait) wait->executor->post(wait->executor, &wait->task);
}

void report_wake(struct monitor *m) { post(atomic_exchange(&m->report.wait, NULL)); }

void report_end_wait(struct monitor *m, struct report_wait *wait) {
    struct report_wait *expected = wait;
    if (atomic_compare_exchange_strong(&m->report.wait, &expected, NULL)) post(wait);
}

void report_await(struct monitor *m, uint64_t asker, struct report_wait *wait) {
    struct report_wait *earlier = atomic_exchange(&m->report.wait, wait);
    if (earlier) earlier->superseded = true;
    post(earlier);
    m->store_metrics.asked = false;
    if (asker != m->report.asker || live_changed_count(m) || broker_active_queues(m->broker) ||
        broker_has_stopped_waiting(m->broker))
        report_wake(m);
}

static void add_sized(struct buffer *out, struct slice bytes) {
    buffer_add_uint(out, bytes.len, LENGTH_WIDTH);
    buffer_add(out, bytes);
}

static void take_subject(struct monitor *m, struct buffer *out, struct buffer *scratch) {
    struct row row = {0};
    pthread_mutex_lock(&m->live.lock);
    struct subject *s = CONTAINER_OF(m->live.changed.first, struct subject, of_changed);
    bool is_queue = s->kind == SUBJECT_QUEUE;
    if (is_queue) add_sized(out, s->name);
    subject_describe(s, &row);
    subject_settle(m, s);
    pthread_mutex_unlock(&m->live.lock);
    scratch->len = 0;
    row_encode(scratch, &row);
    if (is_queue) add_sized(out, buffer_slice(scratch));
}

void report_take(struct monitor *m, uint64_t asker, struct buffer *out) {
    pthread_mutex_lock(&m->report.lock);
    uint64_t earlier = atomic_exchange(&m->report.asker, asker);
    if (!earlier) watch_queues(m);
    if (earlier != asker) live_store_anew(m);
    sample_queues(m);

    size_t count = live_changed_count(m);
    char *at = put_uint(buffer_room(out, TIME_WIDTH + 1), (uint64_t)broker_wall_ms(m->broker), TIME_WIDTH);
    put_uint(at, (earlier != asker ? BEGINS_ANEW : 0) | (count > QUEUES_MAX ? HAS_MORE : 0), 1);
    out->len += TIME_WIDTH + 1;
    struct buffer scratch = {0};
    for (size_t i = 0; i < MIN(count, QUEUES_MAX); i++) take_subject(m, out, &scratch);
    buffer_free(&scratch);
    pthread_mutex_unlock(&m->report.lock);
}

/* The report of a queue's deletion may have been lost. */
static void forget_deleted_queues(struct monitor *m, uint32_t shard, uint32_t shard_count) {
    struct arena a = {0};
    struct value *names = value_new(&a, VALUE_LIST);
    pthread_mutex_lock(&m->live.lock);
    LIST_EACH(link, &m->live.by_kind[SUBJECT_QUEUE]) {
        const struct subject *s = CONTAINER_OF(link, struct subject, of_kind);
        if (shard_of_queue(s->name, shard_count) == shard)
            value_add_text(&a, names, NULL, arena_copy(&a, s->name));
    }
    pthread_mutex_unlock(&m->live.lock);
    VALUE_EACH(name, names) {
        if (!catalog_get(m->broker, &a, QUEUE_KIND, name->text)) metrics_forget(m, SUBJECT_QUEUE, name->text);
    }
    arena_free(&a);
}

static void merge_row(struct monitor *m, struct slice name, const struct row *row, int64_t skew_ms) {
    const struct subject_definition *kind = &SUBJECT_TABLE[SUBJECT_QUEUE];
    pthread_mutex_lock(&m->live.lock);
    struct subject *s = subject_change(m, SUBJECT_QUEUE, name);
    s->ended = row->ended;
    for (enum metric metric = kind->first; metric < kind->end; metric++) {
        double level = row->levels[metric - kind->first];
        if (METRIC_TABLE[metric].type == TYPE_AGE && level != 0) level += (double)skew_ms;
        subject_add(s, metric, metric_is_level(metric) ? point_of(level) : row->points[metric - kind->first]);
    }
    pthread_mutex_unlock(&m->live.lock);
}

bool report_merge(struct monitor *m, uint32_t shard, uint32_t shard_count, struct slice report) {
    struct reader r = {report};
    int64_t skew_ms = broker_wall_ms(m->broker) - (int64_t)read_uint(&r, TIME_WIDTH);
    uint64_t flags = read_uint(&r, 1);
    if (flags & BEGINS_ANEW) forget_deleted_queues(m, shard, shard_count);
    while (r.rest.len && !r.overrun) {
        struct row row = {0};
        struct slice name = read_bytes(&r, read_uint(&r, LENGTH_WIDTH));
        row_decode(read_bytes(&r, read_uint(&r, LENGTH_WIDTH)), &row);
        if (!r.overrun) merge_row(m, name, &row, skew_ms);
    }
    chore_ask(&m->store_metrics);
    return flags & HAS_MORE;
}
