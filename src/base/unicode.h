/* The C library's tables of letters and their cases. */
#pragma once

#include <locale.h>

/* Safe on any thread. The first call reads a file, so a server makes it before it serves. If that fails, the
 * process says so and exits. */
locale_t unicode_locale(void);
