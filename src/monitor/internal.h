/* The monitor's state, shared by the files of this folder and by nothing else. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/table.h"
#include "monitor/archive.h"
#include "monitor/metrics.h"
#include "monitor/monitor.h"
#include "monitor/row.h"

/* Work that is done once, a while after something first asked for it. */
struct chore {
    struct monitor *monitor;
    int64_t (*plan)(struct monitor *); /* returns the delay in ms */
    void (*run)(struct monitor *);
    atomic_bool asked;
    struct task arm;
    uv_timer_t timer;
};

struct total {
    double value, count; /* a gauge's value, or the sum since the server started */
};

/* A subject as it is now. Its metrics are at their places in the table, less that of the first. */
struct subject {
    struct table_link link;
    struct link of_kind, of_changed;
    enum subject_kind kind;
    bool ended;
    struct slice name;
    int64_t stored_s;       /* the time of its latest row */
    struct point *unstored; /* set while it is among the changed */
    struct total totals[];
};

/* The log lines that wait to be stored. All zeroes is none. */
struct intake {
    struct arena arena;
    struct table groups, streams;
    struct list in_order; /* the groups */
    size_t bytes;
};

struct monitor {
    struct broker *broker;
    struct arena arena;
    const char *folder; /* NULL in memory */
    struct clock clock;
    struct loop *_Atomic loop;
    uint8_t hash_key[KEY_LEN], seal_key[KEY_LEN];

    struct {
        pthread_mutex_t lock;
        struct table subjects;
        struct list by_kind[SUBJECT_CUSTOM], changed;
        size_t changed_count;
    } live;

    struct {
        pthread_mutex_t lock;
        struct intake waiting;
    } intake;

    /* Only while it is not started. */
    struct {
        pthread_mutex_t lock;   /* of whoever takes a report, who then stands in for the monitor's loop */
        _Atomic uint64_t asker; /* of the latest; 0 before the first */
        struct report_wait *_Atomic wait;
    } report;

    /* The rest belongs to the monitor's loop, apart from asking for a chore. */
    struct chore store_metrics, store_logs, store_archives;
    struct database metrics, logs;
    struct archive metrics_archive, logs_archive; /* all zeroes on a single node */
    int64_t open_slot_s;                          /* where what is unstored belongs */
    struct {
        int64_t last_subject, finished_s, squeezed_s;
        size_t pressure;
        bool has_news;
    } sweep;
    int64_t logs_swept_ms;
};

/* monitor.c */

void chore_ask(struct chore *chore); /* from any thread */

/* live.c */

struct subject *subject_find(const struct monitor *m, enum subject_kind kind, struct slice name);
/* Made if need be, and put among the changed. The caller asks for the chore. */
struct subject *subject_change(struct monitor *m, enum subject_kind kind, struct slice name);
void subject_add(struct subject *s, enum metric metric, struct point point);
/* Takes it out of the changed, and frees it if it has ended. */
void subject_settle(struct monitor *m, struct subject *s);
/* All of the row but its time and span. */
void subject_describe(const struct subject *s, struct row *row);
/* These take the live lock themselves. */
size_t live_changed_count(struct monitor *m);
/* For a history, or an asker of reports, that may not have the present levels. */
void live_store_anew(struct monitor *m);
void live_free(struct monitor *m);

/* queues.c */

void watch_queues(struct monitor *m);
void sample_queues(struct monitor *m);

/* report.c */

void report_wake(struct monitor *m); /* from any thread */

/* series.c */

extern const char METRICS_SCHEMA[];
int64_t plan_metrics(struct monitor *m);
void store_metrics(struct monitor *m);
/* The rows before `to_s`, starting with the last that is not after `from_s`. */
sqlite3_stmt *rows_query(struct monitor *m, int64_t subject, int64_t from_s, int64_t to_s);
bool rows_next(struct monitor *m, sqlite3_stmt *query, struct row *row);
void row_store(struct monitor *m, int64_t subject, const struct row *row);

/* sweep.c */

void sweep_metrics(struct monitor *m); /* a step of it, if one is due */

/* log_writer.c and log_store.c */

extern const char LOGS_SCHEMA[];
void store_logs(struct monitor *m);
void intake_free(struct intake *in);
