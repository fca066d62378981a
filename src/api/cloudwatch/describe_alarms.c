/* The actions that read alarms. */
#include "api/autoscaling/autoscaling.h"
#include "api/cloudwatch/alarm.h"
#include "api/paging.h"
#include "broker/index.h"
#include "monitor/alarm_events.h"

enum { SCAN_PAGE = 500, NAMES_MAX = 100 };

static void describe(struct request *r, struct value *list, const struct document *alarm) {
    struct arena *a = r->arena;
    const struct value *state = value_get(alarm->value, "State");
    struct value *shown = value_append(list, NO_SLICE, value_copy(a, alarm_of(alarm)->definition));
    value_add_text(a, shown, "AlarmArn", alarm_arn(a, r->server, alarm->name));
    add_timestamp(a, shown, "AlarmConfigurationUpdatedTimestamp", value_int(alarm->value, "ConfiguredMs", 0));
    value_add_text(a, shown, "StateValue", value_text(state, "Value"));
    value_add_text(a, shown, "StateReason", value_text(state, "Reason"));
    value_add_text(a, shown, "StateReasonData", value_text(state, "ReasonData"));
    add_timestamp(a, shown, "StateUpdatedTimestamp", value_int(state, "Updated", 0));
    add_timestamp(a, shown, "StateTransitionedTimestamp", value_int(state, "Transitioned", 0));
}

static struct slice metric_key(struct arena *a, struct series_key key) {
    struct buffer text = {0};
    buffer_printf(&text, "%d ", key.metric);
    buffer_add(&text, key.subject);
    return arena_take_buffer(a, &text);
}

static void add_metric(struct arena *a, const struct document *alarm, struct value *keys) {
    value_add_text(a, keys, NULL, metric_key(a, alarm_of(alarm)->watched->key));
}

static void add_state(struct arena *a, const struct document *alarm, struct value *keys) {
    value_add_text(a, keys, NULL, slice_of(STATE_NAMES[alarm_state_of(alarm)]));
}

static void add_queues_watched(struct arena *a, const struct document *alarm, struct value *keys) {
    const struct queries *all = &alarm_of(alarm)->queries;
    for (const struct query *q = all->items; q < all->items + all->count; q++)
        if (!q->expression.ptr && METRIC_TABLE[q->key.metric].subject == SUBJECT_QUEUE)
            value_add_text(a, keys, NULL, q->key.subject);
}

static void add_groups_scaled(struct arena *a, const struct document *alarm, struct value *keys) {
    VALUE_EACH(action, value_get(alarm_of(alarm)->definition, "AlarmActions")) {
        struct slice group, policy;
        if (scaling_policy_in_arn(action->text, &group, &policy)) value_add_text(a, keys, NULL, group);
    }
}

/* As in "arn:aws:sns:". Absent if the text ends before that. */
static struct slice service_prefix(struct slice arn) {
    for (size_t i = 0, colons = 0; i < arn.len; i++)
        if (arn.ptr[i] == ':' && ++colons == 3) return slice_head(arn, i + 1);
    return NO_SLICE;
}

static void add_services_called(struct arena *a, const struct document *alarm, struct value *keys) {
    for (size_t i = 0; i < STATE_COUNT; i++) {
        VALUE_EACH(arn, value_get(alarm_of(alarm)->definition, ACTION_LISTS[i]))
            value_add_text(a, keys, NULL, service_prefix(arn->text));
    }
}

static const struct index BY_METRIC = {ALARM_KIND, add_metric}, BY_STATE = {ALARM_KIND, add_state},
                          BY_QUEUE = {ALARM_KIND, add_queues_watched},
                          BY_GROUP = {ALARM_KIND, add_groups_scaled},
                          BY_SERVICE = {ALARM_KIND, add_services_called};

/* The first after `after` of those that the input names, as a page of one. */
static struct document_page next_named(struct request *r, struct slice after) {
    const struct document **first = ARENA_NEW(r->arena, const struct document *);
    while (!*first) {
        struct slice least = NO_SLICE;
        VALUE_EACH(name, value_get(r->input, "AlarmNames")) {
            if (slice_compare(name->text, after) > 0 && (!least.ptr || slice_compare(name->text, least) < 0))
                least = name->text;
        }
        if (!least.ptr) return (struct document_page){0};
        *first = catalog_get(r->broker, r->arena, ALARM_KIND, after = least);
    }
    return (struct document_page){first, 1, true};
}

/* By the shortest way to those that may be wanted. */
static struct document_page candidates(struct request *r, struct slice after) {
    const struct series_key *metric = r->state;
    struct slice prefix = value_text(r->input, "AlarmNamePrefix"), state = value_text(r->input, "StateValue"),
                 queue = value_text(r->input, "QueueName"),
                 group = value_text(r->input, "AutoScalingGroupName");
    if (queue.ptr) return index_list(r->broker, r->arena, &BY_QUEUE, queue, after, SCAN_PAGE);
    if (group.ptr) return index_list(r->broker, r->arena, &BY_GROUP, group, after, SCAN_PAGE);
    if (metric)
        return index_list(r->broker, r->arena, &BY_METRIC, metric_key(r->arena, *metric), after, SCAN_PAGE);
    if (value_count(value_get(r->input, "AlarmNames"))) return next_named(r, after);
    if (state.ptr && !prefix.len) return index_list(r->broker, r->arena, &BY_STATE, state, after, SCAN_PAGE);
    struct slice service = service_prefix(value_text(r->input, "ActionPrefix"));
    if (service.ptr && !prefix.len)
        return index_list(r->broker, r->arena, &BY_SERVICE, service, after, SCAN_PAGE);
    return catalog_list(r->broker, r->arena, ALARM_KIND, prefix, after, SCAN_PAGE);
}

/* Describes up to `limit` of the alarms that are wanted, in order of name, with a token if there are more. */
static void describe_wanted(struct request *r, struct slice after, size_t limit,
                            bool (*is_wanted)(const struct request *, const struct document *)) {
    struct value *list = value_add(r->arena, r->output, "MetricAlarms", VALUE_LIST);
    for (struct document_page page = {.more = true}; page.more;) {
        page = candidates(r, after);
        for (size_t i = 0; i < page.count; after = page.documents[i++]->name) {
            if (!is_wanted(r, page.documents[i])) continue;
            if (list->count == limit) {
                value_add_text(r->arena, r->output, "NextToken", page_token_make(r, after));
                return;
            }
            describe(r, list, page.documents[i]);
        }
    }
}

static bool wants_metric_alarms(const struct request *r) {
    return is_wanted_by(value_get(r->input, "AlarmTypes"), S("MetricAlarm")) &&
           !value_get(r->input, "ChildrenOfAlarmName") && !value_get(r->input, "ParentsOfAlarmName");
}

static bool has_action(const struct document *alarm, struct slice prefix) {
    for (size_t i = 0; i < STATE_COUNT; i++) {
        VALUE_EACH(arn, value_get(alarm_of(alarm)->definition, ACTION_LISTS[i])) {
            if (slice_starts_with(arn->text, prefix)) return true;
        }
    }
    return false;
}

static bool passes_filters(const struct request *r, const struct document *alarm) {
    struct slice state = value_text(r->input, "StateValue"), action = value_text(r->input, "ActionPrefix");
    return wants_metric_alarms(r) && (!state.ptr || slice_is(state, STATE_NAMES[alarm_state_of(alarm)])) &&
           (!action.len || has_action(alarm, action));
}

bool cloudwatch_describe_alarms(struct request *r) {
    size_t limit;
    struct slice after, state = value_text(r->input, "StateValue");
    if (state.ptr && place_among(state, STATE_NAMES, STATE_COUNT) == STATE_COUNT)
        return refuse(r->error, &CW_VALIDATION, "StateValue must be OK, ALARM or INSUFFICIENT_DATA.");
    if (value_count(value_get(r->input, "AlarmNames")) >
        (value_get(r->input, "AlarmNamePrefix") ? 0 : NAMES_MAX))
        return refuse(r->error, &CW_VALIDATION, "Give either an AlarmNamePrefix or up to %d AlarmNames.",
                      NAMES_MAX);
    if ((value_get(r->input, "QueueName") || value_get(r->input, "AutoScalingGroupName")) &&
        value_count(r->input) > 1U + !!value_get(r->input, "MaxRecords") + !!value_get(r->input, "NextToken"))
        return refuse(r->error, &CW_VALIDATION,
                      "A QueueName or AutoScalingGroupName must be the only filter.");
    if (!check_each_alarm_is_allowed(r) || !read_max_records(r, &limit) || !read_next_token(r, &after))
        return false;
    describe_wanted(r, after, limit, passes_filters);
    value_add(r->arena, r->output, "CompositeAlarms", VALUE_LIST);
    return true;
}

static bool has_statistic_asked_for(const struct request *r, const struct document *document) {
    static const char *const FILTERS[] = {"MetricName", "Statistic", "ExtendedStatistic", "Period", "Unit"};
    const struct alarm *alarm = alarm_of(document);
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++) {
        const struct value *wanted = value_get(r->input, FILTERS[i]),
                           *actual = value_get(alarm->definition, FILTERS[i]);
        if (wanted && !(actual && value_equal(wanted, actual))) return false;
    }
    return true;
}

bool cloudwatch_describe_alarms_for_metric(struct request *r) {
    r->state = ARENA_NEW(r->arena, struct series_key);
    if (!metric_key_read(r->arena, value_text(r->input, "Namespace"), r->input, r->state, r->error))
        return false;
    describe_wanted(r, NO_SLICE, SIZE_MAX, has_statistic_asked_for);
    return true;
}

struct history_page {
    struct request *request;
    struct value *items;
    size_t limit;
    int64_t last_id;
};

static bool add_history_item(void *history_page, int64_t id, int64_t time_ms, struct value *item) {
    struct history_page *page = history_page;
    struct request *r = page->request;
    struct slice type = value_text(r->input, "HistoryItemType");
    if (type.ptr && !slice_equal(type, value_text(item, "HistoryItemType"))) return true;
    if (page->items->count == page->limit) {
        value_add_text(r->arena, r->output, "NextToken",
                       page_token_make(r, arena_int(r->arena, page->last_id)));
        return false;
    }
    add_timestamp(r->arena, value_append(page->items, NO_SLICE, item), "Timestamp", time_ms);
    page->last_id = id;
    return true;
}

static bool describe_history(struct request *r) {
    struct slice token;
    struct history_page page = {r, value_add(r->arena, r->output, "AlarmHistoryItems", VALUE_LIST)};
    struct alarm_event_search search = {
        value_text(r->input, "AlarmName"), value_int(r->input, "StartDate", 0),
        value_int(r->input, "EndDate", INT64_MAX),
        .oldest_first = slice_is(value_text(r->input, "ScanBy"), "TimestampAscending")};
    if (!read_max_records(r, &page.limit) || !read_next_token(r, &token)) return false;
    if (!wants_metric_alarms(r) || (token.ptr && !slice_to_int(token, &search.after_id))) return true;
    series_begin(api_monitor(r->api));
    alarm_events_list(api_monitor(r->api), r->arena, &search, add_history_item, &page);
    return series_end(api_monitor(r->api), r->error);
}

bool cloudwatch_describe_history(struct request *r) { return finish_on_monitor(r, describe_history); }
