#include "cli/bench/payload.h"

#include "base/encoding.h"
#include "cli/files.h"

/* Most real bodies are JSON, whose quotes a server must unescape and escape again: here one byte in ten. */
#define ASCII_TEXT "\"parcel\":\"two oak shelves, left at the back door\",\"kilos\":7,"
#define NON_ASCII_TEXT "\"colis\":\"étagères en chêne, 裏口に置く, полки 📦\",\"kilos\":7,"

struct payload payload_make(struct arena *a, const struct plan *plan) {
    struct slice text = plan->non_ascii ? S(NON_ASCII_TEXT) : S(ASCII_TEXT);
    size_t stamp_len = MIN((size_t)plan->bytes, STAMP_LEN), len = plan->bytes - stamp_len;
    struct buffer tail = {0};
    while (tail.len + text.len <= len) buffer_add(&tail, text);
    struct slice last = slice_head(text, len - tail.len);
    while (!utf8_valid(last)) last.len--;
    buffer_add(&tail, last);
    while (tail.len < len) buffer_add_char(&tail, '.');
    return (struct payload){stamp_len, arena_take_buffer(a, &tail)};
}

void payload_add_stamp(const struct payload *payload, struct buffer *out, int64_t stamp) {
    hex_write(buffer_room(out, STAMP_LEN), slice_at(&stamp, sizeof stamp));
    out->len += payload->stamp_len;
}

bool payload_read_stamp(const struct payload *payload, struct slice text, int64_t *stamp) {
    size_t len = payload->stamp_len / 2;
    *stamp = 0;
    return text.len >= payload->stamp_len && hex_decode(slice_head(text, 2 * len), stamp, len);
}

bool payload_check(const struct payload *payload, struct slice body, int64_t *stamp, struct error *error) {
    size_t len = payload->stamp_len + payload->tail.len;
    if (body.len != len)
        return complain(error, "Received a body of %zu bytes instead of %zu.", body.len, len);
    return (payload_read_stamp(payload, body, stamp) && slice_ends_with(body, payload->tail)) ||
           complain(error, "Received a body that differs from those sent.");
}
