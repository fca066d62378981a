/* Turns what the broker reports of its queues into their metrics. */
#include <math.h>

#include "broker/activity.h"
#include "monitor/internal.h"

/* Two readings of one message's send time differ by the rounding of two clocks. */
enum { SAME_MOMENT_MS = 1000 };

static bool is_news(const struct subject *s, const struct measurement *level) {
    double difference = fabs(s->totals[level->metric - METRIC_QUEUE_VISIBLE].value - level->value);
    return difference > (level->metric == METRIC_QUEUE_OLDEST_AGE ? SAME_MOMENT_MS : 0);
}

static void record_activity(struct monitor *m, const struct queue_activity *now, int64_t wall_ms) {
    const struct queue_traffic *t = &now->traffic;
    const struct measurement all[] = {
        {METRIC_QUEUE_VISIBLE, (double)now->available},
        {METRIC_QUEUE_IN_FLIGHT, (double)now->in_flight},
        {METRIC_QUEUE_DELAYED, (double)now->delayed},
        {METRIC_QUEUE_OLDEST_AGE, now->oldest_age_ms < 0 ? 0 : (double)(wall_ms - now->oldest_age_ms)},
        {METRIC_QUEUE_GROUPS_IN_FLIGHT, (double)now->groups_in_flight},
        {METRIC_QUEUE_SENT, (double)t->sent},
        {METRIC_QUEUE_RECEIVED, (double)t->received},
        {METRIC_QUEUE_DELETED, (double)t->deleted},
        {METRIC_QUEUE_EMPTY_RECEIVES, (double)t->empty_receives},
        {METRIC_QUEUE_DUPLICATES, (double)t->duplicates},
        {METRIC_QUEUE_EXPIRED, (double)t->expired},
        {METRIC_QUEUE_DEAD_LETTERED, (double)t->dead_lettered},
    };
    struct slice name = slice_of(now->name);
    struct subject *s = subject_find(m, SUBJECT_QUEUE, name);
    if (!s || s->ended != now->deleted) s = subject_change(m, SUBJECT_QUEUE, name);
    s->ended = now->deleted;

    for (const struct measurement *one = all; one < all + COUNT_OF(all); one++) {
        bool is_level = metric_is_level(one->metric);
        if (is_level ? !is_news(s, one) : one->value == 0) continue;
        if (!s->unstored) subject_change(m, SUBJECT_QUEUE, name);
        subject_add(s, one->metric,
                    is_level ? point_of(one->value) : (struct point){one->value, one->value, 1, 1});
    }
    if (t->sent)
        subject_add(s, METRIC_QUEUE_SENT_SIZE,
                    (struct point){(double)t->sent, (double)t->sent_bytes, now->smallest, now->largest});
}

static void on_queue_activity(void *monitor) { chore_ask(&((struct monitor *)monitor)->store_metrics); }

void watch_queues(struct monitor *m) { broker_watch_queues(m->broker, on_queue_activity, m); }

void sample_queues(struct monitor *m) {
    struct queue_activity activity;
    for (size_t left = broker_active_queues(m->broker); left && broker_take_activity(m->broker, &activity);
         left--) {
        int64_t wall_ms = broker_wall_ms(m->broker);
        pthread_mutex_lock(&m->live.lock);
        record_activity(m, &activity, wall_ms);
        pthread_mutex_unlock(&m->live.lock);
    }
    /* The broker only calls when the first queue becomes active, and busy ones already are again. */
    if (broker_active_queues(m->broker)) chore_ask(&m->store_metrics);
}
