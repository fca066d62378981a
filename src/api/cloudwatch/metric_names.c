#include "api/cloudwatch/metric_names.h"

#include <math.h>

#include "api/cloudwatch/handlers.h"

enum { DIMENSIONS_MAX = 30, NAME_BYTES_MAX = 255, VALUE_BYTES_MAX = 1024, PERIOD_S_MAX = 455 * 24 * 3600 };

struct dimension {
    struct slice name, value;
};

static bool check_name(struct slice text, size_t max, const char *parameter, struct error *error) {
    if (!text.len) return refuse(error, &CW_MISSING, "The parameter %s is required.", parameter);
    bool printable = true;
    for (size_t i = 0; i < text.len; i++) printable &= (uint8_t)text.ptr[i] >= ' ';
    return (printable && text.len <= max) ||
           refuse(error, &CW_INVALID_VALUE,
                  "The parameter %s must be at most %zu bytes long, with no control characters.", parameter,
                  max);
}

static int by_name(const void *a, const void *b) {
    return slice_compare(((const struct dimension *)a)->name, ((const struct dimension *)b)->name);
}

static bool read_dimensions(const struct value *given, struct dimension *sorted, struct error *error) {
    size_t count = 0;
    if (value_count(given) > DIMENSIONS_MAX)
        return refuse(error, &CW_INVALID_VALUE, "A metric may have at most %d dimensions.", DIMENSIONS_MAX);
    VALUE_EACH(item, given) {
        struct dimension d = sorted[count++] =
            (struct dimension){value_text(item, "Name"), value_text(item, "Value")};
        if (!check_name(d.name, NAME_BYTES_MAX, "Dimensions.member.N.Name", error) ||
            !check_name(d.value, VALUE_BYTES_MAX, "Dimensions.member.N.Value", error))
            return false;
    }
    qsort(sorted, count, sizeof *sorted, by_name);
    for (size_t i = 1; i < count; i++)
        if (slice_equal(sorted[i - 1].name, sorted[i].name))
            return refuse(error, &CW_INVALID_VALUE, "The dimension %.*s is given twice.",
                          SLICE_ARG(sorted[i].name));
    return true;
}

/* Absent if the dimensions name none. */
static struct slice subject_in(enum subject_kind kind, const struct dimension *d, size_t count) {
    if (kind == SUBJECT_FUNCTION && count == 0) return S("");
    if (kind == SUBJECT_FUNCTION && count == 2 && slice_is(d[1].name, "Resource") &&
        slice_equal(d[0].value, d[1].value))
        count = 1;
    return count == 1 && slice_is(d->name, SUBJECT_TABLE[kind].dimension) ? d->value : NO_SLICE;
}

static void add_part(struct buffer *key, struct slice part) {
    if (key->len) buffer_add_char(key, '\0');
    buffer_add(key, part);
}

struct slice custom_subject_prefix(struct arena *a, struct slice name_space, struct slice name) {
    struct buffer joined = {0};
    if (!name_space.len) return NO_SLICE;
    add_part(&joined, name_space);
    add_part(&joined, name);
    return arena_take_buffer(a, &joined);
}

bool metric_key_read(struct arena *a, struct slice name_space, const struct value *metric,
                     struct series_key *key, struct error *error) {
    struct slice name = value_text(metric, "MetricName");
    struct dimension dimensions[DIMENSIONS_MAX] = {0};
    size_t count = value_count(value_get(metric, "Dimensions"));
    if (!check_name(name_space, NAME_BYTES_MAX, "Namespace", error) ||
        !check_name(name, NAME_BYTES_MAX, "MetricName", error) ||
        !read_dimensions(value_get(metric, "Dimensions"), dimensions, error))
        return false;

    for (enum metric id = 0; id < METRIC_CUSTOM; id++) {
        enum subject_kind kind = METRIC_TABLE[id].subject;
        if (!slice_is(name, METRIC_TABLE[id].name) ||
            !slice_is(name_space, SUBJECT_TABLE[kind].cloudwatch_namespace))
            continue;
        *key = (struct series_key){id, subject_in(kind, dimensions, count)};
        if (key->subject.ptr) return true;
    }
    struct buffer joined = {0};
    add_part(&joined, name_space);
    add_part(&joined, name);
    for (size_t i = 0; i < count; i++) {
        add_part(&joined, dimensions[i].name);
        add_part(&joined, dimensions[i].value);
    }
    *key = (struct series_key){METRIC_CUSTOM, arena_copy(a, buffer_slice(&joined))};
    buffer_free(&joined);
    return true;
}

static void add_dimension(struct arena *a, struct value *list, struct dimension d) {
    struct value *item = value_add(a, list, NULL, VALUE_OBJECT);
    value_add_text(a, item, "Name", d.name);
    value_add_text(a, item, "Value", d.value);
}

struct value *metric_key_describe(struct arena *a, struct series_key key) {
    const struct subject_definition *kind = &SUBJECT_TABLE[METRIC_TABLE[key.metric].subject];
    struct slice name_space = slice_of(kind->cloudwatch_namespace),
                 name = slice_of(METRIC_TABLE[key.metric].name);
    struct value *metric = value_new(a, VALUE_OBJECT), *dimensions = value_new(a, VALUE_LIST);
    if (key.metric == METRIC_CUSTOM) {
        slice_next(&key.subject, '\0', &name_space);
        slice_next(&key.subject, '\0', &name);
        for (struct dimension d;
             slice_next(&key.subject, '\0', &d.name) && slice_next(&key.subject, '\0', &d.value);)
            add_dimension(a, dimensions, d);
    } else if (key.subject.len) {
        add_dimension(a, dimensions, (struct dimension){slice_of(kind->dimension), key.subject});
    }
    value_add_text(a, metric, "Namespace", name_space);
    value_add_text(a, metric, "MetricName", name);
    value_append(metric, S("Dimensions"), dimensions);
    return metric;
}

bool check_unit(struct slice unit, struct error *error) {
    static const char *const PLAIN[] = {"Seconds", "Microseconds", "Milliseconds", "Percent", "None"};
    static const char *const MAY_BE_RATES[] = {"Bytes",     "Kilobytes", "Megabytes", "Gigabytes",
                                               "Terabytes", "Bits",      "Kilobits",  "Megabits",
                                               "Gigabits",  "Terabits",  "Count"};
    struct slice amount = unit;
    if (slice_ends_with(unit, S("/Second"))) amount.len -= S("/Second").len;
    return !unit.ptr || place_among(unit, PLAIN, COUNT_OF(PLAIN)) < COUNT_OF(PLAIN) ||
           place_among(amount, MAY_BE_RATES, COUNT_OF(MAY_BE_RATES)) < COUNT_OF(MAY_BE_RATES) ||
           refuse(error, &CW_INVALID_VALUE, "%.*s is not a Unit, such as Count, Bytes or Seconds.",
                  SLICE_ARG(slice_head(unit, 40)));
}

bool statistic_read(struct slice name, enum statistic *statistic, struct error *error) {
    static const char *const NAMES[STAT_COUNT] = {"SampleCount", "Average", "Sum", "Minimum", "Maximum"};
    *statistic = place_among(name, NAMES, STAT_COUNT);
    return *statistic < STAT_COUNT ||
           refuse(error, &CW_INVALID_VALUE,
                  "Sluice does not implement the statistic '%.*s'. Use SampleCount, Average, Sum, Minimum or "
                  "Maximum.",
                  SLICE_ARG(slice_head(name, 40)));
}

double statistic_of(struct point p, enum statistic statistic) {
    if (p.count == 0) return NAN;
    return (const double[STAT_COUNT]){p.count, p.sum / p.count, p.sum, p.min, p.max}[statistic];
}

bool check_period(int64_t period_s, struct error *error) {
    return (period_s > 0 && period_s <= PERIOD_S_MAX && period_s % (period_s <= 30 ? SLOT_S : 60) == 0) ||
           refuse(error, &CW_INVALID_VALUE, "The parameter Period must be 10, 20, 30 or a multiple of 60.");
}
