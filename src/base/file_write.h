#pragma once

#include "base/slice.h"

/* All of it, or false with errno set, which a write that a full disk cuts short does not do. */
MUST_USE bool file_write(int fd, struct slice contents);
