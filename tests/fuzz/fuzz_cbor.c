/* Any bytes are refused with a reason, or give a value that is written the same way twice over. */
#include "wire/cbor_value.h"

static struct slice written(struct arena *a, const struct value *v) {
    struct buffer out = {0};
    ASSERT(v);
    cbor_write(&out, v);
    return arena_take_buffer(a, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena a = {0};
    struct error error = {0};
    const struct value *v = cbor_parse(&a, slice_at(data, size), &error);
    if (v) {
        struct slice once = written(&a, v);
        ASSERT(slice_equal(once, written(&a, cbor_parse(&a, once, &error))));
    } else {
        ASSERT(error.kind == &ERROR_MALFORMED);
    }
    arena_free(&a);
    return 0;
}
