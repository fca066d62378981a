#pragma once

#include "api/action.h"

extern const struct service LOGS_SERVICE;
