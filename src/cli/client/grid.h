/* A table on standard output: aligned under headings on a terminal, else tab-separated with no headings.
 * Cells are escaped either way, so that a row is always one line. */
#pragma once

#include "base/value.h"

struct grid_column {
    const char *heading;
    bool numeric; /* aligned to the right */
};

struct grid;

/* The columns, which are borrowed, end with {0}. The last is cut to the terminal's width. */
struct grid *grid_new(struct arena *a, const struct grid_column *columns);
/* The next cell, row by row. Absent text shows as "-". */
void grid_add(struct grid *g, struct slice text);
void grid_add_int(struct grid *g, int64_t number);
void grid_print(const struct grid *g);
