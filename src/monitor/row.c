#include "monitor/row.h"

#include <math.h>

#include "base/bytes.h"

/* A byte for `ended`, then entries: a byte with the metric's place, and a level or the four numbers of a
 * point. A number is a byte with its width and a whole number of that many bytes, or width 8 and a double. */
enum { IS_LEVEL = 0x80, DOUBLE_WIDTH = 8 };

static void write_number(struct buffer *out, double number) {
    uint64_t bits;
    size_t width = 0;
    if (number >= 0 && number < 0x1p52 && number == floor(number)) {
        for (bits = (uint64_t)number; bits >> (8 * width);) width++;
    } else {
        memcpy(&bits, &number, sizeof bits);
        width = DOUBLE_WIDTH;
    }
    buffer_add_char(out, (char)width);
    buffer_add_uint(out, bits, width);
}

static double read_number(struct reader *r) {
    size_t width = read_uint(r, 1);
    uint64_t bits = read_uint(r, MIN(width, DOUBLE_WIDTH));
    if (width < DOUBLE_WIDTH) return (double)bits;
    double number;
    memcpy(&number, &bits, sizeof number);
    return isfinite(number) ? number : 0;
}

void row_encode(struct buffer *out, const struct row *row) {
    buffer_add_char(out, (char)row->ended);
    for (size_t place = 0; place < SUBJECT_METRICS_MAX; place++) {
        if (row->levels[place] != 0) {
            buffer_add_char(out, (char)(place | IS_LEVEL));
            write_number(out, row->levels[place]);
        }
        const struct point *p = &row->points[place];
        if (p->count == 0) continue;
        buffer_add_char(out, (char)place);
        const double numbers[] = {p->count, p->sum, p->min, p->max};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) write_number(out, numbers[i]);
    }
}

void row_decode(struct slice bytes, struct row *row) {
    struct reader r = {bytes};
    *row = (struct row){row->time_s, row->span_s, .ended = read_uint(&r, 1)};
    while (r.rest.len && !r.overrun) {
        size_t tag = read_uint(&r, 1), place = (tag & ~(size_t)IS_LEVEL) % SUBJECT_METRICS_MAX;
        struct point *p = &row->points[place];
        if (tag & IS_LEVEL) {
            row->levels[place] = read_number(&r);
            continue;
        }
        double *numbers[] = {&p->count, &p->sum, &p->min, &p->max};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) *numbers[i] = read_number(&r);
    }
}

static int64_t end_of(const struct walk *w) { return w->from_s + (int64_t)w->count * w->period_s; }

static void add(struct walk *w, int64_t time_s, struct point point) {
    if (time_s < w->from_s || time_s >= end_of(w)) return;
    int64_t period = (time_s - w->from_s) / w->period_s;
    point_merge(&w->periods[period], point);
    if (w->covered) w->covered[period] = true;
}

/* As if it were looked at when the slot ends. */
static double level_at(const struct walk *w, int64_t slot_end_s) {
    if (METRIC_TABLE[w->metric].type != TYPE_AGE || w->level == 0) return w->level;
    return floor(MAX((double)MIN(slot_end_s * 1000, w->now_ms) - w->level, 0) / 1000);
}

void walk_until(struct walk *w, int64_t until_s) {
    until_s = MIN(until_s, end_of(w));
    for (int64_t start_s = MAX(w->at_s, w->from_s), stop_s; w->exists && start_s < until_s;
         start_s = stop_s) {
        stop_s = MIN(start_s + w->period_s - (start_s - w->from_s) % w->period_s, until_s);
        double first = level_at(w, start_s + SLOT_S), last = level_at(w, stop_s);
        double seconds = metric_is_level(w->metric) ? (double)(stop_s - start_s) : 0;
        add(w, start_s, (struct point){seconds, seconds * (first + last) / 2, first, last});
    }
    w->at_s = MAX(w->at_s, until_s);
}

void walk_row(struct walk *w, const struct row *row) {
    const struct subject_definition *subject = &SUBJECT_TABLE[METRIC_TABLE[w->metric].subject];
    size_t place = w->metric - subject->first;
    walk_until(w, row->time_s);
    add(w, row->time_s, row->points[place]);
    w->at_s = MAX(w->at_s, row->time_s + (row->span_s > SLOT_S ? row->span_s : 0));
    w->exists = subject->continuous && !row->ended;
    w->level = row->levels[place];
}
