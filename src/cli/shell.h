/* Text as one word of a POSIX shell's command line. */
#pragma once

#include "base/arena.h"

/* Quoted only if it has to be. */
const char *shell_word(struct arena *a, const char *text);
