#include "api/sqs/content.h"

#include "base/bytes.h"
#include "broker/messages.h"

/* The digest, the time, then five parts that each follow their length, then the body. Where the body has
 * a blank, its place and the number of ids stand for the digest, the time bears a mark, and the ids and the
 * variant come last. */
enum { TIME_WIDTH = 6, ID_WIDTH = 1, TRACE_WIDTH = 2, ATTRIBUTES_WIDTH = 3 };
enum { FIXED_BYTES = MD5_LEN + TIME_WIDTH + 3 * ID_WIDTH + TRACE_WIDTH + ATTRIBUTES_WIDTH };
enum { BLANK_WIDTH = 4 };
#define HAS_BLANK ((uint64_t)1 << (8 * TIME_WIDTH - 1))

static char *put_part(char *at, struct slice part, size_t width) {
    ASSERT(part.len >> (8 * width) == 0);
    return put_bytes(put_uint(at, part.len, width), part);
}

/* Leaves `extra` bytes unwritten at the end. */
static struct slice pack(struct arena *a, const struct content *c, uint64_t mark, size_t extra) {
    size_t len = FIXED_BYTES + c->sender.len + c->group.len + c->deduplication_id.len + c->trace_header.len +
                 c->attributes.len + c->body.len + extra;
    char *packed = arena_alloc(a, len);
    char *at = put_uint(put_bytes(packed, slice_at(c->body_md5, MD5_LEN)),
                        ((uint64_t)c->sent_wall_ms & ~HAS_BLANK) | mark, TIME_WIDTH);
    at = put_part(at, c->sender, ID_WIDTH);
    at = put_part(at, c->group, ID_WIDTH);
    at = put_part(at, c->deduplication_id, ID_WIDTH);
    at = put_part(at, c->trace_header, TRACE_WIDTH);
    put_bytes(put_part(at, c->attributes, ATTRIBUTES_WIDTH), c->body);
    return slice_at(packed, len);
}

struct slice content_pack(struct arena *a, const struct content *c) {
    return pack(a, c, 0, 0);
}

struct slice content_pack_with_blank(struct arena *a, const struct content *c,
                                     const struct content_blank *blank) {
    size_t extra = blank->count * UUID_TEXT_LEN + VARIANT_WIDTH;
    struct slice packed = pack(a, c, HAS_BLANK, extra);
    char *start = (char *)packed.ptr, *at = start + packed.len - extra;
    put_uint(put_uint(start, blank->at, BLANK_WIDTH), blank->count, BLANK_WIDTH);
    for (size_t i = 0; i < blank->count; i++) at = put_bytes(at, blank->ids[i]);
    put_uint(at, 0, VARIANT_WIDTH);
    return packed;
}

static void fill_blank(struct content *c) {
    size_t at = load_uint(c->body_md5, BLANK_WIDTH),
           count = load_uint(c->body_md5 + BLANK_WIDTH, BLANK_WIDTH);
    size_t variant = load_uint(c->body.ptr + c->body.len - VARIANT_WIDTH, VARIANT_WIDTH);
    c->body.len -= count * UUID_TEXT_LEN + VARIANT_WIDTH;
    ASSERT(variant >= 1 && variant <= count && at + UUID_TEXT_LEN <= c->body.len);
    memcpy((char *)c->body.ptr + at, c->body.ptr + c->body.len + (variant - 1) * UUID_TEXT_LEN,
           UUID_TEXT_LEN);
    md5(c->body, c->body_md5);
}

static struct slice read_part(struct reader *r, size_t width) {
    size_t len = read_uint(r, width);
    return len ? read_bytes(r, len) : NO_SLICE;
}

struct content content_unpack(struct slice packed) {
    struct reader r = {packed};
    struct content c;
    put_bytes((char *)c.body_md5, read_bytes(&r, MD5_LEN));
    uint64_t time = read_uint(&r, TIME_WIDTH);
    c.sent_wall_ms = (int64_t)(time & ~HAS_BLANK);
    c.sender = read_part(&r, ID_WIDTH);
    c.group = read_part(&r, ID_WIDTH);
    c.deduplication_id = read_part(&r, ID_WIDTH);
    c.trace_header = read_part(&r, TRACE_WIDTH);
    c.attributes = read_part(&r, ATTRIBUTES_WIDTH);
    c.body = r.rest;
    ASSERT(!r.overrun);
    if (time & HAS_BLANK) fill_blank(&c);
    return c;
}
