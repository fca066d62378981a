/* Amazon SQS: what the rest of the API uses of it. */
#pragma once

#include "api/action.h"

extern const struct service SQS_SERVICE;

/* A message's or an event's MessageAttributes map has these members. */
extern const struct field MESSAGE_ATTRIBUTE_SHAPE[];
