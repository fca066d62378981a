/* What the commands read from files: an import file, and the shared credentials file. */
#include "cli/client/profile.h"
#include "cli/queues/import_line.h"
#include "cli/queues/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct lines lines = {.ended = true};
    buffer_add(&lines.bytes, slice_at(data, size));
    for (struct slice line; lines_next(&lines, &line);) {
        struct arena arena = {0};
        struct error error = {0};
        struct outgoing_message m;
        ASSERT(line.len && !memchr(line.ptr, '\n', line.len));
        if (import_line_read(&arena, line, 1000, &m, &error))
            ASSERT(m.body.ptr && m.delay_s >= NO_DELAY);
        else
            ASSERT(error.kind);
        arena_free(&arena);
    }
    buffer_free(&lines.bytes);

    struct slice setting = profile_setting(slice_at(data, size), S("default"), S("region"));
    ASSERT(!setting.ptr || !memchr(setting.ptr, '\n', setting.len));
    return 0;
}
