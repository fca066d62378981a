/* The history of metrics: storing the rows, and reading them together with what is not stored yet. */
#include "monitor/series.h"

#include "monitor/internal.h"

/* A subject's `active` time may lag by this much, which saves a write with nearly every row. */
enum { ACTIVE_LAG_S = 600, MINUTE_S = 60 };

const char METRICS_SCHEMA[] =
    "CREATE TABLE IF NOT EXISTS subjects (id INTEGER PRIMARY KEY, kind, name, unit, metrics, active,"
    "  UNIQUE (kind, name));"
    "CREATE TABLE IF NOT EXISTS rows (subject, time, span, data, PRIMARY KEY (subject, time)) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS alarm_events (id INTEGER PRIMARY KEY, alarm, time, sealed);"
    "CREATE INDEX IF NOT EXISTS events_of_alarm ON alarm_events (alarm);";

static int64_t now_s(const struct monitor *m) { return broker_wall_ms(m->broker) / 1000; }

static int64_t open_slot_s(struct monitor *m) {
    if (!m->open_slot_s) m->open_slot_s = round_down(now_s(m), SLOT_S);
    return m->open_slot_s;
}

static sqlite3_stmt *find_subject(struct monitor *m, enum subject_kind kind, struct slice name) {
    sqlite3_stmt *query = database_query(
        &m->metrics, "SELECT id, unit, metrics, active FROM subjects WHERE kind = ? AND name = ?",
        WITH({kind}, BYTES(name)));
    return database_next(&m->metrics, query) ? query : NULL;
}

sqlite3_stmt *rows_query(struct monitor *m, int64_t subject, int64_t from_s, int64_t to_s) {
    return database_query(&m->metrics,
                          "SELECT time, span, data FROM rows WHERE subject = ?1 AND time < ?3 AND time >="
                          " coalesce((SELECT max(time) FROM rows WHERE subject = ?1 AND time <= ?2), 0)"
                          " ORDER BY time",
                          WITH({subject}, {from_s}, {to_s}));
}

bool rows_next(struct monitor *m, sqlite3_stmt *query, struct row *row) {
    if (!database_next(&m->metrics, query)) return false;
    row->time_s = (uint32_t)column_int(query, 0);
    row->span_s = (uint16_t)column_int(query, 1);
    row_decode(column_bytes(query, 2), row);
    return true;
}

void row_store(struct monitor *m, int64_t subject, const struct row *row) {
    struct buffer data = {0};
    row_encode(&data, row);
    database_run(&m->metrics, "REPLACE INTO rows VALUES (?, ?, ?, ?)",
                 WITH({subject}, {row->time_s}, {row->span_s}, BYTES(buffer_slice(&data))));
    buffer_free(&data);
}

static int64_t note_subject(struct monitor *m, enum subject_kind kind, struct slice name, struct slice unit,
                            const struct row *row) {
    int64_t metrics = 0;
    for (size_t place = 0; place < SUBJECT_METRICS_MAX; place++)
        metrics |= (int64_t)(row->points[place].count != 0) << place;
    sqlite3_stmt *known = find_subject(m, kind, name);
    if (known && slice_equal(column_bytes(known, 1), unit) && !(metrics & ~column_int(known, 2)) &&
        column_int(known, 3) > row->time_s - ACTIVE_LAG_S)
        return column_int(known, 0);
    return database_run(&m->metrics,
                        "INSERT INTO subjects VALUES (NULL, ?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
                        " SET unit = ?3, metrics = metrics | ?4, active = max(active, ?5) RETURNING id",
                        WITH({kind}, BYTES(name), BYTES(unit), {metrics}, {row->time_s}));
}

/* Joins it to the row that already covers its time, if one does. */
static void add_row(struct monitor *m, enum subject_kind kind, struct slice name, struct slice unit,
                    struct row *row) {
    int64_t subject = note_subject(m, kind, name, unit, row);
    struct row earlier;
    if (rows_next(m, rows_query(m, subject, row->time_s, row->time_s + 1), &earlier) &&
        earlier.time_s + earlier.span_s > row->time_s) {
        row->time_s = earlier.time_s;
        row->span_s = earlier.span_s;
        for (size_t place = 0; place < SUBJECT_METRICS_MAX; place++)
            point_merge(&row->points[place], earlier.points[place]);
    }
    row_store(m, subject, row);
}

void series_add_custom(struct monitor *m, struct slice subject, struct slice unit, int64_t time_s,
                       struct point point) {
    add_row(m, SUBJECT_CUSTOM, subject, unit,
            &(struct row){round_down(time_s, SLOT_S), SLOT_S, .points = {point}});
    chore_ask(&m->store_metrics); /* which also sweeps */
    m->sweep.has_news = true;
}

/* Under the live lock. */
static void describe_subject(struct monitor *m, const struct subject *s, struct row *row) {
    *row = (struct row){s->unstored ? open_slot_s(m) : s->stored_s, SLOT_S};
    subject_describe(s, row);
}

static void store_changed_subjects(struct monitor *m) {
    size_t left = live_changed_count(m);
    if (!left) return;
    m->sweep.has_news = true;
    for (; left; left--) {
        struct arena a = {0};
        struct row row;
        pthread_mutex_lock(&m->live.lock);
        struct subject *s = CONTAINER_OF(m->live.changed.first, struct subject, of_changed);
        enum subject_kind kind = s->kind;
        struct slice name = arena_copy(&a, s->name);
        describe_subject(m, s, &row);
        s->stored_s = row.time_s;
        subject_settle(m, s);
        pthread_mutex_unlock(&m->live.lock);
        add_row(m, kind, name, S(""), &row);
        arena_free(&a);
    }
}

int64_t plan_metrics(struct monitor *m) {
    int64_t delay_ms = (open_slot_s(m) + SLOT_S) * 1000 - broker_wall_ms(m->broker) + 1;
    return MIN(MAX(delay_ms, 0), SLOT_S * 1000L);
}

void store_metrics(struct monitor *m) {
    sample_queues(m);
    if (live_changed_count(m)) {
        database_begin(&m->metrics);
        store_changed_subjects(m);
        database_end(&m->metrics, NULL);
    }
    m->open_slot_s = 0;
    if (m->sweep.has_news) sweep_metrics(m);
    m->sweep.has_news = false;
}

void series_begin(struct monitor *m) {
    sample_queues(m);
    database_begin(&m->metrics);
}

bool series_end(struct monitor *m, struct error *error) { return database_end(&m->metrics, error); }

static bool read_live(struct monitor *m, enum subject_kind kind, struct slice name, struct row *row) {
    pthread_mutex_lock(&m->live.lock);
    const struct subject *s = subject_find(m, kind, name);
    if (s) describe_subject(m, s, row);
    pthread_mutex_unlock(&m->live.lock);
    return s != NULL;
}

/* Amazon samples a level once a minute, and users' sums and formulas count on that. */
static void finish_periods(const struct walk *w) {
    double samples = (double)MAX(w->period_s / MINUTE_S, 1);
    for (size_t i = 0; i < w->count; i++) {
        struct point *p = &w->periods[i];
        if (metric_is_level(w->metric) && p->count != 0)
            *p = (struct point){samples, p->sum / p->count * samples, p->min, p->max};
        else if (METRIC_TABLE[w->metric].type == TYPE_COUNTER && p->count == 0 && w->covered[i])
            *p = point_of(0);
    }
}

struct series series_read(struct monitor *m, struct arena *a, struct series_key key, int64_t from_s,
                          int64_t period_s, size_t count) {
    enum subject_kind kind = METRIC_TABLE[key.metric].subject;
    struct walk w = {key.metric, from_s, period_s, broker_wall_ms(m->broker), count};
    w.periods = ARENA_ARRAY(a, struct point, count);
    w.covered = ARENA_ARRAY(a, bool, count);
    struct series series = {w.periods, slice_of(METRIC_TABLE[key.metric].unit)};

    struct row row;
    sqlite3_stmt *subject = find_subject(m, kind, key.subject);
    if (subject && kind == SUBJECT_CUSTOM) series.unit = arena_copy(a, column_bytes(subject, 1));
    int64_t to_s = from_s + period_s * (int64_t)count, last_s = 0;
    /* One row past the end shows that the subject lived that long. */
    sqlite3_stmt *rows = subject ? rows_query(m, column_int(subject, 0), from_s, INT64_MAX) : NULL;
    for (; rows && last_s < to_s && rows_next(m, rows, &row); last_s = row.time_s) walk_row(&w, &row);

    /* Without the stored rows, a count would pass for complete. */
    if ((!m->metrics.failure || metric_is_level(key.metric)) && read_live(m, kind, key.subject, &row)) {
        walk_row(&w, &row);
        walk_until(&w, round_down(w.now_ms / 1000, SLOT_S) + SLOT_S);
    }
    if (SUBJECT_TABLE[kind].continuous) finish_periods(&w);
    return series;
}

/* The plus drops the id's affinity, with which SQLite would read all the rows for each subject. */
int64_t series_first_s(struct monitor *m, enum subject_kind kind) {
    store_changed_subjects(m);
    return database_run(
        &m->metrics,
        "SELECT min((SELECT min(time) FROM rows WHERE subject = +id)) FROM subjects WHERE kind = ?",
        WITH({kind}));
}

void series_list(struct monitor *m, enum subject_kind kind, struct slice first, int64_t since_s,
                 subject_visitor *visit, void *context) {
    store_changed_subjects(m);
    sqlite3_stmt *query = database_query(
        &m->metrics, "SELECT name, metrics, active FROM subjects WHERE kind = ? AND name >= ? ORDER BY name",
        WITH({kind}, BYTES(first.ptr ? first : S(""))));
    while (database_next(&m->metrics, query)) {
        struct slice name = column_bytes(query, 0);
        struct row row;
        bool exists = SUBJECT_TABLE[kind].continuous && read_live(m, kind, name, &row);
        if (!exists && column_int(query, 2) < since_s - ACTIVE_LAG_S) continue;
        if (!visit(context, name, (uint32_t)column_int(query, 1))) return;
    }
}
