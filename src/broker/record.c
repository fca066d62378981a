#include "broker/record.h"

#include "base/bytes.h"

enum { KIND_BYTES = 1, MASK_BYTES = 4 };

#define AS_BYTES(name, width) char name[width];
struct all_fields {
    RECORD_FIELDS(AS_BYTES)
};
_Static_assert(KIND_BYTES + MASK_BYTES + sizeof(struct all_fields) <= RECORD_FIELDS_BYTES_MAX,
               "raise the bound");

#define AS_BIT_NUMBER(name, width) BIT_##name,
enum { RECORD_FIELDS(AS_BIT_NUMBER) FIELD_COUNT };
_Static_assert(FIELD_COUNT <= 8 * MASK_BYTES, "widen the mask");

size_t record_encode(const struct record *record, char *out) {
    char *at = out + KIND_BYTES + MASK_BYTES;
    uint32_t present = 0;
#define ENCODE(name, width)                     \
    if (record->name) {                         \
        present |= 1U << BIT_##name;            \
        at = put_uint(at, record->name, width); \
    }
    RECORD_FIELDS(ENCODE)
    put_uint(put_uint(out, record->kind, KIND_BYTES), present, MASK_BYTES);
    return (size_t)(put_bytes(at, record->text) - out);
}

bool record_decode(struct slice bytes, struct record *record) {
    struct reader r = {bytes};
    uint64_t kind = read_uint(&r, KIND_BYTES), present = read_uint(&r, MASK_BYTES);
#define DECODE(name, width) record->name = present & 1U << BIT_##name ? read_uint(&r, width) : 0;
    RECORD_FIELDS(DECODE)
    record->kind = (enum record_kind)kind;
    record->text = r.rest;
    return !r.overrun && kind >= RECORD_CLOCK && kind < RECORD_KINDS && present >> FIELD_COUNT == 0;
}
