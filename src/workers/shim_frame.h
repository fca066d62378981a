/* What a shim says to the server: a kind, the body's length in ten digits, and the body. */
#pragma once

#include "workers/invocation.h"

/* Takes one frame from the front of *rest; false if it is not all there yet. After RUNTIME_TOO_LARGE or
 * RUNTIME_GARBLED the stream cannot be read on. */
MUST_USE bool shim_frame_take(struct slice *rest, enum runtime_event *event, struct slice *body);
