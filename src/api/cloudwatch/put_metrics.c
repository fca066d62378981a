/* PutMetricData. One bad datum refuses them all. */
#include <math.h>

#include "api/cloudwatch/handlers.h"
#include "api/cloudwatch/metric_names.h"

enum { DATA_MAX = 1000, VALUES_MAX = 150, PAST_S = 14 * 24 * 3600, FUTURE_S = 2 * 3600 };

/* Amazon's bound, which also keeps every sum finite. */
static const double MAGNITUDE_MAX = 0x1p360;

struct datum {
    struct series_key key;
    struct slice unit;
    int64_t time_s;
    struct point point;
};

/* One member of MetricData, and how errors name it. */
struct member {
    const struct value *given;
    const char *name;
    struct error *error;
};

static bool in_range(const struct member *m, const struct value *number) {
    return fabs(number->real) <= MAGNITUDE_MAX ||
           refuse(m->error, &CW_INVALID_VALUE, "The value %g in %s is out of range.", number->real, m->name);
}

static bool read_values(const struct member *m, const struct value *values, struct point *point) {
    const struct value *counts = value_get(m->given, "Counts"), *count = value_first(counts);
    if (counts && counts->count != values->count)
        return refuse(m->error, &CW_INVALID_VALUE,
                      "The parameters %s.Values and %s.Counts must be of the same size.", m->name, m->name);
    if (values->count < 1 || values->count > VALUES_MAX)
        return refuse(m->error, &CW_INVALID_VALUE, "%s.Values must hold 1 to %d values.", m->name,
                      VALUES_MAX);
    VALUE_EACH(value, values) {
        double times = count ? count->real : 1;
        if (!in_range(m, value) || (count && !in_range(m, count))) return false;
        if (times < 0) return refuse(m->error, &CW_INVALID_VALUE, "%s.Counts must not be negative.", m->name);
        point_merge(point, (struct point){times, times * value->real, value->real, value->real});
        if (count) count = count->next;
    }
    return true;
}

static bool read_statistics(const struct member *m, const struct value *set, struct point *point) {
    VALUE_EACH(number, set) {
        if (!in_range(m, number)) return false;
    }
    *point = (struct point){value_get(set, "SampleCount")->real, value_get(set, "Sum")->real,
                            value_get(set, "Minimum")->real, value_get(set, "Maximum")->real};
    return (point->count > 0 && point->min <= point->max) ||
           refuse(m->error, &CW_INVALID_VALUE,
                  "%s.StatisticValues needs a SampleCount above 0 and a Minimum of at most its Maximum.",
                  m->name);
}

static bool read_point(const struct member *m, struct point *point) {
    const struct value *form = NULL;
    VALUE_EACH(member, m->given) {
        if (!slice_starts_with(member->key, S("Value")) && !slice_is(member->key, "StatisticValues"))
            continue;
        if (form)
            return refuse(
                m->error, &CW_INVALID_COMBINATION,
                "The parameters %s.%.*s and %s.%.*s are mutually exclusive and you have specified both.",
                m->name, SLICE_ARG(form->key), m->name, SLICE_ARG(member->key));
        form = member;
    }
    if (!form)
        return refuse(m->error, &CW_INVALID_COMBINATION, "%s needs a Value, Values or StatisticValues.",
                      m->name);
    if (form->type == VALUE_LIST) return read_values(m, form, point);
    if (form->type == VALUE_OBJECT) return read_statistics(m, form, point);
    *point = point_of(form->real);
    return in_range(m, form);
}

static bool read_datum(struct request *r, const struct member *m, struct datum *d) {
    int64_t now_ms = broker_wall_ms(r->broker), resolution = value_int(m->given, "StorageResolution", 60);
    d->unit = value_get(m->given, "Unit") ? value_text(m->given, "Unit") : S("None");
    d->time_s = value_int(m->given, "Timestamp", now_ms) / 1000;
    if (d->time_s < now_ms / 1000 - PAST_S || d->time_s > now_ms / 1000 + FUTURE_S)
        return refuse(r->error, &CW_INVALID_VALUE,
                      "The parameter %s.Timestamp must be within the past two weeks or the next two hours.",
                      m->name);
    if (resolution != 1 && resolution != 60)
        return refuse(r->error, &CW_INVALID_VALUE, "The parameter %s.StorageResolution must be 1 or 60.",
                      m->name);
    return metric_key_read(r->arena, value_text(r->input, "Namespace"), m->given, &d->key, r->error) &&
           check_unit(d->unit, r->error) && read_point(m, &d->point);
}

static bool store(struct request *r) {
    struct monitor *m = api_monitor(r->api);
    const struct datum *data = r->state;
    series_begin(m);
    for (size_t i = 0; i < value_count(value_get(r->input, "MetricData")); i++)
        series_add_custom(m, data[i].key.subject, data[i].unit, data[i].time_s, data[i].point);
    return series_end(m, r->error);
}

bool cloudwatch_put_metric_data(struct request *r) {
    const struct value *list = value_get(r->input, "MetricData");
    if (slice_starts_with(value_text(r->input, "Namespace"), S("AWS/")))
        return refuse(r->error, &CW_INVALID_VALUE, "The value AWS/ for parameter Namespace is invalid.");
    if (value_count(value_get(r->input, "EntityMetricData")))
        return refuse(r->error, &CW_INVALID_VALUE, "Sluice does not implement EntityMetricData.");
    if (!value_count(list)) return refuse(r->error, &CW_MISSING, "The parameter MetricData is required.");
    if (list->count > DATA_MAX)
        return refuse(r->error, &CW_INVALID_VALUE,
                      "The collection MetricData must not have a size greater than %d.", DATA_MAX);

    struct datum *data = r->state = ARENA_ARRAY(r->arena, struct datum, list->count);
    size_t count = 0;
    VALUE_EACH(given, list) {
        struct member member = {given, arena_printf(r->arena, "MetricData.member.%zu", count + 1).ptr,
                                r->error};
        if (!read_datum(r, &member, &data[count++])) return false;
    }
    return finish_on_monitor(r, store);
}
