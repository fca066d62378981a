/* ListMetrics. A page's token is the first metric that it left out: its id, in a byte, and its subject. */
#include "api/cloudwatch/handlers.h"
#include "api/cloudwatch/metric_names.h"
#include "api/paging.h"

enum { PAGE_MAX = 500, RECENT_S = 3 * 3600, LISTED_S = 14 * 24 * 3600 };

struct listing {
    struct request *request;
    struct value *metrics;
    struct series_key start;
    enum subject_kind kind;
    struct slice prefix; /* of all the subjects of that kind that may be wanted */
    bool full;
};

static bool is_wanted(const struct value *filter, const char *key, struct slice actual) {
    struct slice wanted = value_text(filter, key);
    return !wanted.ptr || slice_equal(wanted, actual);
}

static bool matches(const struct value *filter, const struct value *metric) {
    VALUE_EACH(wanted, value_get(filter, "Dimensions")) {
        bool found = false;
        VALUE_EACH(d, value_get(metric, "Dimensions"))
            found |= is_wanted(wanted, "Name", value_text(d, "Name")) &&
                     is_wanted(wanted, "Value", value_text(d, "Value"));
        if (!found) return false;
    }
    return is_wanted(filter, "Namespace", value_text(metric, "Namespace")) &&
           is_wanted(filter, "MetricName", value_text(metric, "MetricName"));
}

static void offer(struct listing *l, struct series_key key) {
    struct request *r = l->request;
    struct arena scratch = {0};
    const struct value *metric = metric_key_describe(&scratch, key);
    bool wanted = matches(r->input, metric);
    l->full = wanted && l->metrics->count == PAGE_MAX;
    if (l->full) {
        struct buffer position = {0};
        buffer_add_char(&position, (char)key.metric);
        buffer_add(&position, key.subject);
        value_add_text(r->arena, r->output, "NextToken",
                       page_token_make(r, arena_take_buffer(r->arena, &position)));
    } else if (wanted) {
        value_append(l->metrics, NO_SLICE, value_copy(r->arena, metric));
    }
    arena_free(&scratch);
}

/* Much quicker than describing the subject's metrics, and true of all that match. */
static bool mentions_values(const struct value *filter, struct slice subject) {
    VALUE_EACH(wanted, value_get(filter, "Dimensions")) {
        struct slice value = value_text(wanted, "Value");
        if (value.len && !slice_contains(subject, value)) return false;
    }
    return true;
}

static struct slice prefix_wanted(const struct request *r, enum subject_kind kind) {
    if (kind != SUBJECT_CUSTOM) return value_text(value_first(value_get(r->input, "Dimensions")), "Value");
    return custom_subject_prefix(r->arena, value_text(r->input, "Namespace"),
                                 value_text(r->input, "MetricName"));
}

static bool visit(void *listing, struct slice subject, uint32_t with_data) {
    struct listing *l = listing;
    if (!slice_starts_with(subject, l->prefix)) return false;
    if (!mentions_values(l->request->input, subject)) return true;
    const struct subject_definition *kind = &SUBJECT_TABLE[l->kind];
    enum metric metric =
        slice_equal(subject, l->start.subject) ? MAX(l->start.metric, kind->first) : kind->first;
    for (; metric < kind->end && !l->full; metric++) {
        const struct metric_definition *d = &METRIC_TABLE[metric];
        bool exists = with_data >> (metric - kind->first) & 1 || (kind->continuous && d->type != TYPE_SAMPLE);
        if (exists && (metric == METRIC_CUSTOM ||
                       (d->name && is_wanted(l->request->input, "MetricName", slice_of(d->name)))))
            offer(l, (struct series_key){metric, subject});
    }
    return !l->full;
}

static bool list_metrics(struct request *r) {
    struct slice recently = value_text(r->input, "RecentlyActive"), token;
    if (recently.ptr && !slice_is(recently, "PT3H"))
        return refuse(r->error, &CW_INVALID_VALUE, "The parameter RecentlyActive must be PT3H.");
    if (!read_next_token(r, &token)) return false;
    struct listing l = {r, value_add(r->arena, r->output, "Metrics", VALUE_LIST)};
    if (token.len) l.start = (struct series_key){(uint8_t)*token.ptr, slice_skip(token, 1)};

    int64_t since_s = broker_wall_ms(r->broker) / 1000 - (recently.ptr ? RECENT_S : LISTED_S);
    series_begin(api_monitor(r->api));
    for (l.kind = METRIC_TABLE[l.start.metric].subject; l.kind <= SUBJECT_CUSTOM && !l.full; l.kind++) {
        const char *name_space = SUBJECT_TABLE[l.kind].cloudwatch_namespace;
        l.prefix = prefix_wanted(r, l.kind);
        if (!name_space || is_wanted(r->input, "Namespace", slice_of(name_space)))
            series_list(api_monitor(r->api), l.kind, l.start.subject.len ? l.start.subject : l.prefix,
                        since_s, visit, &l);
        l.start = (struct series_key){0};
    }
    return series_end(api_monitor(r->api), r->error);
}

bool cloudwatch_list_metrics(struct request *r) { return finish_on_monitor(r, list_metrics); }
