/* AWS Security Token Service: who a caller is, and sessions of roles. */
#pragma once

#include "api/action.h"

extern const struct service STS_SERVICE;
