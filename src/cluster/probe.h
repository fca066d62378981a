#pragma once

#include "base/core.h"

/* True if the URL's machine says that nothing listens there; false also if it says nothing. Blocks. */
bool refuses_connections(const char *url, int timeout_ms);
