/* Lambda: functions, and the triggers that feed them from queues. */
#pragma once

#include "api/action.h"

extern const struct service LAMBDA_SERVICE;

#define LAMBDA_PRINCIPAL "lambda.amazonaws.com"

/* A function's document, under its name:
 *
 *   Configuration  as GetFunctionConfiguration gives it
 *   Id             tells this function from an earlier one of the same name
 *   Deployment     a new id whenever running processes must give way to new ones
 *   Code           the blob that is its zip
 *   Reserved, EventInvokeConfig, Policy, Tags   if set */
#define FUNCTION_KIND "function"

/* An event source mapping's, under its UUID: Mapping as GetEventSourceMapping gives it, the names Function
 * and Queue, and Tags. */
#define TRIGGER_KIND "trigger"

/* The name in a function's name, partial ARN or ARN. Absent if that is malformed, or names an alias or a
 * version. */
struct slice function_name_in(struct slice reference);
struct slice function_arn(struct arena *a, const struct api_options *server, struct slice name);
