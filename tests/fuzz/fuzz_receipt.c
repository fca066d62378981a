/* A receipt handle decodes to what it was made from, and nothing else decodes. */
#include "base/bytes.h"
#include "base/encoding.h"
#include "broker/tokens.h"

static const struct broker *the_broker(void) {
    static struct clock clock;
    static struct broker *broker;
    struct error error;
    if (broker) return broker;
    clock = system_clock();
    broker = broker_open(&(struct broker_options){.clock = &clock, .data_key = {1}}, &error);
    ASSERT(broker);
    return broker;
}

static bool same(const struct receipt *a, const struct receipt *b) {
    return a->queue_id == b->queue_id && a->sequence == b->sequence && a->receive_count == b->receive_count &&
           a->received_ms == b->received_ms;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct broker *b = the_broker();
    struct arena arena = {0};
    struct receipt made, decoded;
    if (receipt_decode(b, slice_at(data, size), &decoded)) {
        struct slice again = receipt_encode(b, &arena, &decoded);
        ASSERT(receipt_decode(b, again, &made) && same(&made, &decoded));
    }

    /* The input again, as a receipt's fields and then pairs of a place in its handle and a character. */
    struct reader r = {slice_at(data, size)};
    made.queue_id = read_uint(&r, 8);
    made.sequence = read_uint(&r, 8);
    made.receive_count = (uint32_t)read_uint(&r, 4);
    made.received_ms = (int64_t)read_uint(&r, 6);
    struct slice handle = receipt_encode(b, &arena, &made);
    ASSERT(receipt_decode(b, handle, &decoded) && same(&made, &decoded));

    char *changed = memcpy(allocate(handle.len), handle.ptr, handle.len);
    for (size_t i = 0; i + 1 < r.rest.len; i += 2)
        changed[(uint8_t)r.rest.ptr[i] % handle.len] = r.rest.ptr[i + 1];
    ASSERT(!receipt_decode(b, slice_at(changed, handle.len), &decoded) || same(&made, &decoded));
    ASSERT(!receipt_decode(b, slice_at(changed, handle.len - 1), &decoded));
    free(changed);
    arena_free(&arena);
    return 0;
}
