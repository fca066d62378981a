#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"

enum { TEXT_MAX = 2000 };

/* Allocates nothing, since it also reports running out of memory. */
void log_line(const char *level, const char *format, ...) {
    char text[TEXT_MAX], line[64 + 4 * TEXT_MAX], now[ISO_TIME_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    iso_time_write(now, system_wall_ms());
    size_t len = (size_t)snprintf(line, sizeof line, "%s %.20s ", now, level);
    for (const uint8_t *c = (uint8_t *)text; *c; c++) {
        if (*c < 0x20 || *c == 0x7f)
            len += (size_t)snprintf(line + len, sizeof line - len, "\\x%02x", *c);
        else
            line[len++] = (char)*c;
    }
    line[len++] = '\n';
    fwrite(line, 1, len, stderr);
}
