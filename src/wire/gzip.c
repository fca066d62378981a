#include "wire/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_ONLY = 16, STEP_BYTES = 64 * KIB };

bool gunzip(struct arena *a, struct slice *bytes, size_t max, struct error *error) {
    z_stream stream = {.next_in = (const Bytef *)bytes->ptr, .avail_in = (uInt)bytes->len};
    struct buffer out = {0};
    int status = inflateInit2(&stream, GZIP_ONLY + MAX_WBITS);
    while (status == Z_OK && out.len <= max) {
        stream.next_out = (Bytef *)buffer_room(&out, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        out.len += STEP_BYTES - stream.avail_out;
        if (status == Z_STREAM_END && stream.avail_in) status = inflateReset(&stream); /* a further member */
    }
    inflateEnd(&stream);
    *bytes = arena_take_buffer(a, &out);
    if (bytes->len > max)
        return refuse(error, &ERROR_MALFORMED, "The gzipped body expands to more than %zu bytes.", max);
    return status == Z_STREAM_END || refuse(error, &ERROR_MALFORMED, "The body is not valid gzip.");
}
