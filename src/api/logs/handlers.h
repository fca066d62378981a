/* What the files of CloudWatch Logs share. */
#pragma once

#include "api/history.h"
#include "monitor/log_store.h"

extern const struct error_kind LOGS_INVALID, LOGS_NOT_FOUND, LOGS_EXISTS;
extern const struct resource_type LOG_GROUP, LOG_GROUP_TO_CREATE, LOG_GROUP_BY_ARN, ALL_LOG_GROUPS;

/* groups.c */

struct slice log_group_arn(const struct request *r, struct slice name, struct slice suffix);
MUST_USE bool read_page_limit(struct request *r, int64_t max, size_t *limit);
bool refuse_token(struct request *r);
/* As finish_on_monitor, inside logs_begin and logs_end. */
MUST_USE bool finish_with_logs(struct request *r, bool (*work)(struct request *));

bool logs_create_group(struct request *r);
bool logs_delete_group(struct request *r);
bool logs_describe_groups(struct request *r);
bool logs_put_retention(struct request *r);
bool logs_delete_retention(struct request *r);
bool logs_tag(struct request *r);
bool logs_untag(struct request *r);
bool logs_list_tags(struct request *r);

/* streams.c */

/* On the monitor's loop: the stream that the request names. */
MUST_USE bool find_stream(struct request *r, int64_t *stream);

bool logs_create_stream(struct request *r);
bool logs_delete_stream(struct request *r);
bool logs_describe_streams(struct request *r);

/* events.c */

bool logs_put_events(struct request *r);
bool logs_get_events(struct request *r);
bool logs_filter_events(struct request *r);
