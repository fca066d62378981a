#include "monitor/prometheus.h"

#include <math.h>

#include "base/escape.h"
#include "monitor/internal.h"

enum { SUBJECTS_PER_HOLD = 64 };

static const struct escapes LABEL_ESCAPES = {
    "\"\\", {['\n'] = ESCAPE("\\n"), ['"'] = ESCAPE("\\\""), ['\\'] = ESCAPE("\\\\")}};

static void write_label(struct buffer *out, const char *name, struct slice value) {
    buffer_add(out, slice_of(name));
    buffer_add(out, S("=\""));
    escape_write(out, value, &LABEL_ESCAPES);
    buffer_add_char(out, '"');
}

struct slice prometheus_label(struct arena *a, const char *name, struct slice value) {
    struct buffer label = {0};
    write_label(&label, name, value);
    return arena_take_buffer(a, &label);
}

void prometheus_begin(struct buffer *out, const char *name, const char *type, const char *help) {
    buffer_printf(out, "# HELP sluice_%s %s\n# TYPE sluice_%s %s\n", name, help, name, type);
}

void prometheus_sample(struct buffer *out, const char *name, const char *suffix, struct slice labels,
                       double value) {
    const struct slice parts[] = {S("sluice_"),     slice_of(name),
                                  slice_of(suffix), labels.len ? S("{") : S(""),
                                  labels,           labels.len ? S("} ") : S(" ")};
    for (size_t i = 0; i < COUNT_OF(parts); i++) buffer_add(out, parts[i]);
    if (value == floor(value) && fabs(value) < 0x1p53)
        buffer_add_int(out, (int64_t)value);
    else
        buffer_printf(out, "%.15g", value);
    buffer_add_char(out, '\n');
}

void prometheus_histogram(struct buffer *out, const char *name, struct slice labels,
                          const struct latency *latency) {
    struct buffer bounded = {0};
    uint64_t count = 0;
    for (size_t i = 0; i <= LATENCY_BOUNDS; i++) {
        bounded.len = 0;
        buffer_printf(&bounded, "%.*s%s", SLICE_ARG(labels), labels.len ? "," : "");
        if (i < LATENCY_BOUNDS)
            buffer_printf(&bounded, "le=\"%g\"", LATENCY_BOUND_US[i] / 1e6);
        else
            buffer_add(&bounded, S("le=\"+Inf\""));
        count += latency->buckets[i];
        prometheus_sample(out, name, "_bucket", buffer_slice(&bounded), (double)count);
    }
    prometheus_sample(out, name, "_sum", labels, (double)latency->total_ns / 1e9);
    prometheus_sample(out, name, "_count", labels, (double)count);
    buffer_free(&bounded);
}

/* A subject as it was at one moment. */
struct snapshot {
    struct snapshot *next;
    struct slice label;
    struct total totals[];
};

static struct snapshot *snapshot_of(struct arena *a, const struct subject *s, struct buffer *label) {
    const struct subject_definition *kind = &SUBJECT_TABLE[s->kind];
    size_t size = (kind->end - kind->first) * sizeof(struct total);
    struct snapshot *copy = arena_alloc(a, sizeof *copy + size);
    label->len = 0;
    write_label(label, kind->prometheus_label, s->name);
    *copy = (struct snapshot){.label = arena_copy(a, buffer_slice(label))};
    memcpy(copy->totals, s->totals, size);
    return copy;
}

/* Only this loop frees subjects, so the lock can be let go on the way. */
static struct snapshot *take_snapshots(struct monitor *m, struct arena *a, enum subject_kind kind) {
    struct snapshot *first = NULL, **last = &first;
    struct buffer label = {0};
    size_t seen = 0;
    pthread_mutex_lock(&m->live.lock);
    LIST_EACH(link, &m->live.by_kind[kind]) {
        const struct subject *s = CONTAINER_OF(link, struct subject, of_kind);
        if (!s->ended && s->name.len) {
            *last = snapshot_of(a, s, &label);
            last = &(*last)->next;
        }
        if (++seen % SUBJECTS_PER_HOLD) continue;
        pthread_mutex_unlock(&m->live.lock);
        sched_yield();
        pthread_mutex_lock(&m->live.lock);
    }
    pthread_mutex_unlock(&m->live.lock);
    buffer_free(&label);
    return first;
}

static void write_metric(struct buffer *out, struct arena *a, enum metric metric,
                         const struct snapshot *subjects, int64_t now_ms) {
    static const char *const TYPES[] = {"counter", "summary", "gauge", "gauge"};
    const struct metric_definition *d = &METRIC_TABLE[metric];
    const struct subject_definition *kind = &SUBJECT_TABLE[d->subject];
    const char *name = arena_printf(a, "%s_%s", kind->prometheus_label, d->prometheus_name).ptr;
    double per_base_unit = strcmp(d->unit, "Milliseconds") == 0 ? 1000 : 1;
    prometheus_begin(out, name, TYPES[d->type], d->help);
    for (const struct snapshot *s = subjects; s; s = s->next) {
        struct total total = s->totals[metric - kind->first];
        if (d->type == TYPE_AGE && total.value != 0)
            total.value = MAX((double)now_ms - total.value, 0) / 1000;
        prometheus_sample(out, name, d->type == TYPE_SAMPLE ? "_sum" : "", s->label,
                          total.value / per_base_unit);
        if (d->type == TYPE_SAMPLE) prometheus_sample(out, name, "_count", s->label, total.count);
    }
}

void prometheus_write_table(struct monitor *m, struct buffer *out) {
    sample_queues(m);
    for (enum subject_kind kind = SUBJECT_QUEUE; kind < SUBJECT_CUSTOM; kind++) {
        struct arena a = {0};
        const struct snapshot *subjects = take_snapshots(m, &a, kind);
        for (enum metric metric = SUBJECT_TABLE[kind].first; metric < SUBJECT_TABLE[kind].end; metric++)
            if (METRIC_TABLE[metric].prometheus_name)
                write_metric(out, &a, metric, subjects, broker_wall_ms(m->broker));
        arena_free(&a);
    }
}
