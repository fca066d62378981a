/* A transaction is its changes, behind their length (4 bytes). A change is a statement's text with a NUL,
 * behind its length (4), and its parameters, behind their count (1). A parameter is bytes behind their length
 * (4), or IS_NUMBER and a number (8). */
#include "monitor/changes.h"

enum { LENGTH_WIDTH = 4, NUMBER_WIDTH = 8 };
static const uint32_t IS_NUMBER = UINT32_MAX;

static void add_sized(struct buffer *out, struct slice bytes) {
    buffer_add_uint(out, bytes.len, LENGTH_WIDTH);
    buffer_add(out, bytes);
}

void change_write(struct buffer *out, const char *sql, const struct parameter *parameters, size_t count) {
    ASSERT(count <= CHANGE_PARAMETERS_MAX);
    add_sized(out, slice_at(sql, strlen(sql) + 1));
    buffer_add_uint(out, count, 1);
    for (size_t i = 0; i < count; i++) {
        if (parameters[i].bytes.ptr) {
            add_sized(out, parameters[i].bytes);
        } else {
            buffer_add_uint(out, IS_NUMBER, LENGTH_WIDTH);
            buffer_add_uint(out, (uint64_t)parameters[i].number, NUMBER_WIDTH);
        }
    }
}

bool change_read(struct reader *r, struct change *change) {
    struct slice sql = read_bytes(r, read_uint(r, LENGTH_WIDTH));
    *change = (struct change){sql.ptr, read_uint(r, 1)};
    if (!sql.len || sql.ptr[sql.len - 1] || change->count > CHANGE_PARAMETERS_MAX) return false;
    for (size_t i = 0; i < change->count; i++) {
        uint64_t len = read_uint(r, LENGTH_WIDTH);
        if (len == IS_NUMBER)
            change->parameters[i].number = (int64_t)read_uint(r, NUMBER_WIDTH);
        else
            change->parameters[i].bytes = read_bytes(r, len);
    }
    return !r->overrun;
}

void transaction_write(struct buffer *out, struct slice changes) { add_sized(out, changes); }

bool transaction_read(struct slice *bytes, struct slice *changes) {
    struct reader r = {*bytes};
    *changes = read_bytes(&r, read_uint(&r, LENGTH_WIDTH));
    if (!r.overrun) *bytes = r.rest;
    return !r.overrun;
}
