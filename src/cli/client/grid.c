#include "cli/client/grid.h"

#include "base/encoding.h"
#include "cli/client/terminal.h"

enum { GAP = 2, CUT_CELL_MIN = 12 };

struct grid {
    struct arena *arena;
    const struct grid_column *columns;
    size_t column_count, *widths;
    struct value *cells; /* the headings first */
};

void grid_add(struct grid *g, struct slice text) {
    size_t *width = &g->widths[g->cells->count % g->column_count];
    text = text.ptr ? terminal_safe(g->arena, text) : S("-");
    *width = MAX(*width, utf8_length(text));
    value_add_text(g->arena, g->cells, NULL, text);
}

void grid_add_int(struct grid *g, int64_t number) { grid_add(g, arena_int(g->arena, number)); }

struct grid *grid_new(struct arena *a, const struct grid_column *columns) {
    struct grid *g = ARENA_NEW(a, struct grid);
    size_t count = 1;
    while (columns[count].heading) count++;
    *g = (struct grid){a, columns, count, ARENA_ARRAY(a, size_t, count), value_new(a, VALUE_LIST)};
    for (size_t i = 0; i < count; i++) grid_add(g, slice_of(columns[i].heading));
    return g;
}

static void add_cut(struct buffer *line, struct slice text, size_t screen_width) {
    size_t used = utf8_length(buffer_slice(line));
    size_t room = MAX(screen_width - MIN(used, screen_width), CUT_CELL_MIN);
    if (!screen_width || utf8_length(text) <= room) {
        buffer_add(line, text);
        return;
    }
    struct slice rest = text;
    for (uint32_t c; room > 1; room--) utf8_next(&rest, &c);
    buffer_add(line, slice_head(text, text.len - rest.len));
    buffer_add(line, S("…"));
}

void grid_print(const struct grid *g) {
    bool aligned = output_is_terminal();
    size_t screen_width = (size_t)terminal_columns(), index = 0;
    struct buffer line = {0};
    VALUE_EACH(cell, g->cells) {
        size_t column = index++ % g->column_count;
        bool last = column + 1 == g->column_count, numeric = g->columns[column].numeric;
        int padding = (int)(g->widths[column] - utf8_length(cell->text));
        if (!aligned && index <= g->column_count) continue;
        if (!aligned)
            buffer_printf(&line, "%.*s%s", SLICE_ARG(cell->text), last ? "" : "\t");
        else if (numeric)
            buffer_printf(&line, "%*s%.*s%*s", padding, "", SLICE_ARG(cell->text), last ? 0 : GAP, "");
        else if (!last)
            buffer_printf(&line, "%.*s%*s", SLICE_ARG(cell->text), padding + GAP, "");
        else
            add_cut(&line, cell->text, screen_width);
        if (!last) continue;
        printf("%.*s\n", SLICE_ARG(buffer_slice(&line)));
        line.len = 0;
    }
    buffer_free(&line);
}
