#include "wire/protocol.h"

static const struct protocol *const PROTOCOLS[] = {&PROTOCOL_JSON, &PROTOCOL_CBOR, &PROTOCOL_PROMETHEUS,
                                                   &PROTOCOL_QUERY_AS_JSON, &PROTOCOL_QUERY};

const struct protocol *protocol_of(const struct wire_request *request) {
    for (size_t i = 0; i < COUNT_OF(PROTOCOLS); i++)
        if (PROTOCOLS[i]->recognises(request)) return PROTOCOLS[i];
    return NULL;
}

struct slice wire_media_type(struct slice header) {
    size_t len = 0;
    while (len < header.len && header.ptr[len] != ';' && header.ptr[len] != ',') len++;
    return slice_trim(slice_head(header, len));
}
