#pragma once

#include "api/action.h"

/* Goes after the services that alarms act on, so that it stops before them. */
extern const struct service CLOUDWATCH_SERVICE;
