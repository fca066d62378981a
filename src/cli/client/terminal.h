/* Output for people. Bodies, names and a server's words must never steer the terminal that shows them. */
#pragma once

#include <stdio.h>

#include "base/value.h"

/* Spells out control characters, the marks that reorder text, and bytes that are not UTF-8. JSON stays JSON.
 * With `keep_layout`, line feeds and tabs stay. */
void terminal_escape(struct buffer *out, struct slice text, bool keep_layout);
/* Escaped, and on one line. */
struct slice terminal_safe(struct arena *a, struct slice text);

bool output_is_terminal(void);
/* Of the terminal on standard output; 0 if it is none, or does not say. */
int terminal_columns(void);
int terminal_rows(void);

/* To standard output with a line feed: escaped on a terminal, else byte for byte. */
void print_line(struct slice text);
void print_json(const struct value *v);
/* To standard error, always escaped, with a line feed. Replaces the progress line. */
PRINTF_LIKE(1) void print_note(const char *format, ...);

/* "45s", "12m", "3h20m", "2d4h". */
struct slice duration_text(struct arena *a, int64_t ms);

/* One line on standard error that rewrites itself, if that is a terminal. All zeroes to begin with. */
struct progress {
    int64_t started_ms, shown_ms;
};

/* Cheap to call often; shows nothing for short work. `total` may be 0 for unknown. */
void progress_show(struct progress *p, const char *verb, int64_t done, int64_t total);
void progress_clear(struct progress *p);
