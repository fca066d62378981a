/* When an alarm is in which state, as a pure function of its latest points. */
#pragma once

#include "base/core.h"

enum alarm_state { STATE_INSUFFICIENT_DATA, STATE_OK, STATE_ALARM, STATE_COUNT };
enum comparison_operator { GREATER, GREATER_OR_EQUAL, LESS_THAN, LESS_OR_EQUAL, OPERATOR_COUNT };
enum missing_data {
    MISSING_MISSING,
    MISSING_IGNORE,
    MISSING_BREACHING,
    MISSING_NOT_BREACHING,
    MISSING_COUNT
};

struct alarm_rule {
    size_t periods, to_alarm; /* M of N is to_alarm of periods */
    enum comparison_operator comparison;
    double threshold;
    enum missing_data missing;
};

/* How many periods are looked at, so that a late point or two need not count as missing. */
static inline size_t alarm_range(const struct alarm_rule *rule) { return rule->periods + 2; }

struct verdict {
    enum alarm_state state;
    size_t points, breaches; /* among the newest `periods` points that exist */
};

bool alarm_breaches(const struct alarm_rule *rule, double value);
/* `values` has alarm_range points, oldest first, with NAN for a missing one. */
struct verdict alarm_judge(const struct alarm_rule *rule, const double *values, enum alarm_state current);
