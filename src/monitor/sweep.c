/* Keeps the history of metrics small: folds old rows into longer ones, and drops those that have lapsed. */
#include "base/log.h"
#include "monitor/internal.h"
#include "monitor/series.h"

enum { MINUTE_S = 60, HOUR_S = 3600, DAY_S = 24 * HOUR_S, SUBJECTS_PER_STEP = 200 };

static const double TIGHT = 0.85, ROOMY = 0.5;

/* How long rows stay 10 seconds long, stay a minute long, and stay at all. Each line is for when the one
 * before it no longer fits. */
static const struct keeping {
    int32_t slots_s, minutes_s, hours_s;
} KEEPING[] = {
    {3 * HOUR_S, HISTORY_S, HISTORY_S}, {3 * HOUR_S, 2 * DAY_S, HISTORY_S}, {HOUR_S, 6 * HOUR_S, HISTORY_S},
    {15 * MINUTE_S, HOUR_S, HISTORY_S}, {15 * MINUTE_S, HOUR_S, 5 * DAY_S}, {15 * MINUTE_S, HOUR_S, DAY_S},
    {2 * MINUTE_S, HOUR_S, HOUR_S},
};

static void fold_one(struct monitor *m, int64_t subject, enum subject_kind kind, int64_t time_s,
                     int64_t span_s) {
    struct row folded = {time_s, span_s}, row;
    struct walk walks[SUBJECT_METRICS_MAX];
    size_t count = SUBJECT_TABLE[kind].end - SUBJECT_TABLE[kind].first;
    for (size_t i = 0; i < count; i++)
        walks[i] =
            (struct walk){SUBJECT_TABLE[kind].first + i, time_s, span_s, INT64_MAX, 1, &folded.points[i]};

    for (sqlite3_stmt *rows = rows_query(m, subject, time_s, time_s + span_s); rows_next(m, rows, &row);) {
        for (size_t i = 0; i < count; i++) walk_row(&walks[i], &row);
        folded.ended = row.ended;
        memcpy(folded.levels, row.levels, sizeof row.levels);
    }
    for (size_t i = 0; i < count; i++) walk_until(&walks[i], time_s + span_s);
    database_run(&m->metrics, "DELETE FROM rows WHERE subject = ? AND time >= ? AND time < ?",
                 WITH({subject}, {time_s}, {time_s + span_s}));
    row_store(m, subject, &folded);
}

static void fold(struct monitor *m, int64_t subject, enum subject_kind kind, int64_t before_s,
                 int64_t span_s) {
    for (int64_t at_s = 1;; at_s += span_s) {
        at_s = database_run(&m->metrics,
                            "SELECT time FROM rows WHERE subject = ? AND time >= ? AND time < ? AND span < ?"
                            " ORDER BY time LIMIT 1",
                            WITH({subject}, {at_s}, {round_down(before_s, span_s)}, {span_s}));
        if (!at_s) return;
        at_s = round_down(at_s, span_s);
        fold_one(m, subject, kind, at_s, span_s);
    }
}

/* The last of the lapsed rows stays while its levels still hold. */
static void drop_lapsed(struct monitor *m, int64_t subject, bool holds, int64_t before_s) {
    struct row last;
    if (holds && rows_next(m, rows_query(m, subject, before_s, before_s + 1), &last)) before_s = last.time_s;
    database_run(&m->metrics, "DELETE FROM rows WHERE subject = ? AND time < ?", WITH({subject}, {before_s}));
    database_run(&m->metrics,
                 "DELETE FROM subjects WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM rows WHERE subject = ?1)",
                 WITH({subject}));
}

/* False once every subject has had its turn. */
static bool sweep_next_subject(struct monitor *m, int64_t now_s) {
    sqlite3_stmt *next = database_query(
        &m->metrics, "SELECT id, kind, name, active FROM subjects WHERE id > ? ORDER BY id LIMIT 1",
        WITH({m->sweep.last_subject}));
    if (!database_next(&m->metrics, next)) return false;
    const struct keeping *keeping = &KEEPING[m->sweep.pressure];
    int64_t subject = m->sweep.last_subject = column_int(next, 0), lapsed_s = now_s - keeping->hours_s;
    enum subject_kind kind = (uint64_t)column_int(next, 1) % COUNT_OF(SUBJECT_TABLE);

    pthread_mutex_lock(&m->live.lock);
    bool in_use = subject_find(m, kind, column_bytes(next, 2)) || column_int(next, 3) >= lapsed_s;
    pthread_mutex_unlock(&m->live.lock);
    drop_lapsed(m, subject, in_use && SUBJECT_TABLE[kind].continuous, lapsed_s);
    if (keeping->minutes_s < keeping->hours_s) fold(m, subject, kind, now_s - keeping->minutes_s, HOUR_S);
    fold(m, subject, kind, now_s - keeping->slots_s, MINUTE_S);
    return true;
}

/* False once the round is over. */
static bool sweep_step(struct monitor *m, int64_t now_s) {
    bool more = true;
    database_begin(&m->metrics);
    for (size_t i = 0; more && i < SUBJECTS_PER_STEP; i++) more = sweep_next_subject(m, now_s);
    if (!more) m->sweep.last_subject = 0;
    return database_end(&m->metrics, NULL) && more;
}

static double fullness(struct monitor *m) {
    database_begin(&m->metrics);
    double used = database_fullness(&m->metrics, 0);
    return database_end(&m->metrics, NULL) ? used : 0;
}

static void make_room(struct monitor *m, int64_t now_s) {
    m->sweep.squeezed_s = now_s;
    for (;;) {
        for (m->sweep.last_subject = 0; sweep_step(m, now_s);) continue;
        if (fullness(m) < TIGHT || m->sweep.pressure == COUNT_OF(KEEPING) - 1) return;
        const struct keeping *next = &KEEPING[++m->sweep.pressure];
        log_info("The history of metrics is nearly full. It now keeps %d hours, %d of them by the minute.",
                 next->hours_s / HOUR_S, next->minutes_s / HOUR_S);
    }
}

void sweep_metrics(struct monitor *m) {
    int64_t now_s = broker_wall_ms(m->broker) / 1000;
    double used = fullness(m);
    if (used >= TIGHT && labs(now_s - m->sweep.squeezed_s) >= MINUTE_S) {
        make_room(m, now_s);
    } else if (labs(now_s - m->sweep.finished_s) >= HOUR_S && !sweep_step(m, now_s)) {
        m->sweep.finished_s = now_s;
        if (used < ROOMY && m->sweep.pressure) m->sweep.pressure--;
    }
}
