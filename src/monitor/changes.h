/* The statements that changed a database, as bytes, so that they can be run again on a snapshot of it. */
#pragma once

#include "base/buffer.h"
#include "base/bytes.h"
#include "monitor/database.h"

enum { CHANGE_PARAMETERS_MAX = 16 };

struct change {
    const char *sql;
    size_t count;
    struct parameter parameters[CHANGE_PARAMETERS_MAX];
};

void change_write(struct buffer *out, const char *sql, const struct parameter *parameters, size_t count);
/* False if it is malformed. The result borrows from the reader's bytes. */
MUST_USE bool change_read(struct reader *r, struct change *change);

void transaction_write(struct buffer *out, struct slice changes);
/* Takes the first off `bytes`. False, with `bytes` as it was, if that is not all there. */
MUST_USE bool transaction_read(struct slice *bytes, struct slice *changes);
