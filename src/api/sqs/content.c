#include "api/sqs/content.h"

#include "base/bytes.h"

/* The digest, the time, then five parts that each follow their length, then the body. */
enum { TIME_WIDTH = 6, ID_WIDTH = 1, TRACE_WIDTH = 2, ATTRIBUTES_WIDTH = 3 };
enum { FIXED_BYTES = MD5_LEN + TIME_WIDTH + 3 * ID_WIDTH + TRACE_WIDTH + ATTRIBUTES_WIDTH };

static char *put_part(char *at, struct slice part, size_t width) {
    ASSERT(part.len >> (8 * width) == 0);
    return put_bytes(put_uint(at, part.len, width), part);
}

struct slice content_pack(struct arena *a, const struct content *c) {
    size_t len = FIXED_BYTES + c->sender.len + c->group.len + c->deduplication_id.len + c->trace_header.len +
                 c->attributes.len + c->body.len;
    char *packed = arena_alloc(a, len);
    char *at =
        put_uint(put_bytes(packed, slice_at(c->body_md5, MD5_LEN)), (uint64_t)c->sent_wall_ms, TIME_WIDTH);
    at = put_part(at, c->sender, ID_WIDTH);
    at = put_part(at, c->group, ID_WIDTH);
    at = put_part(at, c->deduplication_id, ID_WIDTH);
    at = put_part(at, c->trace_header, TRACE_WIDTH);
    put_bytes(put_part(at, c->attributes, ATTRIBUTES_WIDTH), c->body);
    return slice_at(packed, len);
}

static struct slice read_part(struct reader *r, size_t width) {
    size_t len = read_uint(r, width);
    return len ? read_bytes(r, len) : NO_SLICE;
}

struct content content_unpack(struct slice packed) {
    struct reader r = {packed};
    struct content c;
    put_bytes((char *)c.body_md5, read_bytes(&r, MD5_LEN));
    c.sent_wall_ms = (int64_t)read_uint(&r, TIME_WIDTH);
    c.sender = read_part(&r, ID_WIDTH);
    c.group = read_part(&r, ID_WIDTH);
    c.deduplication_id = read_part(&r, ID_WIDTH);
    c.trace_header = read_part(&r, TRACE_WIDTH);
    c.attributes = read_part(&r, ATTRIBUTES_WIDTH);
    c.body = r.rest;
    ASSERT(!r.overrun);
    return c;
}
