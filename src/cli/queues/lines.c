#include "cli/queues/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/files.h"

/* A line has room for the largest message with each byte escaped. */
enum { READ_BYTES = 256 * KIB, LINE_BYTES_MAX = 8 * MIB };

bool refuse_line(struct error *error, int64_t number) {
    struct error cause = *error;
    return refuse(error, cause.kind, "Line %" PRId64 ": %s", number, cause.message);
}

bool lines_next(struct lines *l, struct slice *line) {
    while (l->used < l->bytes.len) {
        struct slice rest = slice_skip(buffer_slice(&l->bytes), l->used);
        if (!slice_next(&rest, '\n', line) || (!rest.ptr && !l->ended)) return false;
        l->used = l->bytes.len - rest.len;
        l->number++;
        /* Files that were joined have a mark at the start of each. */
        slice_take_prefix(line, S("\xef\xbb\xbf"));
        while (slice_ends_with(*line, S("\r"))) line->len--;
        if (slice_trim(*line).len) return true;
    }
    return false;
}

bool lines_read(struct lines *l, struct error *error) {
    if (l->used) memmove(l->bytes.ptr, l->bytes.ptr + l->used, l->bytes.len -= l->used);
    l->used = 0;
    if (l->bytes.len > LINE_BYTES_MAX)
        return complain(error, "Line %" PRId64 " is longer than any message can be.", l->number + 1);
    ssize_t len = read(l->fd, buffer_room(&l->bytes, READ_BYTES), READ_BYTES);
    if (len < 0) return errno == EAGAIN || complain(error, "Cannot read the input: %s.", strerror(errno));
    l->bytes.len += (size_t)len;
    l->ended = len == 0;
    struct slice start = slice_head(buffer_slice(&l->bytes), 2);
    return l->number || !(slice_is(start, "\xff\xfe") || slice_is(start, "\xfe\xff")) ||
           complain(error, "The input is UTF-16. Save it as UTF-8.");
}
