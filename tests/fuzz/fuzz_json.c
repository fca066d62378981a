/* Any bytes are refused with a reason, or give a value that, once written, reads back and is written alike.
 */
#include "base/json.h"

static struct slice rewritten(struct arena *a, struct slice text) {
    struct error error = {0};
    const struct value *v = json_parse(a, text, &error);
    ASSERT(v || error.kind == &ERROR_MALFORMED);
    return v ? json_text(a, v) : NO_SLICE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena a = {0};
    struct slice once = rewritten(&a, slice_at(data, size));
    if (once.ptr) {
        struct slice twice = rewritten(&a, once); /* -0.0 is written as -0, which reads as 0 */
        ASSERT(twice.ptr && slice_equal(twice, rewritten(&a, twice)));
    }
    arena_free(&a);
    return 0;
}
