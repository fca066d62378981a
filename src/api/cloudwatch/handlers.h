/* What the files of CloudWatch share. */
#pragma once

#include "api/history.h"

extern const struct error_kind CW_INVALID_VALUE, CW_INVALID_COMBINATION, CW_MISSING, CW_VALIDATION,
    CW_NOT_FOUND, CW_NO_RESOURCE, CW_INVALID_FORMAT, CW_INVALID_TOKEN;
extern const struct resource_type ALARM_BY_NAME, ALARM_TO_PUT, ALARM_BY_ARN, ALARMS_BY_NAMES, ALARMS_TO_READ;
/* The dispatcher checks the first of AlarmNames; this, all of them. */
MUST_USE bool check_each_alarm_is_allowed(struct request *r);
extern const struct field ALARM_SHAPE[];

/* The place of the text among `count` names, or `count`. */
size_t place_among(struct slice text, const char *const *names, size_t count);
void add_real(struct arena *a, struct value *parent, const char *key, double number);
void add_timestamp(struct arena *a, struct value *parent, const char *key, int64_t time_ms);
MUST_USE bool read_next_token(struct request *r, struct slice *position);
MUST_USE bool read_max_records(struct request *r, size_t *limit);

bool cloudwatch_put_metric_data(struct request *r);
bool cloudwatch_get_metric_statistics(struct request *r);
bool cloudwatch_get_metric_data(struct request *r);
bool cloudwatch_list_metrics(struct request *r);

bool cloudwatch_put_alarm(struct request *r);
bool cloudwatch_delete_alarms(struct request *r);
bool cloudwatch_enable_actions(struct request *r);
bool cloudwatch_disable_actions(struct request *r);
bool cloudwatch_set_alarm_state(struct request *r);
bool cloudwatch_tag(struct request *r);
bool cloudwatch_untag(struct request *r);
bool cloudwatch_describe_alarms(struct request *r);
bool cloudwatch_describe_alarms_for_metric(struct request *r);
bool cloudwatch_describe_history(struct request *r);

bool cloudwatch_get_cost_estimate(struct request *r);
bool cloudwatch_get_prometheus_metrics(struct request *r);
bool cloudwatch_get_shard_state(struct request *r);
