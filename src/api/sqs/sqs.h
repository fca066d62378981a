/* Amazon SQS: what the rest of the API uses of it. */
#pragma once

#include "api/action.h"
#include "broker/move_task.h"

extern const struct service SQS_SERVICE;

/* Its context is the API. */
move_guard sqs_move_task_may_go_on;

/* A message's or an event's MessageAttributes map has these members. */
extern const struct field MESSAGE_ATTRIBUTE_SHAPE[];
