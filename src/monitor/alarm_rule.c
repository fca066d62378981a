#include "monitor/alarm_rule.h"

#include <math.h>

bool alarm_breaches(const struct alarm_rule *rule, double value) {
    switch (rule->comparison) {
    case GREATER: return value > rule->threshold;
    case GREATER_OR_EQUAL: return value >= rule->threshold;
    case LESS_THAN: return value < rule->threshold;
    default: return value <= rule->threshold;
    }
}

static enum alarm_state decide(const struct alarm_rule *rule, struct verdict v, size_t oldest_age,
                               enum alarm_state current) {
    size_t padding = rule->missing == MISSING_BREACHING ? rule->periods - v.points : 0;
    if (v.breaches + padding >= rule->to_alarm) return STATE_ALARM;
    if (v.breaches < v.points || rule->missing >= MISSING_BREACHING) return STATE_OK;
    if (rule->missing == MISSING_IGNORE) return current;
    if (v.points == 0) return STATE_INSUFFICIENT_DATA;
    /* Only breaches, but too few: Amazon waits until the first of them is as old as M would be. */
    return oldest_age >= rule->to_alarm ? STATE_ALARM : current;
}

struct verdict alarm_judge(const struct alarm_rule *rule, const double *values, enum alarm_state current) {
    struct verdict v = {0};
    size_t range = alarm_range(rule), oldest_age = 0;
    for (size_t age = 1; age <= range && v.points < rule->periods; age++) {
        if (isnan(values[range - age])) continue;
        v.points++;
        v.breaches += alarm_breaches(rule, values[range - age]);
        oldest_age = age;
    }
    v.state = decide(rule, v, oldest_age, current);
    return v;
}
