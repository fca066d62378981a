/* The subjects as they are now: their totals, and what has yet to go into history. */
#include "monitor/internal.h"

static size_t metric_count(enum subject_kind kind) {
    return SUBJECT_TABLE[kind].end - SUBJECT_TABLE[kind].first;
}

static uint64_t hash_of(const struct monitor *m, enum subject_kind kind, struct slice name) {
    return keyed_hash(m->hash_key, name) + kind;
}

struct subject *subject_find(const struct monitor *m, enum subject_kind kind, struct slice name) {
    struct table_link *link = table_find(&m->live.subjects, hash_of(m, kind, name));
    for (; link; link = table_find_next(link)) {
        struct subject *s = CONTAINER_OF(link, struct subject, link);
        if (s->kind == kind && slice_equal(s->name, name)) return s;
    }
    return NULL;
}

static struct subject *subject_new(struct monitor *m, enum subject_kind kind, struct slice name) {
    struct subject *s;
    size_t size = sizeof *s + metric_count(kind) * sizeof s->totals[0];
    s = allocate_zeroed(size + name.len);
    s->kind = kind;
    s->ended = kind == SUBJECT_QUEUE; /* until the broker says that it exists */
    s->name = slice_at(memcpy((char *)s + size, name.len ? name.ptr : "", name.len), name.len);
    table_add(&m->live.subjects, &s->link, hash_of(m, kind, name));
    list_push(&m->live.by_kind[kind], &s->of_kind);
    return s;
}

struct subject *subject_change(struct monitor *m, enum subject_kind kind, struct slice name) {
    struct subject *s = subject_find(m, kind, name);
    if (!s) s = subject_new(m, kind, name);
    if (!s->unstored) {
        s->unstored = allocate_zeroed(metric_count(kind) * sizeof *s->unstored);
        list_push(&m->live.changed, &s->of_changed);
        m->live.changed_count++;
    }
    return s;
}

void subject_add(struct subject *s, enum metric metric, struct point point) {
    size_t place = metric - SUBJECT_TABLE[s->kind].first;
    s->totals[place].value = point.sum + (metric_is_level(metric) ? 0 : s->totals[place].value);
    s->totals[place].count += point.count;
    point_merge(&s->unstored[place], point);
}

void subject_settle(struct monitor *m, struct subject *s) {
    if (s->unstored) list_remove(&m->live.changed, &s->of_changed);
    m->live.changed_count -= s->unstored != NULL;
    free(s->unstored);
    s->unstored = NULL;
    if (!s->ended) return;
    table_remove(&m->live.subjects, &s->link);
    list_remove(&m->live.by_kind[s->kind], &s->of_kind);
    free(s);
}

void subject_describe(const struct subject *s, struct row *row) {
    const struct subject_definition *kind = &SUBJECT_TABLE[s->kind];
    row->ended = s->ended;
    for (enum metric metric = kind->first; metric < kind->end; metric++) {
        size_t place = metric - kind->first;
        if (kind->continuous && metric_is_level(metric))
            row->levels[place] = s->totals[place].value;
        else if (s->unstored)
            row->points[place] = s->unstored[place];
    }
}

size_t live_changed_count(struct monitor *m) {
    pthread_mutex_lock(&m->live.lock);
    size_t count = m->live.changed_count;
    pthread_mutex_unlock(&m->live.lock);
    return count;
}

void live_store_anew(struct monitor *m) {
    pthread_mutex_lock(&m->live.lock);
    for (enum subject_kind kind = 0; kind < SUBJECT_CUSTOM; kind++) {
        if (!SUBJECT_TABLE[kind].continuous) continue;
        LIST_EACH(link, &m->live.by_kind[kind])
            subject_change(m, kind, CONTAINER_OF(link, struct subject, of_kind)->name);
    }
    pthread_mutex_unlock(&m->live.lock);
    chore_ask(&m->store_metrics);
}

void live_free(struct monitor *m) {
    for (size_t kind = 0; kind < COUNT_OF(m->live.by_kind); kind++) {
        LIST_EACH(link, &m->live.by_kind[kind]) {
            struct subject *s = CONTAINER_OF(link, struct subject, of_kind);
            s->ended = true;
            subject_settle(m, s);
        }
    }
    table_free(&m->live.subjects);
}

static void add_all(struct subject *s, const struct measurement *measurements, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ASSERT(METRIC_TABLE[measurements[i].metric].subject == s->kind);
        subject_add(s, measurements[i].metric, point_of(measurements[i].value));
    }
}

/* Lambda's metrics also exist with no dimension, for all functions together: the subject with no name. */
static void add_to_all_functions(struct monitor *m, const struct subject *function,
                                 const struct measurement *measurements, size_t count) {
    struct subject *all = subject_change(m, SUBJECT_FUNCTION, S(""));
    for (size_t i = 0; i < count; i++) {
        struct measurement shared = measurements[i];
        size_t place = shared.metric - SUBJECT_TABLE[SUBJECT_FUNCTION].first;
        if (metric_is_level(shared.metric))
            shared.value += all->totals[place].value - function->totals[place].value;
        add_all(all, &shared, 1);
    }
}

void metrics_record(struct monitor *m, struct slice subject, const struct measurement *measurements,
                    size_t count) {
    if (count == 0) return;
    pthread_mutex_lock(&m->live.lock);
    struct subject *s = subject_change(m, METRIC_TABLE[measurements->metric].subject, subject);
    if (s->kind == SUBJECT_FUNCTION) add_to_all_functions(m, s, measurements, count);
    if (s->kind != SUBJECT_QUEUE) s->ended = false;
    add_all(s, measurements, count);
    pthread_mutex_unlock(&m->live.lock);
    chore_ask(&m->store_metrics);
}

void metric_record(struct monitor *m, enum metric metric, struct slice subject, double value) {
    metrics_record(m, subject, &(struct measurement){metric, value}, 1);
}

void metrics_forget(struct monitor *m, enum subject_kind kind, struct slice subject) {
    pthread_mutex_lock(&m->live.lock);
    bool known = subject_find(m, kind, subject);
    if (known) {
        struct subject *s = subject_change(m, kind, subject);
        if (kind == SUBJECT_FUNCTION)
            add_to_all_functions(m, s, &(struct measurement){METRIC_FUNCTION_CONCURRENCY, 0}, 1);
        memset(s->totals, 0, metric_count(kind) * sizeof s->totals[0]);
        s->ended = true;
    }
    pthread_mutex_unlock(&m->live.lock);
    if (known) chore_ask(&m->store_metrics);
}
