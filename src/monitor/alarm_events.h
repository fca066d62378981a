/* What has happened to alarms: the latest 10,000 events of all of them, kept beside the metrics.
 * On the monitor's loop, between series_begin and series_end. */
#pragma once

#include "base/value.h"

struct monitor;

void alarm_event_add(struct monitor *m, struct slice alarm, int64_t time_ms, const struct value *event);

struct alarm_event_search {
    struct slice alarm; /* absent for all */
    int64_t from_ms, to_ms;
    int64_t after_id; /* 0 to start */
    bool oldest_first;
};

/* Stops when `visit` returns false. The event lives in `a`. */
typedef bool alarm_event_visitor(void *context, int64_t id, int64_t time_ms, struct value *event);
void alarm_events_list(struct monitor *m, struct arena *a, const struct alarm_event_search *search,
                       alarm_event_visitor *visit, void *context);
