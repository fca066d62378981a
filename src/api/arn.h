/* Amazon Resource Names. A lookup uses only the name: the server has one account and one region. */
#pragma once

#include "api/api.h"

struct arn {
    struct slice service, region, account, resource;
};

MUST_USE bool arn_parse(struct slice text, struct arn *arn);
/* Absent unless it is an ARN of that service. */
struct slice arn_resource(struct slice text, const char *service);
struct slice arn_make(struct arena *a, const struct api_options *server, const char *service,
                      struct slice resource);

/* 1 to `max` letters, digits, hyphens and underscores: the rule for most names and labels. */
bool is_plain_name(struct slice text, size_t max);
bool is_digits(struct slice text);
