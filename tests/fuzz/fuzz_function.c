/* What comes from a function's author: its zip, its process's frames, and its answer to a batch. */
#include "api/lambda/sqs_event.h"
#include "workers/archive.h"
#include "workers/shim_frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct slice rest = slice_at(data, size), body;
    struct error error = {0};
    ASSERT(archive_unpack(rest, NULL, &error) || error.kind == &ERROR_INVALID_PARAMETER);

    for (enum runtime_event event; shim_frame_take(&rest, &event, &body) && event < RUNTIME_TOO_LARGE;) {
        struct arena a = {0};
        struct batch_item items[] = {{S("b")}, {S("a")}};
        sqs_mark_failures(&a, body, items, COUNT_OF(items));
        arena_free(&a);
    }
    return 0;
}
