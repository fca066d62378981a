/* A file or pipe, line by line, as people save and type them: a byte-order mark, carriage returns before line
 * feeds and blank lines are dropped. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Set `fd` and zero the rest. */
struct lines {
    int fd;
    int64_t number; /* of the latest line, counting blank ones */
    bool ended;
    struct buffer bytes;
    size_t used;
};

/* The next line among the bytes read so far, valid until the next lines_read. */
bool lines_next(struct lines *l, struct slice *line);
/* Reads once, which may block. Call it when lines_next has no more, until l->ended. */
MUST_USE bool lines_read(struct lines *l, struct error *error);
/* Puts the line's number before the error's message. Always false. */
bool refuse_line(struct error *error, int64_t number);
