/* Whatever unpacks as a value packs to bytes of the same length, which then pack the same for ever. */
#include "cluster/packing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct arena arena = {0};
    struct buffer once = {0}, twice = {0};
    const struct value *v = value_unpack(&arena, slice_at(data, size));
    if (v) {
        value_pack(&once, v);
        v = value_unpack(&arena, buffer_slice(&once));
        ASSERT(v && once.len == size);
        value_pack(&twice, v);
        ASSERT(slice_equal(buffer_slice(&once), buffer_slice(&twice)));
    }
    buffer_free(&once);
    buffer_free(&twice);
    arena_free(&arena);
    return 0;
}
